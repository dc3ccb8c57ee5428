"""The protocol of the `diarise` job: assigning a speaker to each transcribed word."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.engines.base import Call, Engine, Progress
from studio.engines.protocols.asr import Source


@dataclass(frozen=True, eq=False)
class DiariseRequest:
    source: Source
    # Each word's start and end, in order, as [words, 2]; and whether a sentence begins with it.
    spans: NDArray[np.float64]
    opens: NDArray[np.bool_]
    # The number of speakers, or None to estimate it.
    count: int | None = None
    # Known voices to identify: clips at `RATE`, or the `embeddings` of an earlier result.
    known: tuple[Audio | Samples, ...] = ()


@dataclass(frozen=True)
class Diarised:
    # For each word. Speakers count from 0, in the order in which they first speak.
    speakers: list[int]
    # Maps each identified speaker to an index in `known`, the best match first.
    matches: dict[int, int]
    # For each speaker.
    embeddings: list[Samples] = field(default_factory=list, compare=False)


class Diariser(Engine, Protocol):
    def diarise(self, request: DiariseRequest, call: Call) -> Iterator[Progress | Diarised]:
        """Yield progress, then the one result."""
