"""A time-varying spectral post-filter that corrects what adapting the decoder left wrong.

The adapted decoder resynthesises the reference, which gives a log-spectral residual for each frame.
Kernel ridge regression on cepstra then predicts the residual for each frame of new speech.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from studio.audio.clip import Samples
from studio.audio.features import hz_to_mel, mel_to_hz, triangular_filters
from studio.engines.kokoro.acoustics import FRAME, RATE
from studio.engines.kokoro.packed_audio import HOP, WINDOW, Packing
from studio.runtime.transfer import to_device

_HZ = np.fft.rfftfreq(WINDOW, 1 / RATE)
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
        theirs, ours = (_bands(samples, edges) for samples in (recorded, synthesised))
        speech = ~pauses[np.minimum(np.arange(len(ours)) * HOP // FRAME, len(pauses) - 1)]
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
        context = _context(np.array([len(logs)]))[speech]
        variance = (logs @ projection)[context].var(0).sum()
        projection /= np.sqrt(2 * _KERNEL_VARIANCE * variance)
        moments, usual = (logs @ projection)[context].reshape(len(context), -1), residual.mean(0)
        kept = np.linspace(0, len(moments) - 1, min(len(moments), _MAX_FRAMES)).astype(int)
        moments, residual = moments[kept], residual[kept]
        alike = _kernel(*[torch.from_numpy(moments)] * 2).numpy() + _RIDGE * np.eye(len(moments))
        strength = np.interp(len(recorded) / RATE, _SPEECH_S, _STRENGTHS)
        gains = strength * np.linalg.solve(alike, residual - usual)
        parts = edges, floor, projection, moments, gains, usual
        return cls(*(part.astype(np.float32) for part in parts))

    def with_gain(self, nepers: float) -> Self:
        return replace(self, usual=self.usual + np.float32(nepers))

    def __call__(self, samples: Samples) -> Samples:
        return self.apply([torch.from_numpy(samples)])[0].numpy()

    def apply(self, utterances: list[Tensor]) -> list[Tensor]:
        """Filter each as if it were alone, on their device and without waiting for it."""
        device, packing = utterances[0].device, Packing(utterances)
        bands, floor, projection, moments, weights, usual, spread = _tensors(self, device)
        spectrum = packing.stft(utterances)
        cepstra = torch.addmm(floor, _power(spectrum), bands.T).log_() @ projection
        stacked = cepstra[to_device(_context(packing.n_frames), device)].flatten(1)
        gains = (_kernel(stacked, moments) @ weights).clamp_(-_MAX_GAIN, _MAX_GAIN) + usual
        return packing.istft(spectrum.mul_((gains @ spread).div_(2).exp_()))


@lru_cache(8)
def _tensors(own: PostFilter, device: torch.device) -> list[Tensor]:
    """The mel filters, the stored arrays, and the matrix from bands' gains to FFT bins' gains."""
    bands = triangular_filters(_HZ, own.edges_hz)
    spread, missing = bands.copy(), 1 - bands.sum(0)
    spread[0] += np.where(own.edges_hz[1] > _HZ, missing, 0)
    spread[-_TOP_BANDS:] += np.where(own.edges_hz[-2] < _HZ, missing, 0) / _TOP_BANDS
    arrays = bands, own.floor, own.projection, own.moments, own.gains, own.usual, spread
    return [to_device(array.astype(np.float32), device) for array in arrays]


def _power(spectrum: Tensor) -> Tensor:
    """Not by `abs`, whose CUDA kernel for complex numbers is compiled on first use."""
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


def _bands(samples: Samples, edges_hz: NDArray[np.floating]) -> Samples:
    alone = [torch.from_numpy(samples)]
    power = _power(Packing(alone).stft(alone)).numpy()
    return np.asarray(power @ triangular_filters(_HZ, edges_hz).T)


def _context(n_frames: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each frame of consecutive utterances, the indices of its neighbours in its own."""
    ends = np.cumsum(n_frames)
    first, last = (edge.repeat(n_frames)[:, None] for edge in (ends - n_frames, ends - 1))
    return np.asarray(np.clip(np.arange(ends[-1])[:, None] + _CONTEXT_HOPS, first, last))


def _kernel(some: Tensor, others: Tensor) -> Tensor:
    return torch.cdist(some, others).square_().mul_(-0.5).exp_()
