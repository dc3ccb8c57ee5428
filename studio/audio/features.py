"""Mel filter banks. Each is [filters, FFT bins], and is applied to a one-sided spectrum."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Slaney's scale is linear below 1 kHz, which is mel 15, and logarithmic above.
_KNEE_HZ, _KNEE_MEL = 1000.0, 15.0
_LOG_STEP = np.log(6.4) / 27


def triangular_filters(
    bins: NDArray[np.floating], edges: NDArray[np.floating], *, equal_area: bool = False
) -> NDArray[np.float32]:
    """Filter `i` rises from edge `i`, peaks at edge `i + 1` and ends at edge `i + 2`.

    `bins` and `edges` share a unit, in which the slopes are linear: Hz for librosa and HTK, mels
    for Kaldi. Each filter has a peak of 1, or with `equal_area` an area of 1.
    """
    filters = [
        np.interp(bins, [low, middle, high], [0, 2 / (high - low) if equal_area else 1, 0])
        for low, middle, high in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return np.array(filters, np.float32)


def mel_filters(n_mels: int, n_fft: int, rate: int) -> NDArray[np.float32]:
    """librosa's default bank: Slaney's scale and normalisation, from 0 Hz to half the rate."""
    mels = np.linspace(0, _KNEE_MEL + np.log(rate / 2 / _KNEE_HZ) / _LOG_STEP, n_mels + 2)
    ratios = np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp(_LOG_STEP * (mels - _KNEE_MEL)))
    return triangular_filters(np.fft.rfftfreq(n_fft, 1 / rate), _KNEE_HZ * ratios, equal_area=True)


def hz_to_mel(hz: ArrayLike) -> NDArray[np.float64]:
    """The scale of HTK and Kaldi, without its constant factor of 1127."""
    return np.asarray(np.log1p(np.divide(hz, 700)))


def mel_to_hz(mels: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(700 * np.expm1(mels))


def mel_edges(n_mels: int, low_hz: float, high_hz: float) -> NDArray[np.float64]:
    """The edges of `n_mels` filters, in the units of `hz_to_mel` and evenly spaced in them."""
    return np.linspace(hz_to_mel(low_hz), hz_to_mel(high_hz), n_mels + 2)
