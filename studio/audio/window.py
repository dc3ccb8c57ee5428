"""Choosing the few seconds of a recording that a voice is cloned from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studio.audio import quality
from studio.audio.clip import Audio

MAX_S = 8.0
PROFILE_STEP_S = 0.05
# The margin before the first word and after the last.
MARGIN_S = 0.12

Span = tuple[float, float]

_PAUSE_S = 0.12
_FLOOR_PART_S = 2.0
_WORD_TIME_ERROR_S = 0.08
# Penalty for cutting in continuous speech: it must gain this many seconds over a pause.
_RUN_ON_COST_S = 1.2


@dataclass(frozen=True, eq=False)
class LevelProfile:
    """The level and peak of each 50 ms frame of a recording."""

    level_db: NDArray[np.float64]
    peak: NDArray[np.float32]
    seconds: float

    def outline(self, start_s: float, end_s: float, n_points: int) -> list[float]:
        """Loudness from 0 to 1, for drawing."""
        sizes = 10 ** (self.level_db[_step(start_s) : _step(end_s)] / 20)
        heights = np.array(
            [part.max() for part in np.array_split(sizes, min(n_points, len(sizes)))]
        )
        return [round(float(height), 2) for height in (heights / heights.max()) ** 0.7]


class LevelProfiler:
    """Measures frame levels while passing a stream through unchanged."""

    def __init__(self) -> None:
        self._levels, self._peaks = [np.zeros(0)], [np.zeros(0, np.float32)]
        self._seconds = 0.0

    def measure(self, chunks: Iterable[Audio]) -> Iterator[Audio]:
        held = np.zeros(0, np.float32)
        for chunk in chunks:
            size = round(PROFILE_STEP_S * chunk.rate)
            held = np.concatenate([held, chunk.samples])
            whole, held = np.split(held, [len(held) // size * size])
            self._levels.append(quality.levels_db(Audio(whole, chunk.rate), PROFILE_STEP_S))
            self._peaks.append(np.abs(whole).reshape(-1, size).max(axis=1))
            self._seconds += chunk.seconds
            yield chunk

    def profile(self) -> LevelProfile:
        return LevelProfile(
            np.concatenate(self._levels), np.concatenate(self._peaks), self._seconds
        )


def speech_seconds(regions: Iterable[Span], start_s: float, end_s: float) -> float:
    return sum(max(0.0, min(end_s, b) - max(start_s, a)) for a, b in regions)


def cleanest_start(profile: LevelProfile, regions: Sequence[Span]) -> float:
    """The start of the window with the most speech, the least noise and no clipping."""
    speech = np.zeros(len(profile.level_db), bool)
    for start_s, end_s in regions:
        speech[_step(start_s) : _step(end_s)] = True
    # Beginning after a pause is better than beginning inside a long run of speech.
    starts = [(start_s, 0.0) for start_s, _ in regions]
    starts += [(float(s), 0.1) for a, b in regions for s in np.arange(a + MAX_S, b - 4, 4)]
    starts.sort()
    scores = np.array([_score(profile, speech, _step(at_s)) - cost for at_s, cost in starts])
    # Of near-equal scores the earliest wins, since users expect the start of their recording.
    return starts[int(np.argmax(scores >= scores.max() - 0.05))][0]


def _score(profile: LevelProfile, speech: NDArray[np.bool_], start: int) -> float:
    window = slice(start, start + _step(MAX_S))
    is_speech, levels = speech[window], profile.level_db[window]
    if not is_speech.any():
        return -np.inf
    spoken = np.flatnonzero(is_speech)
    heard = levels[: spoken[-1] + 3]
    # The noisiest part counts, so that a clean half cannot hide a noisy one.
    parts = np.array_split(heard, max(1, len(heard) // _step(_FLOOR_PART_S)))
    floor_db, loud_db = max(part.min() for part in parts), np.percentile(heard, 90)
    speech_share = min(len(spoken) / _step(MAX_S), 0.85)
    snr_score = min(loud_db - floor_db, 40) / 40
    return float(
        speech_share * (0.5 + snr_score) - 2 * np.mean(profile.peak[window][is_speech] > 0.98)
    )


def _step(seconds: float) -> int:
    return round(seconds / PROFILE_STEP_S)


@dataclass(frozen=True)
class Gap:
    """A possible cut: a window may end at `end_s` or begin at `begin_s`. `cost_s` is a penalty."""

    end_s: float
    begin_s: float
    cost_s: float = 0.0


def between_words(
    audio: Audio, words: Sequence[Span], regions: Sequence[Span], from_s: float
) -> Span:
    """The longest window from about `from_s` that cuts no word. Times count within `audio`."""
    gaps = _pauses(regions, audio.seconds) + _word_boundaries(audio, words)
    openings = [gap for gap in gaps if speech_seconds(regions, gap.begin_s, gap.begin_s + 1) > 0]
    # A start inside a pause belongs to the speech that follows it.
    opening = min(
        openings,
        key=lambda gap: max(gap.end_s - from_s, from_s - gap.begin_s, 0) + 0.3 * gap.cost_s,
        default=Gap(from_s, from_s),
    )
    start_s = opening.begin_s
    closings = [gap for gap in gaps if 1 < gap.end_s - start_s <= MAX_S]
    if not closings:
        return start_s, _quietest(audio, start_s + MAX_S - 1, start_s + MAX_S)[0]
    return start_s, max(closings, key=lambda gap: gap.end_s - gap.cost_s).end_s


def _pauses(regions: Sequence[Span], seconds: float) -> list[Gap]:
    edges = [(-np.inf, -np.inf), *regions, (np.inf, np.inf)]
    return [
        Gap(
            min(ended + MARGIN_S, max((ended + began) / 2, ended), seconds),
            max(began - MARGIN_S, min((ended + began) / 2, began), 0.0),
        )
        for (_, ended), (began, _) in pairwise(edges)
        if began - ended >= _PAUSE_S
    ]


def _word_boundaries(audio: Audio, words: Sequence[Span]) -> list[Gap]:
    """A cut at the quietest point near each word boundary. Louder points cost more."""
    loud_db, gaps = quality.speech_level_db(audio), []
    for (_, ended), (began, _) in pairwise(words):
        at_s, level_db = _quietest(audio, ended - _WORD_TIME_ERROR_S, began + _WORD_TIME_ERROR_S)
        cost = float(np.interp(level_db - loud_db, (-30, -5), (0.6, 1.6)))
        gaps.append(Gap(at_s, at_s, cost * _RUN_ON_COST_S))
    return gaps


def _quietest(audio: Audio, start_s: float, end_s: float) -> tuple[float, float]:
    start_s = max(0.0, min(start_s, audio.seconds - 0.05))
    levels = quality.levels_db(audio.cut(start_s, max(end_s, start_s + 0.05)))
    smooth = np.convolve(levels, np.ones(3) / 3, "valid")
    return start_s + (int(smooth.argmin()) + 1.5) * quality.STEP_S, float(smooth.min())
