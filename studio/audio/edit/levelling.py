"""Bringing each speaker to one loudness, and limiting the peaks that this raises."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studio.audio import loudness
from studio.audio.clip import Audio, Samples
from studio.audio.edit.frames import runs
from studio.audio.window import Span

_MOST_GAIN_DB = 40.0
# No voice gets this much more gain than the typical one, since it is then probably not a voice.
_MOST_EXTRA_DB = 24.0
_SHORTEST_RAMP_S, _LONGEST_RAMP_S = 0.05, 1.0
# A longer gap may hold music, which must not get the gain of a quiet voice.
_LONG_GAP_S = 3.0
# A true peak is rarely this many times the largest sample near it.
_OVERSHOOT = 1.4
_GAIN_STEP = 16


class Passage(NamedTuple):
    """Passages with the same `voice` share a gain."""

    voice: Hashable
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Envelope:
    """A gain that changes linearly between the given times."""

    times_s: NDArray[np.float64]
    gains: NDArray[np.float64]

    def apply(self, blocks: Iterable[Samples], rate: int, position: int = 0) -> Iterator[Samples]:
        """`position` is the number of the stream's first sample."""
        for block in blocks:
            n = block.shape[1]
            steps_s = np.arange(position, position + n, _GAIN_STEP) / rate
            gains = np.interp(steps_s, self.times_s, self.gains).astype(np.float32)
            yield block * gains.repeat(_GAIN_STEP)[:n]
            position += n


def envelope(powers: NDArray[np.float64], passages: Sequence[Passage], lufs: float) -> Envelope:
    """The gain that brings each voice to `lufs`. `powers` are a `Meter`'s, of the whole file."""

    def gain_db(spans: Iterable[Span]) -> float | None:
        steps = [powers[round(a / loudness.STEP_S) : round(b / loudness.STEP_S)] for a, b in spans]
        measured = loudness.gated_lufs(np.concatenate(steps))
        return None if measured == loudness.SILENT_LUFS else lufs - measured

    voices: dict[Hashable, list[Span]] = defaultdict(list)
    for voice, start_s, end_s in passages:
        voices[voice].append((start_s, end_s))
    gains_db = {voice: gain_db(spans) for voice, spans in voices.items()}
    if not (known := [gain for gain in gains_db.values() if gain is not None]):
        return Envelope(np.zeros(1), np.ones(1))
    most_db = min(_MOST_GAIN_DB, float(np.median(known)) + _MOST_EXTRA_DB)
    levelled = [
        (start_s, end_s, min(gain, most_db))
        for voice, start_s, end_s in passages
        if (gain := gains_db[voice]) is not None
    ]
    seconds = len(powers) * loudness.STEP_S
    ends = (0.0, 0.0, levelled[0][2]), (seconds, seconds, levelled[-1][2])
    points = []
    for (_, from_s, before_db), (to_s, _, after_db) in pairwise([ends[0], *levelled, ends[1]]):
        if to_s - from_s > _LONG_GAP_S:
            own_db = gain_db([(from_s + _LONGEST_RAMP_S / 2, to_s - _LONGEST_RAMP_S / 2)])
            gap_db = min(before_db, after_db, _MOST_GAIN_DB if own_db is None else own_db)
            points += [
                (from_s + _LONGEST_RAMP_S / 4, before_db),
                (from_s + _LONGEST_RAMP_S, gap_db),
            ]
            points += [(to_s - _LONGEST_RAMP_S, gap_db), (to_s - _LONGEST_RAMP_S / 4, after_db)]
        else:
            middle_s, half_s = (from_s + to_s) / 2, max((to_s - from_s) / 2, _SHORTEST_RAMP_S) / 2
            points += [(middle_s - half_s, before_db), (middle_s + half_s, after_db)]
    times_s, decibels = np.array(points).T
    return Envelope(np.maximum.accumulate(times_s), 10 ** (decibels / 20))


def limit(blocks: Iterable[Samples], rate: int, ceiling_db: float) -> Iterator[Samples]:
    """Keep true peaks under the ceiling. All channels get the same gain."""
    reach = round(loudness.LIMITER_REACH_S * rate)
    # `held` starts with `n_sent` samples that have been yielded, but are still needed as context.
    held: Samples | None = None
    n_sent = 0
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=1)
        if held.shape[1] >= rate:
            yield _limited(held, rate, ceiling_db)[:, n_sent : -2 * reach]
            held, n_sent = held[:, -4 * reach :], 2 * reach
    if held is not None:
        yield _limited(held, rate, ceiling_db)[:, n_sent:]


def _limited(block: Samples, rate: int, ceiling_db: float) -> Samples:
    """Oversampling is slow, so it is done only around samples that are near the ceiling."""
    reach = round(loudness.LIMITER_REACH_S * rate)
    largest = np.maximum.reduceat(np.abs(block).max(axis=0), np.arange(0, block.shape[1], reach))
    near = largest > 10 ** (ceiling_db / 20) / _OVERSHOOT
    if not near.any():
        return block
    block = block.copy()
    for first, last in runs(np.convolve(near, np.ones(3))[1:-1] > 0):
        part = block[:, first * reach : last * reach]
        peaks = np.maximum.reduce([loudness.true_peaks(Audio(row, rate)) for row in part])
        part *= loudness.limiter_gains(peaks, rate, ceiling_db)
    return block
