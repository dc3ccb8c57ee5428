"""Words as a recogniser decodes them, and their conversion to a transcript's words and segments."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

from studio.engines.vad.speech import SpeechFrames
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import split_segments

# A word that overlaps a stretch of speech by this many frames may belong to it.
_OVERLAP = 3


@dataclass(frozen=True)
class DecodedWord:
    """A word with its leading space and punctuation, said from frame `start` to frame `end`.

    Frames are those of the `SpeechFrames` that was decoded, in which long silences are left out.
    """

    text: str
    start: int
    end: int
    probability: float | None = None
    # The rest is given only by Whisper. The last `n_punctuation` tokens are not spoken.
    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    n_punctuation: int = 0
    no_speech_prob: float | None = None

    @property
    def plain(self) -> str:
        return plain(self.text)

    @property
    def lowest_probability(self) -> float:
        """That of its least likely spoken token, or else the word's own."""
        if spoken := self.logprobs[: len(self.logprobs) - self.n_punctuation]:
            return math.exp(min(spoken))
        return 1.0 if self.probability is None else self.probability

    def timed(self, speech: SpeechFrames) -> Word:
        """With its times in the original stream."""
        return Word(self.text, *speech.span(self.start, self.end), self.probability)


def plain(text: str) -> str:
    """Without case, spaces or punctuation, for comparing two decodes."""
    return "".join(c for c in text.casefold() if unicodedata.category(c)[0] in "LMN")


def text_of(words: Iterable[DecodedWord]) -> str:
    return "".join(word.text for word in words)


def shifted(words: Iterable[DecodedWord], n_frames: int) -> list[DecodedWord]:
    return [replace(word, start=word.start + n_frames, end=word.end + n_frames) for word in words]


def within(words: Iterable[DecodedWord], start: int, end: int) -> list[DecodedWord]:
    """The words whose middle is in a range of frames, clipped to it."""
    return [
        replace(word, start=max(start, word.start), end=min(end, word.end))
        for word in words
        if 2 * start <= word.start + word.end < 2 * end
    ]


def mean_probability(words: Iterable[DecodedWord]) -> float:
    return fmean([word.probability or 0.0 for word in words] or [0.0])


def avg_logprob(words: Iterable[DecodedWord]) -> float:
    return fmean([p for word in words for p in word.logprobs] or [-math.inf])


def snap_to_speech(speech: SpeechFrames, words: Iterable[DecodedWord]) -> list[DecodedWord]:
    """Keep each word within one stretch of speech, and their starts in the order of the text.

    Alignment tends to count a pause as part of the next word, so of several stretches that a word
    overlaps, it gets the last.
    """
    runs = speech.runs(bridge_s=0.15)
    snapped: list[DecodedWord] = []
    for word in words:
        start = min(word.start, len(speech) - 1)
        end = max(start + 1, min(word.end, len(speech)))
        if runs:
            overlaps = [min(_OVERLAP, min(end, b) - max(start, a)) for a, b in runs]
            _, (first, last) = max(zip(overlaps, runs, strict=True))
            start, end = min(max(start, first), last - 1), min(end, last)
        if snapped:
            start = max(start, snapped[-1].start)
        end = max(end, start + 1)
        moved = (start, end) != (word.start, word.end)
        snapped.append(replace(word, start=start, end=end) if moved else word)
    return snapped


def to_segments(speech: SpeechFrames, words: Sequence[DecodedWord], language: str) -> list[Segment]:
    """Group words into segments, which end at sentences and pauses."""
    segments, rest = [], iter(words)
    for segment in split_segments([word.timed(speech) for word in words]):
        own = list(islice(rest, len(segment.words)))
        segment = replace(segment, language=language)
        if own[0].no_speech_prob is not None:
            logprob, no_speech = round(avg_logprob(own), 4), round(own[0].no_speech_prob, 4)
            segment = replace(segment, avg_logprob=logprob, no_speech_prob=no_speech)
        segments.append(segment)
    return segments
