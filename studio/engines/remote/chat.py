"""Chat through any OpenAI-compatible server. It holds no model, so it needs no worker."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx

from studio.context import Notice
from studio.engines.base import Call
from studio.engines.protocols.chat import ChatRequest, TextDelta, cut_short
from studio.engines.remote.sse import event_data
from studio.errors import ModelUnavailable

_SETTINGS = "Check its address, model name and API key in the settings."


@dataclass(frozen=True)
class ChatServer:
    """`url` is the base, usually ending in `/v1`. An empty `model` means the first it lists."""

    url: str
    model: str = ""
    key: str = field(default="", repr=False)
    # Servers such as Ollama load their model during the first request.
    timeout_s: float = 120.0

    def chat(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Notice]:
        try:
            with self._client() as client:
                body = _body(request, self.model or _first_model(client))
                with client.stream("POST", "chat/completions", json=body) as response:
                    yield from _answer(_checked(response), request, call)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise ModelUnavailable(
                f"The chat server did not answer: {cause}. {_SETTINGS}"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelUnavailable(
                f"The chat server's reply is not in OpenAI's format. {_SETTINGS}"
            ) from error

    def _client(self) -> httpx.Client:
        return httpx.Client(
            base_url=self.url.rstrip("/").removesuffix("/chat/completions"),
            headers={"Authorization": f"Bearer {self.key.strip()}"} if self.key else {},
            timeout=httpx.Timeout(self.timeout_s, connect=10),
            # A proxy named in the environment cannot reach a server on this computer.
            trust_env=httpx.URL(self.url).host not in ("localhost", "127.0.0.1", "::1"),
        )


def _first_model(client: httpx.Client) -> str:
    if not (models := _checked(client.get("models")).json()["data"]):
        raise ModelUnavailable("The chat server lists no models. Load one there first.")
    return str(models[0]["id"])


def _body(request: ChatRequest, model: str) -> dict[str, Any]:
    body = {
        "model": model,
        "messages": request.messages(),
        "max_tokens": request.max_tokens,
        "stream": True,
    }
    body |= {
        key: request.options[key] for key in ("temperature", "top_p") if key in request.options
    }
    return body if request.seed is None else body | {"seed": request.seed}


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    response.read()
    try:
        detail = _message(response.json()["error"])
    except (ValueError, LookupError, TypeError):
        detail = response.reason_phrase
    raise ModelUnavailable(
        f"The chat server refused ({response.status_code}: {detail}). {_SETTINGS}"
    )


def _message(error: Any) -> str:
    return str(error["message"] if isinstance(error, dict) else error)[:300]


def _answer(
    response: httpx.Response, request: ChatRequest, call: Call
) -> Iterator[TextDelta | Notice]:
    finished = False
    for data in event_data(response.iter_bytes()):
        call.check()
        if data == "[DONE]":
            return
        event = json.loads(data)
        if event.get("error"):
            raise ModelUnavailable(
                f"The chat server failed: {_message(event['error'])}. Ask again."
            )
        for choice in event["choices"][:1]:
            if text := (choice.get("delta") or {}).get("content"):
                yield TextDelta(text)
            finished |= bool(choice.get("finish_reason"))
            if choice.get("finish_reason") == "length":
                yield cut_short(request)
    if not finished:
        raise ModelUnavailable(f"The chat server's stream ended before its answer did. {_SETTINGS}")
