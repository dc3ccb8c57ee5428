"""Normalising a short crop as the whole utterance would have been.

A step of fitting can afford only a crop. So a pass over the whole remembers how each frame's
statistics relate to the utterance's, and a crop is corrected by them.
"""

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaINParams


class CropAdaIN:
    """Set `crop` to None for a pass over the whole, and after that to any frames."""

    def __init__(self, n_frames: int, params: AdaINParams) -> None:
        self.params = params
        self.crop: slice | None = None
        self._n_frames = n_frames
        self._moments: dict[str, Tensor] = {}

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        gain, shift = self.params[name][0].chunk(2)
        gain = gain + 1
        if self.crop is None:
            frames = self._by_frame(functional.batch_norm(x.detach(), None, None, training=True))
            self._moments[name] = torch.stack([frames.mean(1), frames.square_().mean(1)], 1)
        else:
            mean, square = self._moments[name][self.crop].mean(0)
            gain, shift = gain * (square - mean**2).clamp_min(0).sqrt(), shift + gain * mean
        return functional.batch_norm(x, None, None, gain * scale, shift * scale, training=True)

    def mask(self, x: Tensor) -> Tensor:
        return x

    def of(self, x: Tensor) -> Tensor:
        """The crop's part of something as long as the utterance."""
        return self._by_frame(x)[self.crop or slice(None)].flatten(0, 1)

    def _by_frame(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, 0, (self._n_frames, -1))
