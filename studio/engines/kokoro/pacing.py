"""Where to cut an utterance so that sound starts early and then never runs dry."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studio.engines.kokoro.network import FRAMES_PER_S, Score

PAUSE_MARKS = ",;:.!?—…"
# The decoder normalises over whatever it is given, and a shorter stretch would change timbre.
MIN_FRAMES = FRAMES_PER_S
# Predicted energy is about 8 in a vowel and -9 in silence.
SILENT_ENERGY = -1.5
# Sound runs a little ahead of the token that it belongs to.
_LEAD_FRAMES = 5


def find_pauses(phonemes: str, durations: NDArray[np.int64], score: Score) -> list[int]:
    """The quietest frame at each punctuation mark where the voice really falls silent."""
    starts = np.cumsum(durations)  # of each phoneme, since a padding token comes first
    energy = score.energy.reshape(-1, 2).max(axis=1)
    pauses = [0]
    for index, symbol in enumerate(phonemes[:-2]):
        if symbol in PAUSE_MARKS:
            first = max(0, int(starts[index]) - _LEAD_FRAMES)
            frame = first + int(energy[first : starts[index + 2]].argmin())
            room = min(frame - pauses[-1], score.n_frames - frame)
            if energy[frame] < SILENT_ENERGY and room >= MIN_FRAMES:
                pauses.append(frame)
    return pauses[1:]


def choose_cuts(pauses: list[int], n_frames: int, cost: float) -> list[int]:
    """The end of each stretch to decode, when a second of sound takes `cost` seconds to make.

    The first is the shortest after which every later one is ready before it is due.
    """
    ends = [*pauses, n_frames]
    first = next(
        end
        for index, end in enumerate(ends)
        if all(cost * (later - end) <= due for due, later in pairwise(ends[index:]))
    )
    cuts = [first]
    while cuts[-1] < n_frames:
        cuts.append(max(end for end in ends if cost * (end - first) <= cuts[-1]))
    return cuts
