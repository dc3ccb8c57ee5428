"""Loudness as ITU-R BS.1770 measures it, and a limiter that keeps peaks under a ceiling."""

import math

import numpy as np
import soxr
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples

SILENT_LUFS = -70.0
STEP_S = 0.1
LIMITER_REACH_S = 0.02

_STEPS_PER_BLOCK = 4
_OVERSAMPLING = 4
_LIMITER_S = 0.008


def _k_weighting(rate: int) -> list[list[float]]:
    """The standard's shelf and high-pass, whose coefficients it gives only for 48 kHz."""
    k, q, high = math.tan(math.pi * 1681.9745 / rate), 0.70717524, 10 ** (3.99984385 / 20)
    band, norm = high**0.49966677 * k / q, 1 + k / q + k * k
    shelf = [high + band + k * k, 2 * (k * k - high), high - band + k * k]
    shelf = [value / norm for value in [*shelf, norm, 2 * (k * k - 1), 1 - k / q + k * k]]
    k, q = math.tan(math.pi * 38.135471 / rate), 0.50032704
    norm = 1 + k / q + k * k
    return [shelf, [1, -2, 1, 1, 2 * (k * k - 1) / norm, (1 - k / q + k * k) / norm]]


class Meter:
    """The integrated loudness of a stream. It stores only the mean power of each 100 ms."""

    def __init__(self, rate: int) -> None:
        self._sections = np.array(_k_weighting(rate))
        self._state = np.zeros((2, 2))
        self._step = round(STEP_S * rate)
        self._rest: NDArray[np.float64] = np.zeros(0)
        self._powers: list[NDArray[np.float64]] = []

    def push(self, audio: Audio) -> None:
        # scipy takes a second to import, which only an export should pay.
        from scipy.signal import sosfilt

        if not len(audio.samples):
            return
        weighted, self._state = sosfilt(self._sections, audio.samples, zi=self._state)
        squares = np.concatenate([self._rest, weighted**2])
        whole = len(squares) - len(squares) % self._step
        self._powers.append(squares[:whole].reshape(-1, self._step).mean(axis=1))
        self._rest = squares[whole:].copy()

    @property
    def powers(self) -> NDArray[np.float64]:
        """The K-weighted power of each `STEP_S`. Those of a file's channels may be added up."""
        return np.concatenate([*self._powers, np.zeros(0)])

    @property
    def lufs(self) -> float:
        return gated_lufs(self.powers)


def gated_lufs(powers: NDArray[np.float64]) -> float:
    """The integrated loudness of some of a `Meter`'s powers."""
    if not len(powers):
        return SILENT_LUFS
    blocks = np.convolve(powers, np.full(_STEPS_PER_BLOCK, 1 / _STEPS_PER_BLOCK), "valid")
    blocks = blocks[blocks > 10 ** ((SILENT_LUFS + 0.691) / 10)]
    if not len(blocks):
        return SILENT_LUFS
    return -0.691 + 10 * math.log10(blocks[blocks > blocks.mean() / 10].mean())


def true_peaks(audio: Audio) -> Samples:
    """The true peak around each sample, by 4x oversampling."""
    n = len(audio.samples)
    fine = np.abs(soxr.resample(audio.samples, 1, _OVERSAMPLING))
    fine = np.pad(fine, (0, max(0, n * _OVERSAMPLING - len(fine))))
    phases = [fine[phase::_OVERSAMPLING][:n] for phase in range(_OVERSAMPLING)]
    peaks: Samples = np.maximum.reduce([np.abs(audio.samples), *phases])
    return peaks


def amplify(audio: Audio, gain_db: float, ceiling_db: float) -> Audio:
    """Apply a gain, with a look-ahead limiter that keeps true peaks under the ceiling."""
    loud = Audio(audio.samples * np.float32(10 ** (gain_db / 20)), audio.rate)
    gains = limiter_gains(true_peaks(loud), audio.rate, ceiling_db)
    return Audio(loud.samples * gains, audio.rate)


def limiter_gains(peaks: Samples, rate: int, ceiling_db: float) -> Samples:
    """The gain for each sample. It depends on the peaks within `LIMITER_REACH_S` of that sample."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    ceiling = 10 ** (ceiling_db / 20)
    allowed = ceiling / np.maximum(peaks, ceiling)
    # The minimum filter spans both smoothing passes, so the gain never exceeds `allowed`.
    width = 2 * round(_LIMITER_S * rate / 2) + 1
    eased = minimum_filter1d(allowed, 2 * width + 1)
    return np.asarray(uniform_filter1d(uniform_filter1d(eased, width), width), np.float32)
