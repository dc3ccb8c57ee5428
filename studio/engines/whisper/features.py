"""Whisper's log-mel features."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.engines.listening import RATE

HOP = 160
FRAMES_PER_S = RATE // HOP
FULL_FRAMES = 30 * FRAMES_PER_S
_FFT = 400


@cache
def _filters(n_mels: int) -> list[tuple[slice, NDArray[np.float32]]]:
    """Slaney's filter bank: linear below 1 kHz (mel 15), logarithmic above, of equal areas."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, n_mels + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(_FFT, 1 / RATE)
    filters = []
    for low, middle, high in zip(edges, edges[1:], edges[2:], strict=False):
        band = slice(*np.searchsorted(bins, [low, high]))
        weights = np.interp(bins[band], [low, middle, high], [0, 2 / (high - low), 0])
        filters.append((band, weights.astype(np.float32)))
    return filters


def log_mel(samples: Samples, n_mels: int, n_frames: int) -> NDArray[np.float32]:
    """Features of shape (n_mels, n_frames) for audio followed by silence."""
    padded = np.pad(np.pad(samples, (0, _FFT)), (_FFT // 2, 0), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::HOP][:n_frames]
    spectrum = np.fft.rfft(windows * np.hanning(_FFT + 1)[:-1].astype(np.float32))
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    mel = np.zeros((n_mels, n_frames), np.float32)
    # A matrix product would wake BLAS's threads, which then spin against the model's.
    for row, (band, weights) in zip(mel, _filters(n_mels), strict=True):
        row[: len(power)] = np.einsum("tf,f->t", power[:, band], weights)
    level = np.log10(np.maximum(mel, 1e-10))
    return np.asarray((np.maximum(level, level.max() - 8) + 4) / 4, np.float32)
