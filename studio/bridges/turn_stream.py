"""A microphone's turns, transcribed by a studio over `/v1/realtime`. Nothing is stored."""

import base64
import json
import ssl
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from studio.audio.clip import Audio
from studio.audio.devices import Recorder
from studio.errors import StudioError
from studio.running import Address
from studio.text.transcript.dictation import realtime_session

_TICK_S = 0.2
# Sending the settings again keeps the model loaded through a long silence.
_RENEW_S = 60.0


@dataclass(frozen=True)
class Event:
    """`ready` comes when the studio has taken the settings, and `tick` when nothing happens.

    A turn gives `started` and `ended`, and then `text` or `failed`, whose `text` is the error.
    """

    kind: Literal["ready", "started", "ended", "text", "failed", "tick"]
    text: str = ""
    language: str = ""
    notices: list[str] = field(default_factory=list)


def connection_error(address: Address, error: Exception) -> StudioError:
    return StudioError(
        f"The studio at {address.url} did not answer ({error}). Check that it is still running."
    )


def tls_context(address: Address) -> ssl.SSLContext | None:
    """The address is this machine's own, which its certificate need not name."""
    if not address.url.startswith("https"):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class TurnStream:
    """Iterating gives events until the recorder has stopped and every turn is transcribed."""

    def __init__(self, socket: ClientConnection, session: Mapping[str, Any]) -> None:
        self._socket, self._session = socket, session
        # Why the microphone stopped by itself, if it did.
        self.failure: StudioError | None = None

    def send_all(self, blocks: Iterable[Audio]) -> None:
        renew_at = 0.0
        with suppress(WebSocketException, OSError):
            try:
                for block in blocks:
                    if time.monotonic() >= renew_at:
                        renew_at = time.monotonic() + _RENEW_S
                        self._send("session.update", session=self._session)
                    audio = base64.b64encode(block.to_pcm16()).decode()
                    self._send("input_audio_buffer.append", audio=audio)
            except StudioError as error:
                self.failure = error
            self._send("input_audio_buffer.commit")
            # Its answer shows that no more turns will begin.
            self._send("input_audio_buffer.clear")

    def __iter__(self) -> Iterator[Event]:
        n_waiting, is_ready, is_cleared = 0, False, False
        while n_waiting or not is_cleared:
            try:
                event = json.loads(self._socket.recv(_TICK_S))
            except TimeoutError:
                yield Event("tick")
                continue
            kind, notices = event["type"].rpartition(".")[2], event.get("notices", [])
            if kind == "updated" and not is_ready:
                is_ready = True
                yield Event("ready", notices=notices)
            elif kind == "speech_started":
                yield Event("started")
            elif kind == "committed":
                n_waiting += 1
                yield Event("ended")
            elif kind == "completed":
                n_waiting -= 1
                language = next((each["code"] for each in event["languages"]), "")
                yield Event("text", event["transcript"], language, notices)
            elif kind == "failed":
                n_waiting -= 1
                yield Event("failed", event["error"]["message"])
            elif kind == "cleared":
                is_cleared = True
            elif kind == "error" and event["error"]["code"] != "input_audio_buffer_commit_empty":
                raise StudioError(event["error"]["message"])

    def _send(self, kind: str, **fields: object) -> None:
        self._socket.send(json.dumps({"type": kind, **fields}))


@contextmanager
def turn_stream(
    address: Address,
    recorder: Recorder,
    blocks: Iterable[Audio],
    pause_s: float,
    hints: Mapping[str, Any],
) -> Iterator[TurnStream]:
    """Send `blocks`, the recorder's audio. Leaving stops the recorder."""
    url = f"ws{address.url.removeprefix('http')}/v1/realtime?intent=transcription"
    try:
        socket = connect(
            url, ssl=tls_context(address), additional_headers=address.headers, proxy=None
        )
    except (OSError, WebSocketException) as error:
        raise connection_error(address, error) from error
    stream = TurnStream(socket, realtime_session(recorder.device.rate, pause_s, hints))
    sender = threading.Thread(target=stream.send_all, args=(blocks,), daemon=True)
    try:
        with socket:
            sender.start()
            yield stream
    except WebSocketException as error:
        raise connection_error(address, error) from error
    finally:
        recorder.stop()
        sender.join()
