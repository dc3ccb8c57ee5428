"""The mel filter bank that speech models share."""

import numpy as np
from numpy.typing import NDArray

# Slaney's scale is linear below 1 kHz, which is mel 15, and logarithmic above.
_KNEE_HZ, _KNEE_MEL = 1000.0, 15.0
_LOG_STEP = np.log(6.4) / 27


def mel_filters(n_mels: int, n_fft: int, rate: int) -> NDArray[np.float32]:
    """Triangles of equal area from 0 Hz to half the rate: [n_mels, n_fft // 2 + 1]."""
    mels = np.linspace(0, _KNEE_MEL + np.log(rate / 2 / _KNEE_HZ) / _LOG_STEP, n_mels + 2)
    ratios = np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp(_LOG_STEP * (mels - _KNEE_MEL)))
    edges, bins = _KNEE_HZ * ratios, np.fft.rfftfreq(n_fft, 1 / rate)
    triangles = [
        np.interp(bins, [low, middle, high], [0, 2 / (high - low), 0])
        for low, middle, high in zip(edges, edges[1:], edges[2:], strict=False)
    ]
    return np.array(triangles, np.float32)
