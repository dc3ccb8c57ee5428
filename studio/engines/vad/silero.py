"""Finding speech in a stream, with Silero's voice activity detector."""

import importlib.util
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.engines.protocols.asr import RATE
from studio.errors import ModelUnavailable
from studio.paths import COMMAND

FRAME = 512
FRAME_S = FRAME / RATE
# Speech starts above the first probability and goes on until it falls below the second.
_STARTS, _GOES_ON = 0.5, 0.3
_CONTEXT = 64
_BLOCK = 256
_LEAD_IN_FRAMES = 10
# The detector misses speech that is too faint, so it hears recent peaks raised towards this level.
_PEAK, _MAX_GAIN, _PEAK_DECAY = 0.3, 30.0, 0.995


def frames(seconds: float) -> int:
    return round(seconds / FRAME_S)


@dataclass(frozen=True, eq=False)
class SpeechFrames:
    """Frames of a stream with its long silences left out. `index` says where each one stood."""

    samples: Samples
    probability: NDArray[np.float32]
    index: NDArray[np.int64]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, FRAME), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, part: slice) -> "SpeechFrames":
        return SpeechFrames(self.samples[part], self.probability[part], self.index[part])

    def __add__(self, other: "SpeechFrames") -> "SpeechFrames":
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
        return self.probability > _GOES_ON

    @property
    def speech_s(self) -> float:
        return float(self.is_speech.sum()) * FRAME_S

    @property
    def has_speech(self) -> bool:
        """A click can fool the detector for a frame or two."""
        return int(np.sum(self.probability > _STARTS)) >= 3

    def runs(self, bridge_s: float = 0.0) -> list[tuple[int, int]]:
        """Stretches of speech, as ranges of frames. Gaps up to `bridge_s` do not end one."""
        voiced = np.flatnonzero(self.is_speech)
        breaks = np.flatnonzero(np.diff(self.index[voiced]) > 1 + frames(bridge_s)) + 1
        return [(int(run[0]), int(run[-1]) + 1) for run in np.split(voiced, breaks) if len(run)]

    def span(self, start: int, end: int) -> tuple[float, float]:
        """When a range of frames began and ended in the stream."""
        first, last = int(self.index[start]), int(self.index[end - 1])
        return round(first * FRAME_S, 3), round((last + 1) * FRAME_S, 3)

    def cut_costs(self) -> NDArray[np.float64]:
        """How much a cut at each frame would hurt: least in the middle of a long, quiet pause."""
        level = np.sqrt(np.mean(np.square(self.samples), axis=1))
        level /= level.max() + 1e-9
        return _smooth(self.probability, 15) + _smooth(level, 3)

    def best_cut(self, start: int, end: int) -> int:
        return start + int(np.argmin(self.cut_costs()[start:end]))


def _smooth(values: NDArray[np.float32], width: int) -> NDArray[np.float64]:
    padded = np.pad(values, width // 2, mode="edge").astype(np.float64)
    return np.convolve(padded, np.ones(width) / width, mode="valid")


class SileroVad:
    """The network, shared by all streams."""

    def __init__(self) -> None:
        from studio.runtime.onnx_session import open_session

        # Importing the package would load torch and cut it to one thread; we only need its file.
        package = importlib.util.find_spec("silero_vad")
        if package is None or package.origin is None:
            raise ModelUnavailable(f"silero-vad is not installed. Run `{COMMAND} doctor`.")
        path = Path(package.origin).parent / "data" / "silero_vad_16k_sequence.onnx"
        self.session = open_session(path, threads=1)


class VadSegmenter:
    """One stream's state. It passes speech, with a lead-in and up to `pause_s` of what follows."""

    def __init__(self, vad: SileroVad, pause_s: float) -> None:
        self.n_samples = 0
        self._session = vad.session
        self._pause = frames(pause_s)
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._context = np.zeros(_CONTEXT, np.float32)
        self._peak = 0.0
        self._leftover = np.zeros(0, np.float32)
        self._n_frames = 0
        self._lead_in = SpeechFrames.empty()
        # Frames since the last speech, or None while the gate is shut.
        self._quiet: int | None = None

    @property
    def seconds(self) -> float:
        return self.n_samples / RATE

    def push(self, audio: Audio) -> Iterator[tuple[SpeechFrames, bool]]:
        """Yield the frames that pass, and whether a pause has ended them."""
        for start in range(0, len(audio.samples), _BLOCK * FRAME):
            block = audio.samples[start : start + _BLOCK * FRAME]
            self.n_samples += len(block)
            yield from self._take(np.nan_to_num(block, posinf=0, neginf=0))

    def flush(self) -> Iterator[tuple[SpeechFrames, bool]]:
        return self._take(np.zeros(-len(self._leftover) % FRAME, np.float32))

    def _take(self, samples: Samples) -> Iterator[tuple[SpeechFrames, bool]]:
        samples = np.concatenate([self._leftover, samples])
        count = len(samples) // FRAME
        self._leftover = samples[count * FRAME :]
        if count:
            rows = samples[: count * FRAME].reshape(count, FRAME)
            index = np.arange(self._n_frames, self._n_frames + count)
            self._n_frames += count
            yield from self._sort(SpeechFrames(rows, self._score(rows), index))

    def _score(self, rows: Samples) -> NDArray[np.float32]:
        contexts = np.vstack([self._context, rows[:-1, -_CONTEXT:]])
        self._context = rows[-1, -_CONTEXT:]
        levelled = np.hstack([contexts, rows])
        # An offset would pass for a peak, and keep faint speech from being raised.
        levelled -= levelled.mean(axis=1, keepdims=True)
        for row in levelled:
            self._peak = max(self._peak * _PEAK_DECAY, float(np.abs(row).max()), 1e-6)
            row *= min(_MAX_GAIN, _PEAK / self._peak) if self._peak < _PEAK else 1.0
        scores, h, c = self._session.run(None, {"input": levelled, **self._state})
        self._state = {"h": h, "c": c}
        return np.asarray(scores, np.float32)

    def _sort(self, new: SpeechFrames) -> Iterator[tuple[SpeechFrames, bool]]:
        speech = self._lead_in + new
        start = 0
        for at in range(len(self._lead_in), len(speech)):
            probability = speech.probability[at]
            if self._quiet is None:
                if probability > _STARTS:
                    self._quiet, start = 0, max(start, at - _LEAD_IN_FRAMES)
            elif probability > _GOES_ON:
                self._quiet = 0
            elif self._quiet + 1 < self._pause:
                self._quiet += 1
            else:
                self._quiet = None
                yield speech[start : at + 1], True
                start = at + 1
        if self._quiet is None:
            self._lead_in = speech[max(start, len(speech) - _LEAD_IN_FRAMES) :]
        else:
            self._lead_in = SpeechFrames.empty()
            yield speech[start:], False

    def run(self, chunks: Iterable[Audio]) -> Iterator[SpeechFrames]:
        """The speech of a whole source. Silence yields empty batch, so callers can keep time."""
        for chunk in chunks:
            yield from (speech for speech, _ in self.push(chunk))
            yield SpeechFrames.empty()
        yield from (speech for speech, _ in self.flush())
