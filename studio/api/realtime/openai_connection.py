"""One `/v1/realtime` connection in OpenAI's dialect, for transcription only."""

import logging
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import ValidationError

from studio.api.common import error_body, notice_fields
from studio.api.compat.model_names import own_model
from studio.api.listening import detected, logprobs
from studio.api.realtime.events import Event, Refusal, dispatch
from studio.api.realtime.openai_session import LOGPROBS, Session
from studio.context import Context, Notice
from studio.errors import BadInput, StudioError
from studio.settings import explain
from studio.tasks.listen.turn_transcriber import Step, Turn
from studio.tasks.listen.turns import TurnDetector
from studio.tasks.studio import Studio
from studio.text.transcript import Word

_TEXT = "conversation.item.input_audio_transcription"

log = logging.getLogger(__name__)


class Connection:
    """Clients disconnect on any `error`, so notices go in other events and in the log."""

    def __init__(self, studio: Studio, emit: Callable[[Event], None], model: str | None) -> None:
        self._studio, self._emit = studio, emit
        self._id = f"sess_{uuid.uuid4().hex}"
        self._session = Session().updated({"audio": {"input": {"transcription": {"model": model}}}})
        self._turns: TurnDetector | None = None
        self._configured = self._blocked = False
        self._last_item: str | None = None
        # The item id of the last delta, and how many of its words have been sent.
        self._last_sent = "", 0
        self._log = Context(on_notice=partial(log.warning, "Realtime: %s"))

    def greet(self) -> None:
        self._send("session.created", session=self._shown())

    def handle(self, event: Event) -> None:
        handlers = {
            "session.update": self._update,
            "input_audio_buffer.append": self._append,
            "input_audio_buffer.commit": self._commit,
            "input_audio_buffer.clear": self._clear,
        }
        dispatch(event, handlers)

    def refuse(self, code: str, error: Exception, event: Event) -> None:
        if not isinstance(error, StudioError):
            error = (BadInput if isinstance(error, Refusal) else StudioError)(str(error))
        cause = event["event_id"][:512] if isinstance(event.get("event_id"), str) else None
        self._send("error", error=error_body(error)["error"] | {"code": code, "event_id": cause})

    def close(self) -> None:
        if self._turns:
            self._turns.close()

    def _update(self, event: Event) -> None:
        # If the first update is refused, drop audio rather than use the wrong settings.
        self._blocked = not self._configured
        if not isinstance(given := event.get("session"), dict):
            raise Refusal("invalid_event", "`session.update` needs `session`, as an object.")
        if given.get("type") == "realtime":
            why = "This socket only transcribes. Set `session.type` to transcription."
            raise Refusal("invalid_value", why)
        try:
            session = self._session.updated(given)
        except ValidationError as error:
            raise Refusal("invalid_value", f"session.update: {explain(error)}.") from error
        notices = self._configure(session)
        self._send("session.updated", session=self._shown(), **notice_fields(notices))

    def _configure(self, session: Session) -> list[Notice]:
        audio_input, context = session.audio.input, self._log.child()
        model = own_model(self._studio.models, audio_input.transcription.model, "live", context)
        endpointing = (
            audio_input.turn_detection.endpointing() if audio_input.turn_detection else None
        )
        self._turns = self._turns or TurnDetector(self._studio, self._on_step)
        self._turns.configure(session.options(model), endpointing, session.store, context)
        self._session, self._configured, self._blocked = session, True, False
        context.notify(*session.notices())
        return context.notices

    def _ready(self) -> TurnDetector | None:
        """None after refused settings. Audio is then dropped, without repeating the error."""
        if not (self._configured or self._blocked):
            self._blocked = True
            self._configure(self._session)
        return None if self._blocked else self._turns

    def _append(self, event: Event) -> None:
        audio = self._session.audio.input.format.decode(event)
        if turns := self._ready():
            turns.send(audio)

    def _commit(self, event: Event) -> None:
        if not (turns := self._ready()):
            raise Refusal("invalid_event", "No audio was accepted. Fix the earlier error first.")
        if not turns.commit():
            why = "There is no audio to commit. Append some first."
            raise Refusal("input_audio_buffer_commit_empty", why)

    def _clear(self, event: Event) -> None:
        if self._turns:
            self._turns.clear()
        self._send("input_audio_buffer.cleared")

    def _on_step(self, step: Step, turn: Turn) -> None:
        item = f"item_{turn.id}"
        if step == "started":
            start_ms = round(turn.start_s * 1000)
            self._send("input_audio_buffer.speech_started", item_id=item, audio_start_ms=start_ms)
        elif step == "stopped":
            end_ms = round(turn.end_s * 1000)
            self._send("input_audio_buffer.speech_stopped", item_id=item, audio_end_ms=end_ms)
        elif step == "committed":
            self._committed(item)
        elif step == "words":
            new = turn.words[self._last_sent[1] :] if self._last_sent[0] == item else turn.words
            is_first = not any(word.written for word in turn.words[: len(turn.words) - len(new)])
            delta = turn.text if is_first else "".join(word.written for word in new)
            self._last_sent = item, len(turn.words)
            if delta:
                self._text("delta", item, delta=delta, **self._scores(new))
        elif turn.error:
            self._log.notify(Notice.of_error(turn.error))
            self._text("failed", item, **error_body(turn.error, notices=turn.context.notices))
        else:
            self._completed(item, turn)

    def _committed(self, item: str) -> None:
        previous, self._last_item = self._last_item, item
        self._send("input_audio_buffer.committed", item_id=item, previous_item_id=previous)
        message = {
            "id": item,
            "object": "realtime.item",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": [{"type": "input_audio", "transcript": None}],
        }
        for kind in ("conversation.item.added", "conversation.item.done"):
            self._send(kind, previous_item_id=previous, item=message)

    def _completed(self, item: str, turn: Turn) -> None:
        scores = self._scores(turn.words)
        if scores and turn.words and not scores["logprobs"]:
            turn.context.notify(Notice("no_logprobs", "This model gives no logprobs."))
        self._text(
            "completed",
            item,
            transcript=turn.text,
            usage={"type": "duration", "seconds": round(turn.end_s - turn.start_s, 3)},
            languages=detected([turn.language] if turn.words else []),
            **notice_fields(turn.context.notices),
            **scores,
        )

    def _scores(self, words: list[Word]) -> dict[str, Any]:
        return {"logprobs": logprobs(words)} if LOGPROBS in (self._session.include or ()) else {}

    def _shown(self) -> dict[str, Any]:
        return self._session.shown() | {"id": self._id, "object": "realtime.transcription_session"}

    def _text(self, kind: str, item: str, **fields: object) -> None:
        self._send(f"{_TEXT}.{kind}", item_id=item, content_index=0, **fields)

    def _send(self, kind: str, **fields: object) -> None:
        self._emit({"type": kind, "event_id": f"event_{uuid.uuid4().hex}", **fields})
