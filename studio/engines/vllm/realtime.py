"""Live captions from Voxtral Realtime, over vLLM's /v1/realtime.

The model emits one token per 80 ms step, and the server sends a delta for each, even if empty, so
the count of deltas is the clock. Audio is buffered from the last pause on. A new session is sent
that buffer again, and the letters that were already emitted are skipped. A session is replaced if
it fails, nears the server's context length, or emits only blank tokens during speech.
"""

import base64
import json
import math
import queue
import time
from collections.abc import Generator, Iterator
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from studio.context import Notice
from studio.engines.asr.blanks import BlankWatch
from studio.engines.base import Call
from studio.engines.protocols.asr import RATE, LiveUpdate
from studio.engines.vad.silero import SileroVad
from studio.engines.vllm.servers import Server, Servers
from studio.engines.vllm.transport import RetryableError, StatusError, error_message
from studio.text.language.scripts import is_unspaced
from studio.text.transcript import Word

_STEP_S = 0.08
_STEP_BYTES = 2 * round(_STEP_S * RATE)
_DELAY_STEPS = 6
# This many steps without text are a pause. A word that has not been emitted yet started at most
# `_LONGEST_WORD_STEPS` ago.
_PAUSE_STEPS, _LONGEST_WORD_STEPS = 12, 25
_USUAL_WORD_STEPS = 4
_REPORT_STEPS = 4
# The server does not limit a session, and can crash if one exceeds its context length. So a session
# gets at most this many steps. After half of them it ends at the next pause, and near the limit at
# the next word boundary.
_SESSION_STEPS = 15000
# The prompt, the delay and the closing silence count towards the server's length too.
_OVERHEAD_STEPS = 100
_SEND_BYTES = 2 * RATE


def listen(servers: Servers, vad: SileroVad, call: Call) -> Iterator[LiveUpdate | Notice]:
    stream = _RealtimeStream(call, BlankWatch(vad))
    yield LiveUpdate(0.0)
    while not stream.finished:
        for attempt in servers.attempts(call):
            start = stream.start
            with attempt as server:
                yield from stream.session(server)
                break
            # A session that made progress resets the retry count.
            if stream.start > start:
                break


class _RealtimeStream:
    def __init__(self, call: Call, watch: BlankWatch) -> None:
        self._call, self._watch = call, watch
        self.finished = self._input_ended = False
        # The step at which the buffered audio starts, the buffer, and the letters emitted for it.
        self.start, self._kept, self._letters = 0, bytearray(), 0
        # The steps of the last text, and of the last that began a word.
        self._last_text = self._last_word = -1
        self._paused = True
        self._processed_s = 0.0

    def session(self, server: Server) -> Iterator[LiveUpdate | Notice]:
        url = f"ws{server.url.removeprefix('http')}/v1/realtime"
        try:
            with connect(
                url, additional_headers=server.headers, proxy=None, close_timeout=1, max_queue=None
            ) as socket:
                _send(socket, "session.update", model=server.model)
                _send(socket, "input_audio_buffer.commit")
                room = min(_SESSION_STEPS, (server.max_tokens or 2**31) - _OVERHEAD_STEPS)
                yield from self._exchange(socket, server.transport.timeout_s, room)
        except InvalidStatus as error:
            raise StatusError(error.response.status_code, "no realtime session") from error
        except (WebSocketException, OSError) as error:
            raise RetryableError(f"its realtime connection failed ({error})") from error

    def _exchange(
        self, socket: ClientConnection, timeout_s: float, room: int
    ) -> Iterator[LiveUpdate | Notice]:
        first = step = self.start
        sent, skip, committed = first * _STEP_BYTES, self._letters, False
        waiting_since = time.monotonic()
        while True:
            self._take_input()
            # The server decodes all the audio that it has, so send no more than fits.
            at, limit = self.start * _STEP_BYTES, (first + room) * _STEP_BYTES
            while block := self._kept[sent - at : min(sent + _SEND_BYTES, limit) - at]:
                _send(socket, "input_audio_buffer.append", audio=base64.b64encode(block).decode())
                sent += len(block)
            if self._input_ended and not committed and sent == at + len(self._kept):
                if sent == first * _STEP_BYTES:
                    return (yield from self._finish())
                _send(socket, "input_audio_buffer.commit", final=True)
                committed = True
            for event in _received(socket):
                waiting_since = time.monotonic()
                if event["type"] == "transcription.done":
                    if not committed:
                        raise RetryableError("it ended the session early")
                    if not (yield from self._restart_if_blank(self._total_s, ended=True)):
                        yield from self._finish()
                    return
                if event["type"] == "transcription.delta":
                    text, skip = _skipping(event["delta"], skip)
                    if not committed and self._session_full(step, first + room - step, room, text):
                        return
                    yield from self._step(step, text, replaying=skip > 0)
                    step += 1
                    if not skip and (yield from self._restart_if_blank(step * _STEP_S)):
                        return
            if not committed and sent // _STEP_BYTES <= step + _DELAY_STEPS + _PAUSE_STEPS:
                waiting_since = time.monotonic()
            elif time.monotonic() - waiting_since > timeout_s:
                raise RetryableError(f"it sent nothing for {timeout_s:g} s")

    def _session_full(self, step: int, left: int, room: int, text: str) -> bool:
        """Whether to leave this step, and those after it, to a new session."""
        if self._paused and left < room // 2 and step - self.start <= _LONGEST_WORD_STEPS + 1:
            return True
        last_chance = left <= _DELAY_STEPS + _PAUSE_STEPS
        if last_chance or (left < 3 * _LONGEST_WORD_STEPS and _starts_word(text)):
            # A word is emitted when it ends, so the next word's audio starts about there.
            self._forget_before(max(self._last_word + 1, step - room // 2))
            return True
        return False

    def _restart_if_blank(
        self, decided_s: float, ended: bool = False
    ) -> Generator[Notice, None, bool]:
        start_s = self._watch.restart(decided_s, ended)
        yield from self._watch.notices()
        if start_s is not None:
            self._forget_before(_step_at(start_s))
        return start_s is not None

    def _take_input(self) -> None:
        """Buffer the queued audio. The short wait for the first item paces the caller's loop."""
        try:
            audio = self._call.inputs.get(timeout=0.02)
            while audio is not None:
                self._kept += audio.to_pcm16()
                self._watch.hear(audio)
                audio = self._call.inputs.get_nowait()
            self._input_ended = True
        except queue.Empty:
            pass
        self._call.check()

    @property
    def _total_s(self) -> float:
        return self.start * _STEP_S + len(self._kept) / 2 / RATE

    def _step(self, step: int, text: str, replaying: bool) -> Iterator[LiveUpdate]:
        self._processed_s = max(
            self._processed_s, min(self._total_s, (step + 1 + _DELAY_STEPS) * _STEP_S)
        )
        if text.strip():
            begin = min(step, max(self._last_text + 1, step + 1 - _USUAL_WORD_STEPS))
            start_s, end_s = (
                round(min(self._total_s, at * _STEP_S), 3) for at in (begin, step + 1)
            )
            if _starts_word(text):
                self._last_word = max(step, self._last_word)
            self._last_text, self._paused = max(step, self._last_text), False
            self._watch.wrote((step + 1) * _STEP_S)
            self._letters += sum(map(str.isalnum, text))
            yield LiveUpdate(self._processed_s, (Word(text, start_s, end_s),))
            return
        pause = False
        if step - self._last_text >= _PAUSE_STEPS and not replaying:
            pause, self._paused = not self._paused, True
            needed = min(step - _LONGEST_WORD_STEPS, _step_at(self._watch.needed_from()))
            self._forget_before(max(self._last_text + 1, needed))
        if pause or step % _REPORT_STEPS == 0:
            yield LiveUpdate(self._processed_s, pause=pause)

    def _forget_before(self, step: int) -> None:
        steps = max(0, min(step - self.start, len(self._kept) // _STEP_BYTES))
        del self._kept[: steps * _STEP_BYTES]
        self.start, self._letters = self.start + steps, 0

    def _finish(self) -> Iterator[LiveUpdate]:
        self.finished = True
        yield LiveUpdate(self._total_s, pause=not self._paused)


def _step_at(time_s: float) -> int:
    return math.ceil(round(time_s / _STEP_S, 3))


def _starts_word(text: str) -> bool:
    return bool(text) and (text[0].isspace() or is_unspaced(text[0]))


def _send(socket: ClientConnection, kind: str, **fields: Any) -> None:
    socket.send(json.dumps({"type": kind, **fields}))


def _received(socket: ClientConnection) -> Iterator[dict[str, Any]]:
    while True:
        try:
            event = json.loads(socket.recv(timeout=0))
        except TimeoutError:
            return
        if event["type"] == "error":
            raise RetryableError(f"it reported {error_message(event)}")
        yield event


def _skipping(text: str, letters: int) -> tuple[str, int]:
    """Drop the first `letters` letters and digits, and say how many are still to be dropped."""
    for at, char in enumerate(text):
        if not letters:
            return text[at:], 0
        letters -= char.isalnum()
    return "", letters
