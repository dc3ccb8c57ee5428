"""The studio's audio type: mono float32 samples with their sample rate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono float32 samples, nominally within -1 to 1, and their rate in hertz."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def cut(self, start_s: float, end_s: float | None = None) -> "Audio":
        end = None if end_s is None else max(0, round(end_s * self.rate))
        return Audio(self.samples[max(0, round(start_s * self.rate)) : end], self.rate)

    def to_pcm16(self) -> bytes:
        return np.rint(np.clip(self.samples, -1, 1) * 32767).astype("<i2").tobytes()

    @classmethod
    def from_pcm16(cls, data: bytes, rate: int) -> "Audio":
        return cls(np.divide(np.frombuffer(data, "<i2"), 32767, dtype=np.float32), rate)

    @classmethod
    def silence(cls, seconds: float, rate: int) -> "Audio":
        return cls(np.zeros(round(seconds * rate), np.float32), rate)

    @classmethod
    def join(cls, parts: Iterable["Audio"]) -> "Audio":
        """Concatenate one or more parts that share a rate."""
        parts = list(parts)
        (rate,) = {part.rate for part in parts}
        return cls(np.concatenate([part.samples for part in parts]), rate)


def silence(seconds: float, rate: int) -> Iterator[Audio]:
    """Silence in blocks of one second, so that memory use does not grow with its length."""
    for left in range(round(seconds * rate), 0, -rate):
        yield Audio(np.zeros(min(left, rate), np.float32), rate)
