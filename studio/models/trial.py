"""A short test of a model, scored on word errors and speed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import perf_counter

from studio.audio.clip import Audio
from studio.catalog.cards import Card
from studio.engines.base import Enroller, EnrolRequest, Progress, Reference, SpeakRequest, TTSEngine
from studio.engines.protocols.asr import Source, Transcriber, TranscribeRequest
from studio.engines.protocols.chat import ChatEngine, ChatRequest, TextDelta, Turn
from studio.errors import BadTake, Cancelled, ModelUnavailable, StudioError
from studio.text.compare.alignment import compare
from studio.text.transcript import Segment
from studio.workers.pool import Workers
from studio.workers.wire import Priority

_SENTENCE = "The morning train left the station a little before the rain began."
_REFERENCE = "Please bring a warm coat, because the evenings here are often cold."
_QUESTION, _ANSWER = "What is the capital of France?", "Paris"
# The ASR model is imperfect too, so one word in the sentence may differ.
_ALLOWED_ERRORS = 1
# An enrolment's first progress reports cover its set-up, so only later ones are timed.
_PREPARING, _TIMED_STEPS = 4, 5


class NoVerdict(ModelUnavailable):
    """The judging model failed, so nothing is known about the model under test."""


@dataclass(frozen=True)
class Result:
    """`rtf` is the real-time factor: seconds of work for each second of audio.

    For chat it is seconds per character, and for enrolment the seconds that a few steps take.
    """

    fault: str = ""
    rtf: float = math.inf
    # The transcript, or the chat model's answer.
    heard: str = ""


@dataclass(frozen=True)
class Trial:
    """`tts` and `asr` do the other half of a round trip, in the workers `helpers`."""

    tts: Card
    asr: Card
    helpers: Workers
    scratch: Path

    def run(self, card: Card, workers: Workers, priority: Priority = "main") -> Result:
        if priority == "background":
            return self._enrolling(card, workers)
        if "transcribe" in card.jobs:
            return self._listening(card, workers)
        speaks = {"speak", "clone", "design"} & set(card.jobs)
        return self._speaking(card, workers) if speaks else _chatting(card, workers)

    def _speaking(self, card: Card, workers: Workers) -> Result:
        request = self._request(card, _SENTENCE)
        # The first call also pays for loading.
        _say(card, workers, self._request(card, "Ready."))
        start = perf_counter()
        audio = _say(card, workers, request)
        rtf = (perf_counter() - start) / audio.seconds
        with _judging():
            return _judged(_transcribe(self.asr, self.helpers, audio), rtf)

    def _listening(self, card: Card, workers: Workers) -> Result:
        audio = self._stock_speech(_SENTENCE)
        _transcribe(card, workers, audio)
        start = perf_counter()
        heard = _transcribe(card, workers, audio)
        return _judged(heard, (perf_counter() - start) / audio.seconds)

    def _enrolling(self, card: Card, workers: Workers) -> Result:
        with workers.call(card, Enroller.enrol, EnrolRequest(self._reference()), "background") as s:
            times = (perf_counter() for output in s if isinstance(output, Progress))
            timed = list(islice(times, _PREPARING, _PREPARING + _TIMED_STEPS))
        return Result(rtf=timed[-1] - timed[0] if timed else 0.0)

    def _request(self, card: Card, text: str) -> SpeakRequest:
        if "speak" in card.jobs:
            voice = next((v for v in card.voices if v.language.startswith("en")), None)
            return SpeakRequest(text, voice.id if voice else "", language="en", seed=0)
        if "design" in card.jobs:
            return SpeakRequest(text, language="en", seed=0, instructions="A clear, calm voice.")
        return SpeakRequest(text, reference=self._reference(), language="en", seed=0)

    def _reference(self) -> Reference:
        return Reference(self._stock_speech(_REFERENCE), _REFERENCE, self.scratch, "en")

    def _stock_speech(self, text: str) -> Audio:
        with _judging():
            return _say(self.tts, self.helpers, self._request(self.tts, text))


@contextmanager
def _judging() -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except StudioError as error:
        raise NoVerdict(error.message, error.action) from error


def _chatting(card: Card, workers: Workers) -> Result:
    request = ChatRequest((Turn("user", _QUESTION),), max_tokens=16, options={"temperature": 0})
    for _ in ("loading", "timed"):
        start = perf_counter()
        with workers.call(card, ChatEngine.chat, request) as stream:
            answer = "".join(part.text for part in stream if isinstance(part, TextDelta))
    fault = "" if _ANSWER in answer else f"a test question was answered with '{answer[:120]}'."
    return Result(fault, (perf_counter() - start) / max(1, len(answer)), answer)


def _judged(heard: str, rtf: float) -> Result:
    wrong = compare(_SENTENCE, heard, "en").n_errors > _ALLOWED_ERRORS
    how = f"as '{heard[:120]}'" if heard else "with no words"
    return Result(f"a test sentence came back {how}." if wrong else "", rtf, heard)


def _say(card: Card, workers: Workers, request: SpeakRequest) -> Audio:
    with workers.call(card, TTSEngine.speak, request) as stream:
        parts = [part for part in stream if isinstance(part, Audio) and part.seconds]
    if not parts:
        raise BadTake("it made no sound.")
    return Audio.join(parts)


def _transcribe(card: Card, workers: Workers, audio: Audio) -> str:
    with workers.call(card, Transcriber.transcribe, TranscribeRequest(Source(audio))) as stream:
        return "".join(part.text for part in stream if isinstance(part, Segment)).strip()
