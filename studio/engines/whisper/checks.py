"""Signs that a decode went wrong: Whisper loops, and it skips."""

from collections.abc import Iterator, Sequence

import numpy as np

from studio.engines.vad.silero import SpeechFrames, frames

_MAX_WORDLESS_S = 2.0
# A copy of a phrase that is given less than this share of the other's time was not really said.
_ECHO_SHARE = 0.5
_ENDING_WORDS = 4


def echoes(words: Sequence[str], durations: Sequence[int]) -> bool:
    """Whether a phrase is written twice but has the time of one. People take as long again."""
    for first, second, size in _repeats(list(words)):
        times = [sum(durations[start : start + size]) for start in (first, second)]
        # A word that was never said is still given one frame.
        if min(times) < _ECHO_SHARE * max(times) or min(times) < 2 * size:
            return True
    return False


def _repeats(words: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where each of two copies starts, and their length."""
    for size in range(1, len(words) // 2 + 1):
        # One word twice is common in speech, but a loop's sign when it ends the text.
        for start in range(len(words) - 2 * size + 1) if size > 1 else [len(words) - 2]:
            if words[start : start + size] == words[start + size : start + 2 * size]:
                yield start, start + size, size
    last = len(words) - _ENDING_WORDS
    for start in range(last - _ENDING_WORDS):
        if words[start : start + _ENDING_WORDS] == words[last:]:
            yield start, last, _ENDING_WORDS


def runaway(words: Sequence[str]) -> int | None:
    """Where the first phrase that comes three times running has been said once."""
    for start in range(len(words)):
        for size in range(1, (len(words) - start) // 3 + 1):
            if words[start] != words[start + size]:
                continue
            if list(words[start : start + size * 3]) == list(words[start : start + size]) * 3:
                return start + size
    return None


def skipped(speech: SpeechFrames, starts: Sequence[int]) -> tuple[int, int] | None:
    """The frames from the first stretch to the last in which seconds of speech start no word."""
    spoken, edges = np.concatenate([[0], np.cumsum(speech.is_speech)]), [0, *starts, len(speech)]
    gaps = np.flatnonzero(np.diff(spoken[edges]) > frames(_MAX_WORDLESS_S))
    return (edges[gaps[0]], edges[gaps[-1] + 1]) if len(gaps) else None
