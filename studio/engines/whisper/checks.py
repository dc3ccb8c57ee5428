"""Signs that a decode went wrong: Whisper repeats itself, and it skips speech."""

from collections.abc import Iterator, Sequence

import numpy as np

from studio.engines.asr.words import DecodedWord
from studio.engines.vad.speech import SpeechFrames, frames

_MAX_WORDLESS_S = 2.0
# A copy of a phrase that is aligned to less than this share of the other's time was not said.
_MIN_TIME_SHARE = 0.5
# An ending of this many words counts as a repeat wherever it came before.
_ENDING_WORDS = 4


def has_false_repeat(words: Sequence[DecodedWord]) -> bool:
    """Whether a phrase is written twice but was said once. A real repeat takes as long again."""
    durations = [word.end - word.start for word in words]
    for first, second, size in _repeats([word.plain for word in words]):
        times = [sum(durations[start : start + size]) for start in (first, second)]
        # Alignment gives even a word that was never said one frame.
        if min(times) < _MIN_TIME_SHARE * max(times) or min(times) < 2 * size:
            return True
    return False


def _repeats(words: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where each of two copies of a phrase starts, and their length."""
    for size in range(1, len(words) // 2 + 1):
        # One word twice is common in speech, so it counts only at the end of the text.
        for start in range(len(words) - 2 * size + 1) if size > 1 else [len(words) - 2]:
            if words[start : start + size] == words[start + size : start + 2 * size]:
                yield start, start + size, size
    last = len(words) - _ENDING_WORDS
    for start in range(last - _ENDING_WORDS):
        if words[start : start + _ENDING_WORDS] == words[last:]:
            yield start, last, _ENDING_WORDS


def loop_start(words: Sequence[DecodedWord]) -> int | None:
    """If a phrase comes three times in a row, the index at which its second copy starts."""
    texts = [word.plain for word in words]
    for start in range(len(texts)):
        for size in range(1, (len(texts) - start) // 3 + 1):
            if texts[start] != texts[start + size]:
                continue
            if texts[start : start + size * 3] == texts[start : start + size] * 3:
                return start + size
    return None


def skipped(speech: SpeechFrames, words: Sequence[DecodedWord]) -> tuple[int, int] | None:
    """The range of frames that covers every long stretch of speech in which no word starts."""
    spoken = np.concatenate([[0], np.cumsum(speech.is_speech)])
    edges = [0, *(word.start for word in words), len(speech)]
    gaps = np.flatnonzero(np.diff(spoken[edges]) > frames(_MAX_WORDLESS_S))
    return (edges[gaps[0]], edges[gaps[-1] + 1]) if len(gaps) else None
