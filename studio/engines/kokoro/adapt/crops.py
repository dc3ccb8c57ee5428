"""AdaIN for a short training crop, with the statistics of the whole utterance.

Each training step decodes only a crop, whose own statistics differ from the utterance's. A pass
over the whole utterance records the moments of each normalised frame, which then correct a crop.
"""

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaINParams


class CropAdaIN:
    """Run once with `crop` as None to record the moments, then set it to any slice of frames."""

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
        """The crop's slice of a tensor that spans the utterance."""
        return self._by_frame(x)[self.crop or slice(None)].flatten(0, 1)

    def _by_frame(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, 0, (self._n_frames, -1))
