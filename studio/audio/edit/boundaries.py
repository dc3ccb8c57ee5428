"""Choosing where the cut of some words starts and ends: in a pause, or at the quietest point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from studio.audio.edit.aligner import TimedText, align
from studio.audio.edit.frames import STEP_S, Frames, read_frames, runs, smoothed
from studio.audio.window import Span

# A word is aligned with this many on each side, but with none beyond a long gap.
_NEIGHBOURS, _LONG_GAP_S = 4, 1.5
# How far outside their times the words may lie.
_BEFORE_S, _AFTER_S = 0.4, 0.7
# A word's times are cut down to this, so that a wrong time cannot cost much work.
_LONGEST_WORD_S = 4.0
_SHORTEST_PAUSE_S = 0.04
# Sound that belongs to no word goes with a cut word, if a pause follows within this time.
_TAIL_S = 0.4
# Between words that run together, a point this far from the boundary must be this much quieter.
_NEARBY_S, _QUIETER_DB = 0.03, 4.0
# Of the two pauses around a cut, the longer stays. So does this much of the shorter.
_DECAY_S = 0.2
# The cut extends this far into the pause that stays.
_MARGIN_S = 0.04


def cut_of_words(
    path: Path, words: Sequence[TimedText], first: int, last: int, language: str
) -> Span:
    """The span to cut so that the words from `first` to `last` are not heard."""
    before = _pause_beside(path, words, first, language, after=False)
    after = _pause_beside(path, words, last, language, after=True)
    start_s, end_s = cut_between(before, after)
    return (start_s, end_s) if start_s < end_s else (words[first][1], words[last][2])


def cut_between(before: Span, after: Span) -> Span:
    """The cut of the sound between two pauses, either of which may have no length."""
    before_s, after_s = before[1] - before[0], after[1] - after[0]
    if before_s >= after_s:
        start_s = before[1] - min(_MARGIN_S, before_s / 2)
        end_s = after[1] - min(_DECAY_S, after_s / 2)
    else:
        start_s = before[0] + min(_DECAY_S, before_s / 2)
        end_s = after[0] + min(_MARGIN_S, after_s / 2)
    return round(max(0.0, start_s), 3), round(end_s, 3)


def quietest_near(frames: Frames, span: Span) -> float:
    """The quietest time in a span, or just outside it."""
    rows = np.arange(
        frames.index(span[0] - 2 * _NEARBY_S), frames.index(span[1] + 2 * _NEARBY_S) + 1
    )
    times_s = (frames.first + rows) * STEP_S
    outside_s = np.maximum(span[0] - times_s, times_s - span[1]).clip(0)
    costs = frames.level_db[rows] + _QUIETER_DB * (outside_s / _NEARBY_S) ** 2
    return frames.time_s(rows[costs.argmin()])


def _pause_beside(
    path: Path, words: Sequence[TimedText], at: int, language: str, after: bool
) -> Span:
    """The pause before or after a word. If there is none, the span has no length."""
    near = _neighbourhood(words, at)
    timed = [(text, max(a, b - _LONGEST_WORD_S), b) for text, a, b in words[near.start : near.stop]]
    span = timed[0][1] - _BEFORE_S, timed[-1][2] + _AFTER_S
    frames = read_frames(path, *span)
    said = [(-np.inf, -np.inf), *align(frames, span, timed, language), (np.inf, np.inf)]
    left = at - near.start + (1 if after else 0)
    start_s = max(said[left][1], frames.time_s(0))
    end_s = min(said[left + 1][0], frames.time_s(len(frames.bands)))
    # A word beyond a long gap was not aligned, but must not be touched.
    if after and near.stop == at + 1 < len(words):
        end_s = min(end_s, words[at + 1][1])
    elif not after and near.start == at > 0:
        start_s = max(start_s, words[at - 1][2])

    first, end = frames.index(start_s), frames.index(end_s)
    quiet = smoothed(frames.level_db, 3)[first:end] < frames.quiet_db
    pauses = [
        (frames.time_s(first + a), frames.time_s(first + b))
        for a, b in runs(quiet)
        if (b - a) * STEP_S >= _SHORTEST_PAUSE_S
    ]
    if after:
        end_s = min(end_s, start_s + _TAIL_S)
        pauses = [pause for pause in pauses[:1] if pause[0] <= end_s]
    else:
        start_s = max(start_s, end_s - _TAIL_S)
        pauses = [pause for pause in pauses[-1:] if pause[1] >= start_s]
    if pauses:
        return pauses[0]
    # Sound to the very start or end of the recording goes with the word.
    if not after and at == 0 and start_s <= 0:
        return 0.0, 0.0
    if after and at == len(words) - 1 and frames.index(end_s) == len(frames.bands) - 1:
        return end_s, end_s
    time_s = quietest_near(frames, (start_s, end_s))
    return time_s, time_s


def _neighbourhood(words: Sequence[TimedText], at: int) -> range:
    start, stop = at, at + 1
    while start > max(0, at - _NEIGHBOURS) and words[start][1] - words[start - 1][2] < _LONG_GAP_S:
        start -= 1
    most = min(len(words), at + 1 + _NEIGHBOURS)
    while stop < most and words[stop][1] - words[stop - 1][2] < _LONG_GAP_S:
        stop += 1
    return range(start, stop)
