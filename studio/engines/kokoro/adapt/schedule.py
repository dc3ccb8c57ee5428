"""The order of training: rounds, each of some steps on crops of one group of clips.

A round starts with a pass over its clips, and holds that pass's activations. So memory depends on
the size of a group, and not on the amount of speech.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studio.engines.kokoro.acoustics import FRAMES_PER_S
from studio.engines.kokoro.adapt.target import LEAD_FRAMES, TAIL_FRAMES

CROP = FRAMES_PER_S // 2
GROUP_FRAMES = 36 * FRAMES_PER_S
# The moments from a round's pass go stale as the parameters change, but a pass costs half an epoch.
_EPOCHS_PER_ROUND = 3
_WARM_UP_STEPS = 4
# Gradients from one crop are noisy, so runs longer than this take smaller steps.
_FULL_RATE_STEPS = 200


@dataclass(frozen=True)
class Round:
    clips: list[int]
    steps: range


def rounds(lengths: Sequence[int], n_steps: int) -> list[Round]:
    """Visit all clips equally often. `lengths` are in frames."""
    total, random = sum(lengths), np.random.default_rng(0)
    n_visits = visits(total, n_steps)
    n_groups = -(-total // GROUP_FRAMES)
    planned, seen, done = [], 0, 0
    for _ in range(n_visits):
        order = random.permutation(len(lengths))
        sizes = np.take(lengths, order)
        groups = (sizes.cumsum() - sizes // 2) * n_groups // total
        for group in np.unique(groups):
            seen += int(sizes[groups == group].sum())
            end = n_steps * seen // (total * n_visits)
            if end > done:
                planned.append(Round(order[groups == group].tolist(), range(done, end)))
            done = end
    return planned


def visits(n_frames: int, n_steps: int) -> int:
    """How many rounds each clip is in."""
    return max(1, round(n_steps * CROP / n_frames / _EPOCHS_PER_ROUND))


def crops(pauses: Sequence[NDArray[np.bool_]], seed: int) -> Iterator[tuple[int, int]]:
    """Yield clip numbers and start frames in shuffled epochs, without the mostly silent crops."""
    random = np.random.default_rng(seed)
    while True:
        epoch = [(n, start) for n, flags in enumerate(pauses) for start in _starts(flags, random)]
        yield from (epoch[index] for index in random.permutation(len(epoch)))


def rate(step: int, n_steps: int) -> float:
    """The learning rates' factor: a short warm-up, and a linear decay over the second half."""
    peak = min(1, math.sqrt(_FULL_RATE_STEPS / n_steps))
    return peak * min(1, (step + 1) / _WARM_UP_STEPS, 0.04 + 1.9 * (1 - step / n_steps))


def _starts(pauses: NDArray[np.bool_], random: np.random.Generator) -> list[int]:
    first = LEAD_FRAMES - 2
    last = max(first, len(pauses) - TAIL_FRAMES + 4 - CROP)
    quiet = np.convolve(pauses, np.ones(CROP) / CROP, "valid")
    most_quiet = max(0.6, np.median(quiet[first : last + 1]))
    starts = np.arange(first - random.integers(CROP), last + CROP, CROP).clip(first, last)
    return [int(start) for start in starts if quiet[start] <= most_quiet]
