"""Buffers a stream's recent audio, so that decoding can restart from an earlier time."""

from collections import deque
from collections.abc import Iterable, Iterator

from studio.audio.clip import Audio
from studio.engines.asr.blanks import BlankWatch
from studio.engines.protocols.asr import RATE

# A piece is dropped once it starts this long before the earliest possible restart.
_SPARE_S = 2.0


class ReplayBuffer:
    def __init__(self, chunks: Iterable[Audio], watch: BlankWatch) -> None:
        self._watch = watch
        # One-second pieces, so that the VAD never runs far ahead of the model.
        self._pieces = (
            Audio(chunk.samples[at : at + RATE], RATE)
            for chunk in chunks
            for at in range(0, len(chunk.samples), RATE)
        )
        # Each piece with the sample that it starts at.
        self._kept: deque[tuple[int, Audio]] = deque()
        self._n_samples = 0

    def since(self, start_s: float) -> Iterator[Audio]:
        """The stream from this time on. An earlier iterator must not be used again."""
        start = round(start_s * RATE)
        yield from [Audio(piece.samples[max(0, start - at) :], RATE) for at, piece in self._kept]
        for piece in self._pieces:
            self._watch.hear(piece)
            self._kept.append((self._n_samples, piece))
            self._n_samples += len(piece.samples)
            needed_s = min(self._watch.needed_from(), self._kept[-1][0] / RATE)
            while self._kept[0][0] / RATE < needed_s - _SPARE_S:
                self._kept.popleft()
            yield piece
