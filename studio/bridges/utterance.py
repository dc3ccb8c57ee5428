"""Transcribing one utterance from the microphone over `/v1/realtime`. Nothing is stored."""

import base64
import json
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from studio.audio.clip import Audio
from studio.audio.devices import MUTED, Recorder
from studio.errors import StudioError
from studio.running import Address

# Timeouts for speech to start, and for it to end.
WAIT_S, LONGEST_S = 10, 300


@dataclass
class Utterance:
    text: str = ""
    language: str = ""
    notices: list[str] = field(default_factory=list)


def transcribe_utterance(
    address: Address,
    recorder: Recorder,
    blocks: Iterator[Audio],
    pause_s: float,
    hints: Mapping[str, Any],
) -> Utterance:
    """Transcribe `blocks`, the recorder's audio, until a pause or until the recorder stops."""
    sound = {
        "format": {"type": "audio/pcm", "rate": recorder.device.rate},
        "transcription": dict(hints),
        "turn_detection": {"type": "server_vad", "silence_duration_ms": round(pause_s * 1000)},
    }
    # The address is this machine's own, which its certificate need not name.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if address.url.startswith("https") else None
    if context:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    url = f"ws{address.url.removeprefix('http')}/v1/realtime?intent=transcription"
    try:
        with connect(url, ssl=context, additional_headers=address.headers, proxy=None) as socket:
            _send(socket, "session.update", session={"audio": {"input": sound}})
            utterance = _Session(socket, recorder).run(blocks)
    except (OSError, WebSocketException) as error:
        raise connection_error(address, error) from error
    if not utterance.text:
        raise StudioError("No speech was heard. Try again." if recorder.has_sound else MUTED)
    return utterance


def connection_error(address: Address, error: Exception) -> StudioError:
    return StudioError(
        f"The studio at {address.url} did not answer ({error}). Check that it is still running."
    )


class _Session:
    def __init__(self, socket: ClientConnection, recorder: Recorder) -> None:
        self._socket, self._recorder = socket, recorder
        self._deadline = time.monotonic() + LONGEST_S
        self._failure: StudioError | None = None

    def run(self, blocks: Iterator[Audio]) -> Utterance:
        (sender := threading.Thread(target=self._record, args=(blocks,), daemon=True)).start()
        try:
            utterance = self._read()
        finally:
            self._recorder.stop()
            sender.join()
        if self._failure and not utterance.text:
            raise self._failure
        utterance.notices += [str(self._failure)] if self._failure else []
        return utterance

    def _record(self, blocks: Iterator[Audio]) -> None:
        with suppress(WebSocketException):
            try:
                for block in blocks:
                    audio = base64.b64encode(block.to_pcm16()).decode()
                    _send(self._socket, "input_audio_buffer.append", audio=audio)
                    if time.monotonic() > self._deadline:
                        self._recorder.stop()
            except StudioError as error:
                self._failure = error
            _send(self._socket, "input_audio_buffer.commit")

    def _read(self) -> Utterance:
        utterance, has_turn = Utterance(), False
        while True:
            event = json.loads(self._socket.recv())
            utterance.notices += event.get("notices", [])
            kind = event["type"].rpartition(".")[2]
            if kind in ("updated", "speech_started"):
                self._deadline = time.monotonic() + (WAIT_S if kind == "updated" else LONGEST_S)
            elif kind == "committed":
                has_turn = True
                self._recorder.stop()
            elif kind == "completed":
                utterance.text = event["transcript"]
                utterance.language = next((each["code"] for each in event["languages"]), "")
                return utterance
            elif kind == "failed" or (kind == "error" and not has_turn):
                raise StudioError(event["error"]["message"])


def _send(socket: ClientConnection, kind: str, **fields: object) -> None:
    socket.send(json.dumps({"type": kind, **fields}))
