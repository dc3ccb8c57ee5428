"""The protocol of the `diarise` job: which of the words that were heard share a voice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio
from studio.engines.base import Call, Engine, Progress
from studio.engines.protocols.asr import Source


@dataclass(frozen=True, eq=False)
class DiariseRequest:
    source: Source
    # Each word's start and end, in order, as [words, 2]; and whether a sentence begins with it.
    spans: NDArray[np.float64]
    opens: NDArray[np.bool_]
    # How many people speak. None means find out.
    count: int | None = None
    # Samples of voices to look for, at `RATE`.
    known: tuple[Audio, ...] = ()


@dataclass(frozen=True)
class Diarised:
    # For each word. Speakers count from 0, in the order in which they first speak.
    speakers: list[int]
    # The place in `known` of each speaker who is among them.
    matches: dict[int, int]


class Diariser(Engine, Protocol):
    def diarise(self, request: DiariseRequest, call: Call) -> Iterator[Progress | Diarised]:
        """Yield progress, then the one result."""
