"""Transcribe one window of speech into timed words, by whichever route the model supports."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from studio.audio.clip import Audio
from studio.engines.asr.words import DecodedWord, shifted
from studio.engines.base import Call
from studio.engines.protocols.asr import RATE, Hints
from studio.engines.protocols.chat import TextDelta
from studio.engines.vad.speech import SpeechFrames, frames
from studio.engines.vllm import bodies
from studio.engines.vllm.answers import completion
from studio.engines.vllm.servers import Servers
from studio.engines.vllm.wav import to_wav
from studio.text.language.scripts import is_unspaced

# This much speech after the last segment means that the server skipped some.
_UNREAD_S = 1.0
_WORD = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][^\w\s]*|[^\s\u3040-\u30ff\u3400-\u9fff]+)")


class WindowTranscriber:
    """Transcribes the windows of one file or stream, keeping the first language detected."""

    def __init__(self, servers: Servers, hints: Hints, call: Call) -> None:
        self._servers, self._call = servers, call
        self._dialect = servers.served.dialect
        self.hints = hints

    def words(self, speech: SpeechFrames) -> list[DecodedWord]:
        if self._dialect.transcribe != "segments":
            return _spread(self.text(speech), speech)
        words: list[DecodedWord] = []
        offset = 0
        # vLLM leaves out whatever follows Whisper's last closed segment, so ask again for that.
        while True:
            reply = self._transcription(speech, timed=True)
            self.hints = replace(self.hints, language=self.hints.language or reply["language"])
            end = 0
            for segment in reply.get("segments") or ():
                start = min(len(speech) - 1, max(end, frames(segment["start"])))
                end = min(len(speech), max(start + 1, frames(segment["end"])))
                words += shifted(_spread(segment["text"], speech[start:end]), offset + start)
            if not end:
                return words + shifted(_spread(self.text(speech), speech), offset)
            speech, offset = speech[end:], offset + end
            if speech.is_speech.sum() < frames(_UNREAD_S):
                return words

    def text(self, speech: SpeechFrames) -> str:
        if self._dialect.transcribe != "chat":
            return str(self._transcription(speech, timed=False)["text"])
        body = bodies.transcribing_chat(self._dialect, _audio(speech))
        for attempt in self._servers.attempts(self._call):
            with attempt as server:
                parts = completion(server, body, self._call, RATE)
                return "".join(part.text for part in parts if isinstance(part, TextDelta))
        raise AssertionError("attempts ends by raising")

    def _transcription(self, speech: SpeechFrames, timed: bool) -> dict[str, Any]:
        route = "audio/translations" if self.hints.translate else "audio/transcriptions"
        audio = _audio(speech)
        form = bodies.transcription(self._dialect, self.hints, timed, audio.seconds)
        files = {"file": ("speech.wav", to_wav(audio), "audio/wav")}
        for attempt in self._servers.attempts(self._call):
            with attempt as server:
                data = {"model": server.model, **form}
                reply = json.loads(b"".join(server.post(self._call, route, data=data, files=files)))
                return {"language": "", **reply, "text": reply["text"]}
        raise AssertionError("attempts ends by raising")


def _audio(speech: SpeechFrames) -> Audio:
    return Audio(speech.samples.reshape(-1), RATE)


def spaced(text: str) -> str:
    """Add the leading space that joins it to earlier text, if its script uses spaces."""
    text = text.strip()
    return text if not text or is_unspaced(text[0]) else f" {text}"


def _spread(text: str, speech: SpeechFrames) -> list[DecodedWord]:
    """vLLM gives no word timestamps, so divide the speech frames among the words by length."""
    return list(_timed(_WORD.findall(spaced(text)), speech))


def _timed(words: list[str], speech: SpeechFrames) -> Iterator[DecodedWord]:
    spoken = np.flatnonzero(speech.is_speech) if speech.is_speech.any() else np.arange(len(speech))
    edges = list(accumulate((len(word.encode()) for word in words), initial=0))
    for word, (before, after) in zip(words, pairwise(edges), strict=True):
        first = before * len(spoken) // edges[-1]
        last = max(first, after * len(spoken) // edges[-1] - 1)
        yield DecodedWord(word, int(spoken[first]), int(spoken[last]) + 1)
