"""The audio that the VAD has passed, with the speech probability of each frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.engines.protocols.asr import RATE

# Samples in one VAD frame.
FRAME = 512
FRAME_S = FRAME / RATE
# Speech starts above the first probability, and lasts until it falls below the second.
ONSET, OFFSET = 0.5, 0.3


def frames(seconds: float) -> int:
    return round(seconds / FRAME_S)


@dataclass(frozen=True, eq=False)
class SpeechFrames:
    """Frames of a stream with its long silences left out. Slices and sums count in frames."""

    # [frames, FRAME]
    samples: Samples
    probability: NDArray[np.float32]
    # Each frame's number in the original stream.
    index: NDArray[np.int64]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, FRAME), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @classmethod
    def whole(cls, samples: Samples) -> Self:
        """Treat all of some audio as speech, without asking the VAD."""
        rows = np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
        return cls(rows, np.ones(len(rows), np.float32), np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice) -> "SpeechFrames":
        return SpeechFrames(self.samples[part], self.probability[part], self.index[part])

    def __add__(self, other: "SpeechFrames") -> "SpeechFrames":
        if not len(self):
            return other
        return SpeechFrames(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.probability, other.probability]),
            np.concatenate([self.index, other.index]),
        )

    @property
    def seconds(self) -> float:
        return len(self) * FRAME_S

    @property
    def is_speech(self) -> NDArray[np.bool_]:
        return self.probability > OFFSET

    @property
    def speech_s(self) -> float:
        return float(self.is_speech.sum()) * FRAME_S

    @property
    def has_speech(self) -> bool:
        """Three frames are needed, since a click can pass for speech for one or two."""
        return int(np.sum(self.probability > ONSET)) >= 3

    def runs(self, bridge_s: float = 0.0) -> list[tuple[int, int]]:
        """Stretches of speech, as ranges of frames. Gaps up to `bridge_s` do not end one."""
        spoken = np.flatnonzero(self.is_speech)
        breaks = np.flatnonzero(np.diff(self.index[spoken]) > 1 + frames(bridge_s)) + 1
        return [(int(run[0]), int(run[-1]) + 1) for run in np.split(spoken, breaks) if len(run)]

    def span(self, start: int, end: int) -> tuple[float, float]:
        """The start and end of a range of frames, in seconds of the original stream."""
        first, last = int(self.index[start]), int(self.index[end - 1])
        return round(first * FRAME_S, 3), round((last + 1) * FRAME_S, 3)

    def cut_costs(self) -> NDArray[np.float64]:
        """The cost of a cut at each frame, which is lowest in the middle of a long, quiet pause."""
        level = np.sqrt(np.einsum("fs,fs->f", self.samples, self.samples))
        level /= level.max() + 1e-9
        return _smooth(self.probability, 15) + _smooth(level, 3)

    def best_cut(self, start: int, end: int) -> int:
        return start + int(np.argmin(self.cut_costs()[start:end]))

    def amplified(self, peak: float) -> Samples:
        """The samples in one row, raised to this peak if they are quieter."""
        samples = self.samples.reshape(-1)
        gain = peak / (max(float(samples.max()), -float(samples.min())) + 1e-6)
        return samples * np.float32(gain) if gain > 1 else samples


def _smooth(values: NDArray[np.float32], width: int) -> NDArray[np.float64]:
    padded = np.pad(values, width // 2, mode="edge").astype(np.float64)
    return np.convolve(padded, np.ones(width) / width, mode="valid")
