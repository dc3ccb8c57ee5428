"""Acoustic echo suppression for a call, and which of its two ends is speaking.

The near end is the microphone, and the far end is what the loudspeakers play. The echo is
estimated from band powers and not from waveforms, so it does not matter that the two devices'
clocks drift or that the loudspeakers distort.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.audio.features import hz_to_mel, mel_edges

RATE = 16000
_SIZE, _HOP, _N_BANDS = 512, 256, 16
FRAME_S = _HOP / RATE
_WINDOW = np.sin(np.pi * (np.arange(_SIZE) + 0.5) / _SIZE).astype(np.float32)
_BAND_OF_BIN = np.digitize(
    hz_to_mel(np.fft.rfftfreq(_SIZE, 1 / RATE)), mel_edges(_N_BANDS - 1, 0, RATE / 2)[1:-1]
)
_BANDS = (_BAND_OF_BIN[:, None] == np.arange(_N_BANDS)).astype(np.float32)

# In frames: the history that estimates use, and the range of the echo's delay. The two streams
# are aligned only roughly, so the echo may seem to come before its source.
_HISTORY, _MAX_LEAD, _MAX_DELAY = 400, 16, 48
# The frames between estimates, and the frames of far-end speech that one needs.
_STEP, _MIN_ACTIVE = 8, 20
# Unrelated speech seldom correlates this well at any delay.
_MIN_CORRELATION = 0.35
# The echo's power is held for this many frames on each side, and then decays as in a live room.
_SPREAD, _DECAY, _TAIL = 2, 0.7, 24
_OVERSUBTRACTION = 4.0
# A frame is all echo if less than this share of its power is left.
_MIN_SHARE = 0.25
# A frame's power at about -70 dBFS, and how far speech rises above the noise floor.
_SILENT, _ABOVE_NOISE = 6e-3, 4.0
_TINY = 1e-9


class EchoSuppressor:
    """Mixes the two ends without the echo. The output keeps the input's clock, but 0.4 s later."""

    def __init__(self) -> None:
        # Half a frame of padding, so that the first samples are in two frames like the rest.
        self._samples = np.zeros((2, _HOP), np.float32)
        self._spectra = np.zeros((2, 0, _SIZE // 2 + 1), np.complex64)
        self._powers = np.zeros((2, 0, _N_BANDS), np.float32)
        self._overlap = np.zeros(_HOP, np.float32)
        self._n_in, self._n_out = 0, -_HOP
        self._delay, self._coupling = 0, np.zeros(_N_BANDS, np.float32)
        self._ends = bytearray()

    @property
    def ends(self) -> NDArray[np.int8]:
        """For each frame so far: 1 if the near end is louder, -1 if the far end is, 0 in pauses."""
        return np.frombuffer(bytes(self._ends), np.int8)

    def push(self, near: Samples, far: Samples) -> Samples:
        """Take equally many samples of each end."""
        self._n_in += len(near)
        return self._process(np.stack([near, far]))

    def flush(self) -> Samples:
        return self._process(np.zeros((2, (_MAX_LEAD + _STEP + 2) * _HOP), np.float32))

    def _process(self, samples: Samples) -> Samples:
        self._samples, parts = np.hstack([self._samples, samples]), [np.zeros(0, np.float32)]
        while self._samples.shape[1] >= (size := (_STEP + 1) * _HOP):
            frames = sliding_window_view(self._samples[:, :size], _SIZE, axis=1)[:, ::_HOP]
            self._samples = self._samples[:, _STEP * _HOP :]
            parts.append(self._step(np.fft.rfft(frames * _WINDOW)))
        mixed, first = np.concatenate(parts), self._n_out
        self._n_out += len(mixed)
        return mixed[max(0, -first) : max(0, self._n_in - first)]

    def _step(self, spectra: NDArray[np.complexfloating]) -> Samples:
        powers = np.einsum("stf,fb->stb", np.abs(spectra) ** 2, _BANDS)
        self._powers = np.hstack([self._powers, powers])[:, -_HISTORY:]
        self._spectra = np.hstack([self._spectra, spectra])
        near, far = self._powers
        left = self._without_echo(near, far)
        # Recent frames are judged again, since the first echo comes before its estimate.
        self._ends += bytes(_STEP)
        recent = _louder_end(left.sum(axis=1), *self._powers.sum(axis=2))[-_HISTORY // 2 :]
        self._ends[-len(recent) :] = recent.tobytes()
        if self._spectra.shape[1] <= _MAX_LEAD:
            return np.zeros(0, np.float32)
        gains = np.sqrt((left + _TINY) / (near + _TINY))[-_MAX_LEAD - _STEP : -_MAX_LEAD]
        ready, self._spectra = self._spectra[:, :_STEP], self._spectra[:, _STEP:]
        frames = np.fft.irfft(ready[0] * gains[:, _BAND_OF_BIN] + ready[1]) * _WINDOW
        mixed = frames[:, :_HOP] + np.vstack([self._overlap, frames[:-1, _HOP:]])
        self._overlap = frames[-1, _HOP:]
        return np.asarray(mixed.ravel(), np.float32)

    def _without_echo(self, near: Samples, far: Samples) -> Samples:
        """Update the delay and the coupling, and return the near end's own band powers."""
        delay, correlation = _best_delay(near, far)
        if certain := correlation >= _MIN_CORRELATION:
            self._delay = delay
        elif not self._coupling.any():
            return near
        source = _reverberant(_delayed(far, self._delay))
        loud = source > np.maximum(0.02 * source.max(axis=0), _SILENT / _N_BANDS)
        for band in np.flatnonzero(loud.sum(axis=0) >= _MIN_ACTIVE):
            coupling = np.median(near[loud[:, band], band] / source[loud[:, band], band])
            # While both ends talk, the estimate is too high, so it may only fall.
            if certain or coupling < self._coupling[band]:
                self._coupling[band] = coupling
        left: Samples = np.maximum(0, near - _OVERSUBTRACTION * self._coupling * source)
        left[left.sum(axis=1) < _MIN_SHARE * near.sum(axis=1)] = 0
        return left


def _delayed(powers: Samples, delay: int) -> Samples:
    padded = np.pad(powers, ((_MAX_DELAY, _MAX_LEAD), (0, 0)))
    return padded[_MAX_DELAY - delay :][: len(powers)]


def _reverberant(powers: Samples) -> Samples:
    weights = _DECAY ** np.maximum(0, np.arange(_TAIL, -_SPREAD - 1, -1) - _SPREAD)
    windows = sliding_window_view(np.pad(powers, ((_TAIL, _SPREAD), (0, 0))), len(weights), axis=0)
    return np.asarray((windows * weights.astype(np.float32)).max(axis=2))


def _best_delay(near: Samples, far: Samples) -> tuple[int, float]:
    """The delay at which the spectral flux of the two ends correlates best, and how well."""
    totals = far.sum(axis=1)
    active = totals > max(_SILENT, 0.003 * float(totals.max()))
    if active.sum() < _MIN_ACTIVE:
        return 0, 0.0
    ours, theirs = np.pad(_flux(near), ((_MAX_LEAD, _MAX_DELAY), (0, 0))), _flux(far)[active]
    shifted = ours[np.flatnonzero(active) + np.arange(_MAX_LEAD + _MAX_DELAY + 1)[:, None]]
    sizes = np.sqrt(np.einsum("dtb,dtb->d", shifted, shifted) * np.sum(theirs**2))
    correlations = np.einsum("dtb,tb->d", shifted, theirs) / (sizes + _TINY)
    return int(correlations.argmax()) - _MAX_LEAD, float(correlations.max())


def _flux(powers: Samples) -> Samples:
    """The change in each band's log power over two frames."""
    levels = np.log(powers + 1e-3 * powers.mean(axis=0) + _TINY)
    return np.pad(levels[2:] - levels[:-2], ((2, 0), (0, 0)))


def _louder_end(left: Samples, near: Samples, far: Samples) -> NDArray[np.int8]:
    def speech(powers: Samples, noise: Samples) -> Samples:
        floor = max(_SILENT, _ABOVE_NOISE * float(np.percentile(noise, 5)))
        return np.where(powers > floor, powers, 0)

    return np.asarray(np.sign(speech(left, near) - speech(far, far)), np.int8)
