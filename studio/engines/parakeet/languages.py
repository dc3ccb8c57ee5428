"""Deciding which passages Parakeet keeps, and which Whisper transcribes in its place.

Parakeet can be told no language and reports none. It writes nonsense for one that it lacks, and
sometimes drifts into English. Asking Whisper about every window would take a fifth more time, so
it is asked only when Parakeet's output is suspect: unlikely words, speech without words, or text
in an unexpected language.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import numpy as np

from studio.engines.asr.gaps import LONG_GAP_S, fill_gaps, has_long_gap
from studio.engines.asr.words import DecodedWord, mean_probability, shifted, text_of, within
from studio.engines.parakeet.decoder import WindowDecoder
from studio.engines.protocols.asr import Hints
from studio.engines.vad.speech import SpeechFrames, frames
from studio.engines.whisper import languages as whisper_languages
from studio.engines.whisper.decoder import WindowDecoder as WhisperDecoder
from studio.text.language.detect import detect
from studio.text.transcript.segments import ends_sentence

# The model was trained on Greek too, but its vocabulary lacks the final sigma.
LANGUAGES = frozenset(
    "bg cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
)
_CYRILLIC = frozenset({"bg", "ru", "uk"})
# English words that none of the other languages has. Two in a sentence are a sign of drift.
_ONLY_ENGLISH = frozenset(
    "the and with that this they you which would there because what were from".split()  # noqa: SIM905
)
# Words average a probability of 0.9 or more in the model's languages, and under 0.5 in others.
_FLUENT, _GARBLED = 0.8, 0.55
# A run of this many words is enough to count as garbled.
_RUN_WORDS = 5
# The language of a text is not trusted on fewer words.
_MIN_WORDS = 4
_IDENTIFY_S = 12.0
# Less likely words from Whisper, for speech that Parakeet twice gave none for, are inventions.
_MIN_WHISPER_PROBABILITY = 0.6


@dataclass(frozen=True)
class Passage:
    """Words in one language. Their frames are those of the window that they came from."""

    words: Sequence[DecodedWord]
    language: str


class Router:
    """For one request. Without `whisper`, languages are told from the text alone."""

    def __init__(self, parakeet: WindowDecoder, whisper: WhisperDecoder | None, hints: Hints):
        self.parakeet, self.whisper, self.hints = parakeet, whisper, hints
        self._allowed = LANGUAGES.intersection(hints.languages or LANGUAGES)

    def identify(self, speech: SpeechFrames, words: Sequence[DecodedWord]) -> str:
        """The language at the start of a recording, given Parakeet's words for it."""
        written = detect(text_of(words))
        fluent = self._is_fluent(speech, words)
        if self.whisper is None:
            return written if written in LANGUAGES else "en"
        if fluent and written in self._allowed - {"en"} and len(words) >= _MIN_WORDS:
            return written
        opening = speech[: frames(_IDENTIFY_S)]
        if fluent and written == "en" and written in self._allowed:
            # This is either English or drift. An accent must not pass for another language.
            window, hints = self.whisper.encode(opening), replace(self.hints, language=written)
            parts = whisper_languages.split(self.whisper, window, hints)
            _, spoken = max(parts, key=lambda part: part[0].speech.speech_s)
            return spoken if spoken in LANGUAGES else written
        found = self._probabilities(opening)
        candidates = sorted(self._allowed) if fluent and self._allowed else found
        return max(candidates, key=lambda code: found.get(code, 0))

    def passages(
        self, speech: SpeechFrames, words: Sequence[DecodedWord] | None, expected: str
    ) -> list[Passage]:
        """Check Parakeet's `words` for a window. None means that it has not been run yet."""
        if words is not None and expected in LANGUAGES:
            passages = self._by_text(words, expected)
            if self.whisper is None or not self._is_suspect(speech, passages, expected):
                return passages
        assert self.whisper
        hints = replace(self.hints, language=expected)
        parts = whisper_languages.split(self.whisper, self.whisper.encode(speech), hints)
        passages = []
        for window, code in parts:
            part = window.speech
            if not part.has_speech:
                continue
            start = int(np.searchsorted(speech.index, part.index[0]))
            own = shifted(within(words or (), start, start + len(part)), -start)
            fluent = self._is_fluent(part, own)
            if code not in LANGUAGES and not fluent:
                (own,) = self.whisper.transcribe([window], replace(hints, language=code))
                found = [Passage(own, code)]
            else:
                if words is None or (len(parts) > 1 and not fluent):
                    (own,) = self.parakeet.transcribe([part])
                known = next(c for c in (code, expected, "en") if c in LANGUAGES)
                found = list(self._repaired(part, own, known))
            passages += [Passage(shifted(one.words, start), one.language) for one in found]
        return [passage for passage in passages if passage.words]

    def _by_text(self, words: Sequence[DecodedWord], expected: str) -> list[Passage]:
        """Group sentences by the language of their text, keeping garbled ones apart."""
        runs = groupby(_sentences(words), key=lambda s: (_written_in(s, expected), _is_garbled(s)))
        return [Passage(list(chain.from_iterable(run)), code) for (code, _), run in runs]

    def _is_fluent(self, speech: SpeechFrames, words: Sequence[DecodedWord]) -> bool:
        likely = mean_probability(words) >= _FLUENT and not has_long_gap(speech, words)
        return likely and detect(text_of(words)) != "el"

    def _is_suspect(self, speech: SpeechFrames, passages: Sequence[Passage], expected: str) -> bool:
        words = [word for passage in passages for word in passage.words]
        if has_long_gap(speech, words) or not all(self._is_trusted(p, expected) for p in passages):
            return True
        if any(_is_garbled(passage.words) for passage in passages if len(passage.words) > 1):
            return True
        if not words:
            return False
        size = min(_RUN_WORDS, len(words))
        sums = np.convolve([word.probability or 0.0 for word in words], np.ones(size), "valid")
        return bool(sums.min() < _GARBLED * size)

    def _is_trusted(self, passage: Passage, expected: str) -> bool:
        """Fluent text in another language was spoken in it, unless that is English."""
        return passage.language == expected or (
            passage.language in self._allowed - {"en"}
            and len(passage.words) >= _MIN_WORDS
            and mean_probability(passage.words) >= _FLUENT
        )

    def _repaired(
        self, speech: SpeechFrames, words: Sequence[DecodedWord], spoken: str
    ) -> Iterator[Passage]:
        """Repair Parakeet's output: fill gaps, and redo passages written in the wrong language."""

        def for_long_gap(gap: SpeechFrames) -> list[DecodedWord]:
            found = self._by_whisper(gap, spoken) if gap.speech_s >= LONG_GAP_S else []
            return found if mean_probability(found) >= _MIN_WHISPER_PROBABILITY else []

        passages = self._by_text(fill_gaps(speech, words, for_long_gap), spoken)
        for n, passage in enumerate(passages):
            start = passages[n - 1].words[-1].end if n else 0
            end = passages[n + 1].words[0].start if n + 1 < len(passages) else len(speech)
            part, written = speech[start:end], passage.language
            if self._is_trusted(passage, spoken):
                yield passage
            elif not part.has_speech or _may_be_confused(written, spoken):
                yield Passage(passage.words, spoken)
            elif (found := self._probabilities(part)).get(spoken, 0) > found.get(written, 0):
                yield Passage(shifted(self._without_drift(part, spoken), start), spoken)
            else:
                yield passage

    def _without_drift(self, speech: SpeechFrames, spoken: str) -> list[DecodedWord]:
        """Parakeet is the better model in its languages, so it has another attempt first."""
        (words,) = self.parakeet.transcribe([speech])
        if {passage.language for passage in self._by_text(words, spoken)} == {spoken}:
            return words
        return self._by_whisper(speech, spoken) or words

    def _by_whisper(self, speech: SpeechFrames, language: str) -> list[DecodedWord]:
        assert self.whisper
        return self.whisper.words(speech, replace(self.hints, language=language))

    def _probabilities(self, speech: SpeechFrames) -> dict[str, float]:
        assert self.whisper
        window = self.whisper.encode(speech)
        return whisper_languages.probabilities(self.whisper, window, self.hints)


def _is_garbled(words: Sequence[DecodedWord]) -> bool:
    return mean_probability(words) < _GARBLED


def _sentences(words: Sequence[DecodedWord]) -> Iterator[Sequence[DecodedWord]]:
    start = 0
    for end, word in enumerate(words, 1):
        if end == len(words) or (not word.text[-1].isalnum() and ends_sentence(word.text)):
            yield words[start:end]
            start = end


def _written_in(words: Sequence[DecodedWord], expected: str) -> str:
    if expected != "en" and len(_ONLY_ENGLISH.intersection(word.plain for word in words)) >= 2:
        return "en"
    return detect(text_of(words), expected) or expected


def _may_be_confused(written: str, spoken: str) -> bool:
    """Whether the two may differ only by an error of identification, as Czech and Slovak may."""
    same_script = (written in _CYRILLIC) == (spoken in _CYRILLIC) and written != "el"
    return same_script and written != "en" and not (spoken == "en" and written in LANGUAGES)
