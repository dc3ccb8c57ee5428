"""Routing a `/v1/realtime` client to vLLM's protocol or to OpenAI's."""

import logging
from collections.abc import Callable

from starlette.requests import HTTPConnection

from studio.api.compat.model_names import is_openai
from studio.api.realtime import openai_connection, vllm_connection
from studio.api.realtime.events import Event, Refusal, parse
from studio.errors import StudioError
from studio.tasks.studio import Studio

log = logging.getLogger(__name__)


class Client:
    """The request decides the first greeting.

    The shape of `session.update` then decides the rest.
    """

    def __init__(
        self, studio: Studio, socket: HTTPConnection, emit: Callable[[Event], None], is_local: bool
    ) -> None:
        query = socket.query_params
        model = query.get("model")
        self._openai = openai_connection.Connection(studio, emit, model)
        self._vllm = vllm_connection.Connection(studio, emit, is_local)
        self._known = query.get("intent") == "transcription"
        # The greeting precedes any message, and the `openai` package expects a `session` in it.
        # With a plain `realtime.connect()`, only its User-Agent identifies that package.
        agent = socket.headers.get("user-agent", "")
        likely = self._known or is_openai(model or "") or "OpenAI/" in agent
        self._dialect = self._openai if likely else self._vllm
        self._dialect.greet()

    def receive(self, text: str | None) -> None:
        """Handle one message. This may block, and is never called concurrently."""
        event: Event = {}
        try:
            event = parse(text)
            # This also matches the `transcription_session.update` of OpenAI's beta, so that its
            # clients get an error in the format that they expect.
            if event["type"].endswith("session.update") and not self._known:
                self._known = isinstance(event.get("session"), dict)
                self._dialect = self._openai if self._known else self._vllm
            self._dialect.handle(event)
        except (Refusal, StudioError) as error:
            self._dialect.refuse(error.code, error, event)
        except Exception as error:
            log.exception("A realtime message failed")
            self._dialect.refuse("processing_error", error, event)

    def close(self) -> None:
        self._vllm.close()
        self._openai.close()
