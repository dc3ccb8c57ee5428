"""A time-varying spectral post-filter that corrects what adapting the decoder left wrong.

The adapted decoder resynthesises the reference, which gives a log-spectral residual for each frame.
Kernel ridge regression on cepstra then predicts the residual for each frame of new speech.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.audio.features import hz_to_mel, mel_to_hz, triangular_filters
from studio.engines.kokoro.acoustics import FRAME, RATE

_WINDOW, _HOP = 1024, 256
_HZ = np.fft.rfftfreq(_WINDOW, 1 / RATE)
# In units of `hz_to_mel`. The lowest bands are then as narrow as the window can resolve.
_BAND_WIDTH = 0.019
# More coefficients would capture pitch as well as the spectral envelope.
_N_CEPSTRA = 12
_CONTEXT_HOPS = (-2, 0, 2)
# The RBF kernel's variance, as a fraction of the mean squared distance between two frames.
_KERNEL_VARIANCE = 0.12
_RIDGE = 0.3
# The most frames in the regression, which bounds its memory and its cost when speaking.
_MAX_FRAMES = 3000
# A decoder that was fitted to one short clip has a larger residual on new speech, so the filter is
# scaled up. After more speech it adds little similarity and costs quality, so it is scaled down.
_SPEECH_S, _STRENGTHS = (10, 30), (1.35, 0.8)
# The natural log of a power ratio.
_MAX_GAIN = 3
_FLOOR_DB = 40
_QUIETEST_SHARE = 0.08
# Noise this far below the speech is masked by it. Louder noise is left out of the residual.
_MASKED_DB = 25
# Above the recording's bandwidth, the gain is the mean of this many of the highest bands.
_TOP_BANDS = 16


@dataclass(frozen=True, eq=False)
class PostFilter:
    """The field names are keys in stored clones, and must not change."""

    # The edges of the triangular mel bands.
    edges_hz: Samples
    # Added to each band's power before taking its log.
    floor: Samples
    # From log bands to cepstra, scaled so that the kernel's variance is 1.
    projection: Samples
    # The reference's frames as stacked cepstra, their regression weights, and the mean residual.
    moments: Samples
    gains: Samples
    usual: Samples

    @classmethod
    def learn(
        cls, recorded: Samples, synthesised: Samples, pauses: NDArray[np.bool_], top_hz: float
    ) -> Self:
        """`synthesised` is time-aligned with `recorded`. `pauses` has a flag for each frame."""
        edges = mel_to_hz(np.arange(float(hz_to_mel(30)), float(hz_to_mel(top_hz)), _BAND_WIDTH))
        theirs, ours = (_bands(_spectrum(samples), edges) for samples in (recorded, synthesised))
        speech = ~pauses[np.minimum(np.arange(len(ours)) * _HOP // FRAME, len(pauses) - 1)]
        level = theirs.sum(1)
        theirs *= np.median(ours.sum(1)[speech] / (level[speech] + 1e-12))
        quietest = (level > 0) & (level <= np.quantile(level[level > 0], _QUIETEST_SHARE))
        noise, floor = theirs[quietest].mean(0), theirs[speech].mean(0) * 10 ** (-_FLOOR_DB / 10)
        floor += 1e-12
        masked = theirs[speech].sum(1).mean() * 10 ** (-_MASKED_DB / 10)
        noise *= max(0.0, float(1 - masked / noise.sum()))
        residual = np.log((np.maximum(theirs, noise / 2) + floor) / (ours + noise + floor))[speech]
        logs = np.log(ours + floor)
        projection = np.cos(
            np.pi * np.outer(np.arange(0.5, len(floor)), range(_N_CEPSTRA)) / len(floor)
        )
        projection /= np.linalg.norm(projection, axis=0)
        projection /= np.sqrt((logs[speech] @ projection).std(0) + 1e-6)
        projection /= np.sqrt(
            2 * _KERNEL_VARIANCE * _in_context(logs @ projection)[speech].var(0).sum()
        )
        moments, usual = _in_context(logs @ projection)[speech], residual.mean(0)
        kept = np.linspace(0, len(moments) - 1, min(len(moments), _MAX_FRAMES)).astype(int)
        moments, residual = moments[kept], residual[kept]
        alike = _kernel(moments, moments) + _RIDGE * np.eye(len(moments))
        strength = np.interp(len(recorded) / RATE, _SPEECH_S, _STRENGTHS)
        gains = strength * np.linalg.solve(alike, residual - usual)
        parts = edges, floor, projection, moments, gains, usual
        return cls(*(part.astype(np.float32) for part in parts))

    def with_gain(self, nepers: float) -> Self:
        return replace(self, usual=self.usual + np.float32(nepers))

    def __call__(self, samples: Samples) -> Samples:
        spectrum = _spectrum(samples)
        logs = np.log(_bands(spectrum, self.edges_hz) + self.floor)
        gains = _kernel(_in_context(logs @ self.projection), self.moments) @ self.gains
        gains = gains.clip(-_MAX_GAIN, _MAX_GAIN) + self.usual
        spread = triangular_filters(_HZ, self.edges_hz)
        missing = 1 - spread.sum(0)
        spread[0] += np.where(self.edges_hz[1] > _HZ, missing, 0)
        spread[-_TOP_BANDS:] += np.where(self.edges_hz[-2] < _HZ, missing, 0) / _TOP_BANDS
        filtered = torch.from_numpy(spectrum * np.exp(gains @ spread / 2)).T
        window = torch.hann_window(_WINDOW)
        return torch.istft(filtered, _WINDOW, _HOP, window=window, length=len(samples)).numpy()


def _spectrum(samples: Samples) -> NDArray[np.complex64]:
    sound, window = torch.from_numpy(samples), torch.hann_window(_WINDOW)
    spectrum = torch.stft(
        sound, _WINDOW, _HOP, window=window, pad_mode="constant", return_complex=True
    )
    return spectrum.T.numpy()


def _bands(spectrum: NDArray[np.complex64], edges_hz: NDArray[np.floating]) -> Samples:
    return np.asarray(np.abs(spectrum) ** 2 @ triangular_filters(_HZ, edges_hz).T)


def _in_context(cepstra: Samples) -> Samples:
    around = np.arange(len(cepstra))[:, None] + _CONTEXT_HOPS
    return cepstra.take(around, axis=0, mode="clip").reshape(len(cepstra), -1)


def _kernel(some: Samples, others: Samples) -> Samples:
    distances = torch.cdist(torch.from_numpy(some), torch.from_numpy(others))
    return distances.square_().mul_(-0.5).exp_().numpy()
