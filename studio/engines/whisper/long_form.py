"""Whisper's part in transcribing a file: each window, in the language that is spoken in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from studio.context import Notice
from studio.engines.asr.long_form import Batching, Decoding
from studio.engines.asr.words import to_segments
from studio.engines.base import Call
from studio.engines.protocols.asr import Hints
from studio.engines.vad.speech import SpeechFrames
from studio.engines.whisper import languages
from studio.engines.whisper.decoder import Window, WindowDecoder
from studio.text.language.codes import NAMES
from studio.text.transcript import Segment


class WhisperFile:
    def __init__(self, decoder: WindowDecoder, hints: Hints) -> None:
        self.batching = Batching(decoder.backend.batch_size, decoder.backend.parallel)
        self._decoder, self._hints, self._named = decoder, hints, bool(hints.language)

    @property
    def language(self) -> str:
        return self._hints.language

    def start(self, windows: Sequence[SpeechFrames], call: Call) -> Decoding:
        def encode() -> Iterator[Window]:
            for speech in windows:
                call.check()
                yield self._decoder.encode(speech)

        ready: list[Window] = []
        if not self.language:
            ready = list(encode())
            language = languages.most_spoken(self._decoder, ready, self._hints)
            self._hints = replace(self._hints, language=language)
        decode = self._in_named_language if self._named else self._in_each_language
        return lambda: list(decode(ready or list(encode())))

    def _in_each_language(self, windows: Sequence[Window]) -> Iterator[Segment | Notice]:
        decoder, hints = self._decoder, self._hints
        parts = [part for window in windows for part in languages.split(decoder, window, hints)]
        for code, run in groupby(parts, key=lambda part: part[1]):
            alike = [window for window, _ in run if window.speech.has_speech]
            rows = decoder.transcribe(alike, replace(hints, language=code))
            for window, words in zip(alike, rows, strict=True):
                yield from to_segments(window.speech, words, code)

    def _in_named_language(self, windows: Sequence[Window]) -> Iterator[Segment | Notice]:
        decoder, hints = self._decoder, self._hints
        for window, words in zip(windows, decoder.transcribe(windows, hints), strict=True):
            yield from to_segments(window.speech, words, hints.language)
            if hints.translate or not languages.may_hold_another(decoder, window, hints):
                continue
            for part, code in languages.split(decoder, window, hints):
                if code != hints.language:
                    yield _mismatch(part.speech, code, hints.language)


def _mismatch(speech: SpeechFrames, spoken: str, named: str) -> Notice:
    first = int(speech.is_speech.argmax())
    minutes, seconds = divmod(int(speech.span(first, first + 1)[0]), 60)
    return Notice(
        "language_mismatch",
        f"{NAMES.get(spoken, spoken)} seems to be spoken at {minutes}:{seconds:02}, but "
        f"everything was transcribed as {NAMES[named]}, the language that you chose. Leave the "
        "language unset to have each passage written in its own.",
    )
