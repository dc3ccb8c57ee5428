"""CAM++ speaker embeddings, from Kaldi filter-bank features."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.audio.features import hz_to_mel, mel_edges, triangular_filters
from studio.engines.protocols.asr import RATE
from studio.files import atomic_write
from studio.runtime.onnx_session import open_session

SIZE = 192

# The network outputs one frame for every two feature frames.
_FRAME_S = 0.02
_SHORTEST = RATE // 5

_WINDOW, _HOP, _N_FFT, _N_MELS = 400, 160, 512, 80
_POVEY = (np.hanning(_WINDOW) ** 0.85).astype(np.float32)
_PART_FRAMES = 100
# The width of the local context, the frames between its updates, and the shortest span of
# statistics pooling.
_CONTEXT_S, _CONTEXT_STEP, _MIN_POOLED_S = 1.5, 5, 0.6


_FILTERS = triangular_filters(
    hz_to_mel(np.fft.rfftfreq(_N_FFT, 1 / RATE)), mel_edges(_N_MELS, 20, RATE / 2)
)


def filter_bank(samples: Samples) -> Samples:
    """Kaldi's log-mel `fbank` features, as [80, frames]. A very short clip is padded."""
    padded = np.pad(samples, (0, max(0, _SHORTEST - len(samples))))
    rows = sliding_window_view(padded, _WINDOW)[::_HOP]
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows -= 0.97 * np.hstack([rows[:, :1], rows[:, :-1]])
    power = np.abs(np.fft.rfft(rows * _POVEY, _N_FFT)) ** 2
    # Unlike `@`, einsum starts no BLAS threads to compete with the network's.
    bank: Samples = np.log(np.maximum(np.einsum("mf,tf->mt", _FILTERS, power), 1.19e-7))
    return bank


def unit(vectors: Samples) -> Samples:
    sizes = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return np.asarray(vectors / sizes, np.float32)


def _around(n_frames: int, centres: NDArray[Any], width: float | NDArray[Any]) -> Samples:
    """Moving-average weights, [frames, centres]. Windows at the ends are shifted to fit."""
    reach = np.minimum(width, n_frames) / 2
    distances = np.arange(n_frames)[:, None] + 0.5 - np.clip(centres, reach, n_frames - reach)
    inside = (np.abs(distances) <= reach).astype(np.float32)
    weights: Samples = inside / inside.sum(axis=0)
    return weights


def _members(n_frames: int, size: int) -> Samples:
    """A [segments, frames] matrix that is 1 where the frame lies in the segment."""
    part = np.arange(n_frames) // size
    members: Samples = (part == np.unique(part)[:, None]).astype(np.float32)
    return members


def _graph(checkpoint: Path, cache_dir: Path) -> Path:
    """The cached ONNX graph. Only the first load imports torch, to read the checkpoint."""
    facts = checkpoint.stat().st_size, checkpoint.stat().st_mtime_ns
    path = cache_dir / f"graph-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}.onnx"
    if not path.is_file():
        from studio.engines.campplus.graph import build

        with atomic_write(path, keep_if_locked=False) as temporary:
            temporary.write_bytes(build(checkpoint))
    return path


class Network:
    """Thread-safe. Each call uses one core."""

    def __init__(self, checkpoint: Path, cache_dir: Path) -> None:
        self._session = open_session(_graph(checkpoint, cache_dir), threads=1)
        one = np.ones((1, 1), np.float32)
        given = {"bank": np.zeros((_N_MELS, 2), np.float32), "gather": one, "scatter": one}
        self._weight, self._bias = self._session.run(["weight", "bias"], given)

    def whole(self, samples: Samples) -> Samples:
        """One unit embedding for the clip, exactly as the reference implementation gives it."""
        bank = filter_bank(samples)
        parts = _members(n_frames := (bank.shape[1] + 1) // 2, _PART_FRAMES)
        gather = parts.T / parts.sum(axis=1) + 1 / n_frames
        return self._pooled(self._frames(bank - bank.mean(axis=1, keepdims=True), gather, parts))

    def along(self, samples: Samples, spans: NDArray[np.float64]) -> Samples:
        """A unit embedding for each span of a short clip, in which the speaker may change.

        The reference implementation takes its mean normalisation, context and pooling over the
        whole clip. This takes them over a sliding window.
        """
        bank = filter_bank(samples)
        n_rows, width = bank.shape[1], _CONTEXT_S / _FRAME_S
        sums, n = np.cumsum(np.pad(bank, ((0, 0), (1, 0))), axis=1), min(n_rows, round(2 * width))
        first = np.clip(np.arange(n_rows) - n // 2, 0, n_rows - n)
        bank -= (sums[:, first + n] - sums[:, first]) / n
        parts = _members(n_frames := (n_rows + 1) // 2, _CONTEXT_STEP)
        gather = 2 * _around(n_frames, (np.arange(len(parts)) + 0.5) * _CONTEXT_STEP, width)
        frames = self._frames(bank, gather, parts)
        widths = np.maximum(spans[:, 1] - spans[:, 0], _MIN_POOLED_S) / _FRAME_S
        pooled = _around(n_frames, spans.mean(axis=1) / _FRAME_S, widths).T > 0
        return np.array([self._pooled(frames[:, inside]) for inside in pooled])

    def _frames(self, bank: Samples, gather: Samples, scatter: Samples) -> Samples:
        given = {"bank": bank, "gather": gather, "scatter": scatter}
        frames: Samples = self._session.run(["frames"], given)[0]
        return frames

    def _pooled(self, frames: Samples) -> Samples:
        statistics = np.concatenate([frames.mean(axis=1), frames.std(axis=1, ddof=1)])
        return unit(np.einsum("vs,s->v", self._weight, statistics) + self._bias)
