"""Signs that a decode went wrong: Whisper loops, and it skips."""

from collections.abc import Sequence

import numpy as np

from studio.engines.vad import Tape, frames

_MAX_WORDLESS_S = 2.0


def repeats(words: Sequence[str]) -> bool:
    """Whether words come twice as they do in a loop. People repeat too, so this proves nothing."""
    if runaway(words, times=3) is not None:
        return True
    for size in range(1, len(words) // 2 + 1):
        # One word twice is common in speech, but a loop's sign when it ends the text.
        for start in range(len(words) - 2 * size + 1) if size > 1 else [len(words) - 2]:
            if words[start : start + size] == words[start + size : start + 2 * size]:
                return True
    ending = words[-4:]
    return any(words[start : start + 4] == ending for start in range(len(words) - 7))


def runaway(words: Sequence[str], times: int) -> int | None:
    """Where the first phrase that comes `times` times running has been said once."""
    for start in range(len(words)):
        for size in range(1, (len(words) - start) // times + 1):
            if words[start] != words[start + size]:
                continue
            phrase = list(words[start : start + size])
            if list(words[start : start + size * times]) == phrase * times:
                return start + size
    return None


def skips(tape: Tape, starts: Sequence[int]) -> bool:
    """Whether seconds of speech go by in which no word starts."""
    spoken = np.concatenate([[0], np.cumsum(tape.voiced)])
    return bool(np.diff(spoken[[0, *starts, len(tape)]]).max() > frames(_MAX_WORDLESS_S))
