"""Whisper's log-mel features."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.audio.features import mel_filters
from studio.engines.protocols.asr import RATE

HOP = 160
FRAMES_PER_S = RATE // HOP
FULL_FRAMES = 30 * FRAMES_PER_S
_FFT = 400


@cache
def _filters(n_mels: int) -> list[tuple[slice, NDArray[np.float32]]]:
    """Each filter's band of bins, and its weights there."""
    bank = mel_filters(n_mels, _FFT, RATE)
    bands = [slice(used[0], used[-1] + 1) for used in map(np.flatnonzero, bank)]
    return [(band, weights[band]) for band, weights in zip(bands, bank, strict=True)]


def log_mel(samples: Samples, n_mels: int, n_frames: int) -> NDArray[np.float32]:
    """Features of shape (n_mels, n_frames) for audio followed by silence."""
    padded = np.pad(np.pad(samples, (0, _FFT)), (_FFT // 2, 0), mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::HOP][:n_frames]
    spectrum = np.fft.rfft(windows * np.hanning(_FFT + 1)[:-1].astype(np.float32))
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    mel = np.zeros((n_mels, n_frames), np.float32)
    # A matrix product would start BLAS's threads, whose busy-waiting slows the model's own.
    for row, (band, weights) in zip(mel, _filters(n_mels), strict=True):
        row[: len(power)] = np.einsum("tf,f->t", power[:, band], weights)
    level = np.log10(np.maximum(mel, 1e-10))
    return np.asarray((np.maximum(level, level.max() - 8) + 4) / 4, np.float32)
