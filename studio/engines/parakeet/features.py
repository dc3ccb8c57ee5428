"""Parakeet's log-mel features, normalised over each window."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.audio.features import mel_filters
from studio.engines.parakeet.checkpoint import MAX_FRAMES, SUBSAMPLING
from studio.engines.protocols.asr import RATE

HOP = 160
N_FFT = 512
# A symmetric Hann window of 25 ms, centred in the FFT.
HANN = np.pad(np.hanning(400), (N_FFT - 400) // 2).astype(np.float32)
PRE_EMPHASIS = 0.97
LOG_GUARD = 2.0**-24
DEVIATION_GUARD = 1e-5


def count_frames(samples: Samples) -> int:
    """The frames of features in a window. 0 if there are too few to have a standard deviation."""
    n_frames = len(samples) // HOP
    if n_frames > MAX_FRAMES * SUBSAMPLING:
        raise ValueError(f"A window of {len(samples) / RATE:.1f} s is too long for Parakeet.")
    return n_frames if n_frames > 1 else 0


@cache
def filters(n_mels: int) -> NDArray[np.float32]:
    return mel_filters(n_mels, N_FFT, RATE)


def log_mel(samples: Samples, n_mels: int) -> NDArray[np.float32]:
    """Features of shape (frames, n_mels)."""
    emphasised = np.append(samples[:1], samples[1:] - np.float32(PRE_EMPHASIS) * samples[:-1])
    frames = sliding_window_view(np.pad(emphasised, N_FFT // 2), N_FFT)[::HOP]
    spectrum = np.fft.rfft(frames[: count_frames(samples)] * HANN)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    # A sparse product. A dense one would wake BLAS's threads, which then spin against the model's.
    bands, bins = np.nonzero(bank := filters(n_mels))
    firsts = np.searchsorted(bands, np.arange(n_mels))
    mel = np.add.reduceat(power[:, bins] * bank[bands, bins], firsts, axis=1)
    # In float32, the rounding error of a constant band's mean would be normalised into a signal.
    level = np.log(mel + LOG_GUARD).astype(np.float64)
    level -= level.mean(axis=0)
    return np.asarray(level / (level.std(axis=0, ddof=1) + DEVIATION_GUARD), np.float32)
