"""A coarse estimate of a voice's pitch (F0)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from studio.audio.clip import Audio

_LOWEST_HZ, _HIGHEST_HZ, _FRAME_S = 65, 350, 0.05
_VOICED = 0.55


def median_pitch_hz(audio: Audio) -> float | None:
    """Median F0 of the louder half of the frames, by autocorrelation. None if all are unvoiced."""
    size = round(_FRAME_S * audio.rate)
    if len(audio.samples) < size:
        return None
    frames = sliding_window_view(audio.samples, size)[::size]
    frames = frames - frames.mean(axis=1, keepdims=True)
    # The biased estimate decays with lag, so the true period beats its multiples.
    autocorrelation = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * size)) ** 2)
    power, shortest = autocorrelation[:, 0], audio.rate // _HIGHEST_HZ
    # Ignore the lobe around lag 0, up to the first zero crossing.
    peaks = np.where(np.minimum.accumulate(autocorrelation, axis=1) < 0, autocorrelation, 0)
    periods = peaks[:, shortest : audio.rate // _LOWEST_HZ]
    voiced = (power >= np.median(power)) & (periods.max(axis=1) > _VOICED * power)
    lags = shortest + periods[voiced].argmax(axis=1)
    return audio.rate / float(np.median(lags)) if len(lags) else None
