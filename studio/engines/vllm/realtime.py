"""Live captions from Voxtral Realtime, over vLLM's /v1/realtime.

The model writes one token for each 80 ms step, and the server sends a delta for each, empty or
not, so counting deltas tells the time. Audio is kept from the last pause on. A new session hears
that again, and the letters that were already given are skipped.
"""

import base64
import json
import queue
import time
from collections.abc import Iterator
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from studio.engines.base import Call
from studio.engines.listening import RATE, LiveUpdate
from studio.engines.vllm.servers import Server, Servers
from studio.engines.vllm.transport import Fault, Refusal, error_message
from studio.text.transcript import Word

_STEP_S = 0.08
_STEP_BYTES = 2 * round(_STEP_S * RATE)
_DELAY_STEPS = 6
# No text for this long is a pause; a word still unwritten began no earlier than the second figure.
_PAUSE_STEPS, _LONGEST_WORD_STEPS = 12, 25
_USUAL_WORD_STEPS = 4
_REPORT_STEPS = 4
# The server's context is finite, so a session this old is replaced at the next pause.
SESSION_STEPS = 7500
_SEND_BYTES = 2 * RATE


def listen(servers: Servers, call: Call) -> Iterator[LiveUpdate]:
    stream = _Stream(call)
    yield LiveUpdate(0.0)
    while not stream.finished:
        for attempt in servers.attempts(call):
            start = stream.start
            with attempt as server:
                yield from stream.session(server)
                break
            # A session that got somewhere earns a fresh set of tries.
            if stream.start > start:
                break


class _Stream:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.finished = self._input_ended = False
        # The step at which the kept audio starts, and the letters given since then.
        self.start, self._kept, self._letters = 0, bytearray(), 0
        self._last_text = -1
        self._paused = True
        self._heard_s = 0.0

    def session(self, server: Server) -> Iterator[LiveUpdate]:
        url = f"ws{server.url.removeprefix('http')}/v1/realtime"
        try:
            with connect(
                url, additional_headers=server.headers, proxy=None, close_timeout=1, max_queue=None
            ) as socket:
                _send(socket, "session.update", model=server.model)
                _send(socket, "input_audio_buffer.commit")
                yield from self._exchange(socket, server.transport.timeout_s)
        except InvalidStatus as error:
            raise Refusal(error.response.status_code, "no realtime session") from error
        except (WebSocketException, OSError) as error:
            raise Fault(f"its realtime connection failed ({error})") from error

    def _exchange(self, socket: ClientConnection, timeout_s: float) -> Iterator[LiveUpdate]:
        first = step = self.start
        sent, skip, committed = first * _STEP_BYTES, self._letters, False
        waiting_since = time.monotonic()
        while step - first < SESSION_STEPS or not self._paused:
            self._take_input()
            while block := self._kept[sent - self.start * _STEP_BYTES :][:_SEND_BYTES]:
                _send(socket, "input_audio_buffer.append", audio=base64.b64encode(block).decode())
                sent += len(block)
            if self._input_ended and not committed:
                if sent == first * _STEP_BYTES:
                    return (yield from self._finish())
                _send(socket, "input_audio_buffer.commit", final=True)
                committed = True
            for event in _received(socket):
                waiting_since = time.monotonic()
                if event["type"] == "transcription.done":
                    if not committed:
                        raise Fault("it ended the session early")
                    return (yield from self._finish())
                if event["type"] == "transcription.delta":
                    text, skip = _skipping(event["delta"], skip)
                    yield from self._step(step, text, replaying=skip > 0)
                    step += 1
            if not committed and sent // _STEP_BYTES <= step + _DELAY_STEPS + _PAUSE_STEPS:
                waiting_since = time.monotonic()
            elif time.monotonic() - waiting_since > timeout_s:
                raise Fault(f"it sent nothing for {timeout_s:g} s")

    def _take_input(self) -> None:
        """Waits a moment for the first item, which paces the loop."""
        try:
            audio = self._call.inputs.get(timeout=0.02)
            while audio is not None:
                self._kept += audio.to_pcm16()
                audio = self._call.inputs.get_nowait()
            self._input_ended = True
        except queue.Empty:
            pass
        self._call.check()

    @property
    def _total_s(self) -> float:
        return self.start * _STEP_S + len(self._kept) / 2 / RATE

    def _step(self, step: int, text: str, replaying: bool) -> Iterator[LiveUpdate]:
        self._heard_s = max(self._heard_s, min(self._total_s, (step + 1 + _DELAY_STEPS) * _STEP_S))
        if text.strip():
            begin = min(step, max(self._last_text + 1, step + 1 - _USUAL_WORD_STEPS))
            times = (round(min(self._total_s, at * _STEP_S), 3) for at in (begin, step + 1))
            self._last_text, self._paused = max(step, self._last_text), False
            self._letters += sum(map(str.isalnum, text))
            yield LiveUpdate(self._heard_s, (Word(text, *times),))
            return
        pause = False
        if step - self._last_text >= _PAUSE_STEPS and not replaying:
            pause, self._paused = not self._paused, True
            self._forget_before(max(self._last_text + 1, step - _LONGEST_WORD_STEPS))
        if pause or step % _REPORT_STEPS == 0:
            yield LiveUpdate(self._heard_s, pause=pause)

    def _forget_before(self, step: int) -> None:
        steps = max(0, min(step - self.start, len(self._kept) // _STEP_BYTES))
        del self._kept[: steps * _STEP_BYTES]
        self.start, self._letters = self.start + steps, 0

    def _finish(self) -> Iterator[LiveUpdate]:
        self.finished = True
        yield LiveUpdate(self._total_s, pause=not self._paused)


def _send(socket: ClientConnection, kind: str, **fields: Any) -> None:
    socket.send(json.dumps({"type": kind, **fields}))


def _received(socket: ClientConnection) -> Iterator[dict[str, Any]]:
    while True:
        try:
            event = json.loads(socket.recv(timeout=0))
        except TimeoutError:
            return
        if event["type"] == "error":
            raise Fault(f"it reported {error_message(event)}")
        yield event


def _skipping(text: str, letters: int) -> tuple[str, int]:
    """Drop the first `letters` letters and digits, and say how many are still to be dropped."""
    for at, char in enumerate(text):
        if not letters:
            return text[at:], 0
        letters -= char.isalnum()
    return "", letters
