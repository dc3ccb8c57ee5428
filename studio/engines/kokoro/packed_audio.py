"""Several utterances' audio in one signal, so that one FFT or STFT serves them all."""

from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.acoustics import RATE
from studio.runtime.transfer import to_device

WINDOW, HOP = 1024, 256
_OVERLAP = WINDOW // HOP
# The least silence after an utterance. It outlasts a window, and the equaliser's impulse response.
_GAP = RATE // 20


class Packing:
    """Each utterance starts on a hop, and so has the STFT frames that it would have alone.

    The signal's length is a power of two, since a GPU makes an FFT plan for each shape.
    """

    def __init__(self, utterances: list[Tensor]) -> None:
        self._device = utterances[0].device
        lengths = np.array([len(samples) for samples in utterances])
        hops = -(-(lengths + _GAP) // HOP)
        firsts = np.cumsum(hops) - hops
        self.size = 1 << int(firsts[-1] * HOP + lengths[-1] + _GAP).bit_length()
        gaps = np.diff(firsts * HOP, append=self.size) - lengths
        self._spans: list[int] = np.stack([lengths, gaps], 1).ravel().tolist()
        self.n_frames = 1 + lengths // HOP
        self._frames = np.concatenate(list(map(np.arange, firsts, firsts + self.n_frames)))

    def pack(self, utterances: list[Tensor]) -> Tensor:
        gaps = self._spans[1::2]
        silences = torch.split(utterances[0].new_zeros(sum(gaps)), gaps)
        return torch.cat(list(chain.from_iterable(zip(utterances, silences, strict=True))))

    def unpack(self, signal: Tensor) -> list[Tensor]:
        return list(torch.split(signal, self._spans)[::2])

    def stft(self, utterances: list[Tensor]) -> Tensor:
        """[frames, bins] for one utterance after another. Frames are centred, with zero padding."""
        signal = functional.pad(self.pack(utterances), (WINDOW // 2, WINDOW // 2))
        window = torch.hann_window(WINDOW, device=self._device)
        spectrum: Tensor = torch.fft.rfft(signal.unfold(0, WINDOW, HOP) * window)
        return spectrum[to_device(self._frames, self._device)]

    def istft(self, spectrum: Tensor) -> list[Tensor]:
        """Unlike `torch.istft`, this does not wait for the device."""
        frames, count = to_device(self._frames, self._device), self.size // HOP + 1
        window = torch.hann_window(WINDOW, device=self._device)
        whole = spectrum.new_zeros(count, spectrum.shape[1])
        whole[frames] = spectrum
        used = window.new_zeros(count, 1).index_fill_(0, frames, 1)
        signal = _overlap_add(torch.fft.irfft(whole).mul_(window))
        signal /= _overlap_add(used * window.square()).clamp_min(1e-6)
        return self.unpack(signal[WINDOW // 2 :][: self.size])


def _overlap_add(frames: Tensor) -> Tensor:
    total = frames.new_zeros(len(frames) + _OVERLAP - 1, HOP)
    for index, part in enumerate(frames.chunk(_OVERLAP, 1)):
        total[index : index + len(frames)].add_(part)
    return total.flatten()
