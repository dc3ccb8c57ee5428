"""Parsing the messages of `/v1/realtime`, in either dialect."""

import base64
import json
from collections.abc import Callable, Mapping
from typing import Any

# Below uvicorn's limit of 16 MiB, at which it closes the socket with code 1009.
MAX_MESSAGE_MB = 15

Event = dict[str, Any]


class Refusal(Exception):
    """An invalid message. The client gets an error, and the connection stays open."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def parse(text: str | None) -> Event:
    if text is None:
        raise Refusal("invalid_event", "Send JSON in text frames, with audio as base64.")
    if len(text) > MAX_MESSAGE_MB * 10**6:
        raise Refusal("too_large", f"A message may hold {MAX_MESSAGE_MB} MB. Send smaller ones.")
    try:
        event = json.loads(text)
    except (ValueError, RecursionError):
        raise Refusal("invalid_json", "The message is not valid JSON.") from None
    if not isinstance(event, dict) or not isinstance(event.get("type"), str):
        raise Refusal("invalid_event", "A message must be an object with a `type`.")
    return event


def audio_bytes(event: Event, width: int = 2) -> bytes:
    if not isinstance(event.get("audio"), str):
        raise Refusal("invalid_event", "`input_audio_buffer.append` needs `audio`, as a string.")
    try:
        data = base64.b64decode(event["audio"].replace("\n", ""), validate=True)
    except ValueError:
        raise Refusal("invalid_audio", "`audio` is not valid base64.") from None
    if len(data) % width:
        raise Refusal("invalid_audio", "`audio` must hold whole 16-bit samples.")
    return data


def dispatch(event: Event, handlers: Mapping[str, Callable[[Event], None]]) -> None:
    if event["type"] not in handlers:
        known = ", ".join(handlers)
        raise Refusal("unknown_event", f"Unknown event {event['type'][:80]!r}. Use {known}.")
    handlers[event["type"]](event)
