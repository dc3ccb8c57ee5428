"""Part of a project as one WAV file for the page to play. Any of its bytes are made on demand."""

import struct
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from studio.audio.clip import Audio
from studio.library.project_takes import ProjectTakes
from studio.library.projects import Row
from studio.tasks.projects.timeline import Placed, place

_DEFAULT_RATE = 24000
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
# WAV states its length in 32 bits.
_MOST_SAMPLES = (2**32 - _HEADER.size) // 2


def placed_rows(takes: ProjectTakes, rows: Iterable[Row]) -> Iterator[tuple[Row, Placed]]:
    """The lines that have a take, each where an export would put it."""
    free_s, flows = 0.0, False
    for row, following in pairwise(chain(rows, [None])):
        if row and row.take:
            take = takes.get(row.take, verdict=False)
            placed = place(take, row.line, free_s, following.line if following else None, flows)
            free_s, flows = placed.next_s, placed.flows
            yield row, placed


class Playlist:
    def __init__(self, takes: ProjectTakes, rows: list[Row]) -> None:
        self._takes = takes
        self.lines = {row.id: placed for row, placed in placed_rows(takes, rows)}
        self._rate = max((one.take.rate for one in self.lines.values()), default=_DEFAULT_RATE)
        ends = [*(one.next_s for one in self.lines.values()), *(r.line.end_s or 0 for r in rows)]
        self._n_samples = min(round(max(ends, default=0) * self._rate), _MOST_SAMPLES)
        self.seconds = self._n_samples / self._rate
        self.n_bytes = _HEADER.size + 2 * self._n_samples

    def read(self, start: int, end: int) -> bytes:
        """The file's bytes from `start` up to `end`."""
        rate, size = self._rate, 2 * self._n_samples
        pcm_mono = (16, 1, 1, rate, 2 * rate, 2, 16)
        header = _HEADER.pack(b"RIFF", self.n_bytes - 8, b"WAVEfmt ", *pcm_mono, b"data", size)
        begin, stop = (min(max(0, at - _HEADER.size), size) for at in (start, end))
        first = begin // 2
        sound = self._samples(first, (stop + 1) // 2).to_pcm16()
        return header[start:end] + sound[begin - 2 * first : stop - 2 * first]

    def _samples(self, first: int, end: int) -> Audio:
        samples = np.zeros(end - first, np.float32)
        for placed in self.lines.values():
            at, until = round(placed.start_s * self._rate), round(placed.end_s * self._rate)
            if (low := max(at, first)) < (high := min(until, end)):
                said = placed.shaped(self._takes.audio(placed.take), self._rate).samples
                samples[low - first : high - first] = said[low - at : high - at]
        return Audio(samples, self._rate)
