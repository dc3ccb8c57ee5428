"""AdaIN for a short training crop, with the statistics of the whole utterance.

Each training step decodes only a crop, whose own statistics differ from the utterance's. A pass
over the whole utterance records the moments of each normalised frame, which then correct a crop.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaINParams


class WholeAdaIN:
    """Fills each layer's `moments`, [frames, 2 * channels], with means and then mean squares."""

    def __init__(self, params: AdaINParams, moments: Mapping[str, Tensor]) -> None:
        self.params, self._moments = params, moments

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        gain, shift = self.params[name][0].chunk(2)
        x, moments = functional.batch_norm(x, None, None, training=True), self._moments[name]
        frames = torch.unflatten(x, 0, (len(moments), -1))
        moments.copy_(torch.cat([frames.mean(1), frames.square().mean(1)], 1))
        return x.mul_((gain + 1) * scale).add_(shift * scale)

    def mask(self, x: Tensor) -> Tensor:
        return x


class CropAdaIN:
    """`moments` are the means, over the crop's frames, of those that `WholeAdaIN` recorded."""

    def __init__(self, params: AdaINParams, moments: Mapping[str, Tensor]) -> None:
        self.params, self._moments = params, moments

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        gain, shift = self.params[name][0].chunk(2)
        mean, square = self._moments[name].chunk(2)
        gain = gain + 1
        gain, shift = gain * (square - mean**2).clamp_min(0).sqrt(), shift + gain * mean
        return functional.batch_norm(x, None, None, gain * scale, shift * scale, training=True)

    def mask(self, x: Tensor) -> Tensor:
        return x
