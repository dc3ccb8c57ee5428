"""Voxtral's log-mel features. The floor is a constant, so no state is kept between windows."""

import math

import torch
from torch import Tensor

from studio.audio.features import mel_filters
from studio.engines.voxtral.framing import Framing

_DECADES = 8


class LogMel:
    def __init__(self, framing: Framing, n_mels: int, peak: float, device: torch.device) -> None:
        self._framing, self._floor = framing, 10 ** (peak - _DECADES)
        n_fft = framing.n_fft
        # The DFT is a matrix multiplication: not every device has an FFT, and a step has few
        # frames.
        times, bins = torch.arange(n_fft).double()[:, None], torch.arange(n_fft // 2 + 1)
        angles = times * bins * (math.tau / n_fft)
        hann = torch.hann_window(n_fft, dtype=torch.float64)[:, None]
        self._waves = (hann * torch.cat([angles.cos(), angles.sin()], dim=1)).float().to(device)
        filters = torch.from_numpy(mel_filters(n_mels, n_fft, framing.rate))
        # Repeated, so that one multiplication sums the squared real and imaginary parts.
        self._filters = filters.T.repeat(2, 1).to(device)

    def __call__(self, samples: Tensor) -> Tensor:
        """[frames, mels] in float32, for each whole frame in the samples."""
        frames = samples.unfold(0, self._framing.n_fft, self._framing.hop)
        power = (frames @ self._waves).square() @ self._filters
        return (power.clamp(min=self._floor).log10() + 4) / 4
