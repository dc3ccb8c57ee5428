"""Taking spans out of a recording: the new clock, and the sound joined by crossfades."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import numpy as np

from studio.audio.clip import Samples
from studio.audio.edit.track import BlockReader
from studio.audio.window import Span

CROSSFADE_S = 0.01
# A cut, or a piece between two cuts, must have room for its crossfades.
_SHORTEST_S = 0.025


class EditedClock:
    """Converts between the original's times and those of the edited recording."""

    def __init__(self, cuts: Iterable[Span], seconds: float) -> None:
        """The cuts may overlap, and be in any order. `seconds` is the original's length."""
        merged: list[Span] = []
        for start_s, end_s in sorted(cuts):
            start_s = 0.0 if start_s < _SHORTEST_S else start_s
            end_s = seconds if end_s > seconds - _SHORTEST_S else end_s
            if merged and start_s - merged[-1][1] < _SHORTEST_S:
                start_s, earlier_end_s = merged.pop()
                end_s = max(end_s, earlier_end_s)
            if end_s - start_s >= _SHORTEST_S:
                merged.append((start_s, end_s))
        self.original_s, self.skipped = seconds, merged
        around = pairwise([(0.0, 0.0), *merged, (seconds, seconds)])
        self.kept = [(start, end) for (_, start), (end, _) in around if end > start]
        self._starts_s = list(accumulate((end - start for start, end in self.kept), initial=0.0))
        self.seconds = self._starts_s.pop()

    def edited(self, original_s: float) -> float:
        """A time within a cut becomes that of the join."""
        if (at := bisect_right(self.kept, (original_s, math.inf)) - 1) < 0:
            return 0.0
        start_s, end_s = self.kept[at]
        return self._starts_s[at] + min(original_s, end_s) - start_s

    def is_kept(self, original_s: float) -> bool:
        at = bisect_right(self.kept, (original_s, math.inf)) - 1
        return at >= 0 and original_s < self.kept[at][1]

    def original(self, edited_s: float) -> float:
        at = max(0, bisect_right(self._starts_s, edited_s) - 1)
        return self.kept[at][0] + edited_s - self._starts_s[at]


def splice(reader: BlockReader, clock: EditedClock, rate: int) -> Iterator[Samples]:
    """The kept samples. Each crossfade is centred on its join, so it changes no length."""
    half = round(CROSSFADE_S * rate / 2)
    # Equal power, since the two sides are unrelated.
    rise = np.sin((np.arange(2 * half) + 0.5) * np.pi / (4 * half)).astype(np.float32)

    def faded(start: int, gains: Samples) -> Samples:
        block = reader.take(start, start + 2 * half)
        return np.pad(block, ((0, 0), (0, 2 * half - block.shape[1]))) * gains

    tail: Samples | None = None
    for span in clock.kept:
        start, end = (round(time_s * rate) for time_s in span)
        if tail is not None:
            yield tail + faded(start - half, rise)
            start += half
        elif start:
            yield faded(start, rise)
            start += 2 * half
        if span[1] == clock.original_s:
            # The stated length is rounded, so read to the true end.
            yield from reader.read(start)
        elif span == clock.kept[-1]:
            yield from reader.read(start, end - 2 * half)
            yield faded(end - 2 * half, rise[::-1])
        else:
            yield from reader.read(start, end - half)
            tail = faded(end - half, rise[::-1])
