"""The vocoder's harmonic excitation (as in a neural source-filter model), as a float32 STFT."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import HOP, RATE
from studio.engines.kokoro.weights import Weights

WINDOW, STEP = 20, 5
_VOICED_HZ = 10
_MIX = "generator/m_source/l_linear"
# In silence the excitation is constant, so the phases of its upper bins are rounding noise. The
# decoder still depends on them, and stored clones were fitted with the published graph's values.
_SILENT_ANGLES = (math.pi, 0, 2.49, -2.125, 0.794, -2.129, 0.173, 2.927, -1.345, 2.736, -1.547)


def phase_cycles(pitch: Samples) -> Samples:
    """The fundamental's phase in cycles, at the middle of each hop. The sum needs float64."""
    return (np.cumsum(pitch, dtype=np.float64) * (HOP / RATE) % 1).astype(np.float32)


class HarmonicSource:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        """Removes its layer from `weights`."""
        self._levels = 0.1 * weights.pop(f"{_MIX}.weight").flatten().to(device)
        self._bias = weights.pop(f"{_MIX}.bias").to(device)
        self._harmonics = 2 * math.pi * torch.arange(1, len(self._levels) + 1, device=device)
        self._offsets_s = (torch.arange(HOP, device=device) + 0.5 - HOP / 2) / RATE
        waves = np.fft.rfft(np.diag(np.hanning(WINDOW + 1)[:-1]))
        self._basis = torch.tensor(np.hstack([waves.real, waves.imag]).astype("f4"), device=device)
        self._silent_angles = torch.tensor(_SILENT_ANGLES, device=device)
        # The DC and Nyquist bins are real. These tiny imaginary parts choose between a phase of π
        # and -π as the published graph does.
        signs = [1e-20, *[0] * (WINDOW // 2 - 1), -1e-20]
        self._nudges = torch.tensor(signs, device=device)

    def __call__(self, pitch: Tensor, phase_cycles: Tensor) -> Tensor:
        """Magnitudes and then phases, [steps + 1, 22]. The signal is zero-padded at both ends."""
        following = functional.pad(pitch[1:], (0, 1))
        hz = torch.where(self._offsets_s < 0, pitch[:, None], following[:, None])
        phase = torch.addcmul(phase_cycles[:, None], hz, self._offsets_s)
        voiced = (pitch > _VOICED_HZ)[:, None].expand_as(phase)
        excitation = ((phase[..., None] * self._harmonics).sin_() * self._levels).sum(2) * voiced
        excitation, voiced = (
            functional.pad(x.flatten(), (WINDOW // 2, WINDOW // 2)).unfold(0, WINDOW, STEP)
            for x in (excitation, voiced)
        )
        real, imaginary = ((excitation + self._bias).tanh() @ self._basis).chunk(2, 1)
        angles = torch.atan2(torch.where(self._nudges == 0, imaginary, self._nudges), real)
        angles = torch.where(voiced[:, 1:].any(1, keepdim=True), angles, self._silent_angles)
        return torch.cat([torch.hypot(real, imaginary), angles], 1)
