"""The vocoder's residual blocks, which are 90% of Kokoro's compute.

A layer is AdaIN, the Snake activation x + sin²(αx) / α, and a convolution. A block is three pairs
of layers, with a residual connection around each pair.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import torch
from torch import Tensor

from studio.engines.kokoro.adain import AdaIN
from studio.engines.kokoro.layers import as_image, direct
from studio.engines.kokoro.weights import Weights

_DILATIONS = (1, 3, 5)


@dataclass(frozen=True)
class Layer:
    """α is folded into the AdaIN gain and the weight, which reduces Snake to x + sin²(x)."""

    norm: str
    alpha: Tensor
    weight: Tensor
    dilation: int


@dataclass(frozen=True)
class ResBlock:
    layers: list[Layer]
    # Instance norm cancels a bias before it, so only the biases on the residual path matter.
    bias: Tensor


class ResBlocks(Protocol):
    def __call__(self, names: Sequence[str], x: Tensor, norms: AdaIN) -> Tensor:
        """The mean of the named blocks' outputs for `x`."""


def take_resblocks(weights: Weights) -> dict[str, ResBlock]:
    """Build every block, removing its tensors from `weights`."""

    def layers(name: str) -> Iterator[Layer]:
        for index, dilation in enumerate(_DILATIONS):
            for layer, spacing in ((f"1.{index}", dilation), (f"2.{index}", 1)):
                alpha = weights.pop(f"{name}.alpha{layer}").flatten()
                weight = weights.pop(f"{name}/convs{layer}.weight").div_(alpha[:, None])
                yield Layer(f"{name}/adain{layer}", alpha, weight, spacing)

    def bias(name: str) -> Tensor:
        return torch.stack([weights[f"{name}/convs2.{i}.bias"] for i in range(3)]).sum(0)

    names = [key.removesuffix(".alpha1.0") for key in weights if key.endswith(".alpha1.0")]
    return {name: ResBlock(list(layers(name)), bias(name)) for name in names}


class PlainResBlocks:
    """Runs each layer over the whole sequence, which suits a GPU."""

    def __init__(
        self, resblocks: dict[str, ResBlock], device: torch.device, dtype: torch.dtype
    ) -> None:
        self._device, self._dtype = device, dtype
        self._biases = {name: stack.bias.to(device, dtype) for name, stack in resblocks.items()}
        self._layers = {
            name: [(one.norm, one.alpha.to(device), self._convolution(one)) for one in stack.layers]
            for name, stack in resblocks.items()
        }

    def __call__(self, names: Sequence[str], x: Tensor, norms: AdaIN) -> Tensor:
        total = self._resblock(names[0], x, norms)
        for name in names[1:]:
            total = total + self._resblock(name, x, norms)
        bias = torch.stack([self._biases[name] for name in names]).mean(0)
        return torch.add(bias, total, alpha=1 / len(names))

    def _resblock(self, name: str, x: Tensor, norms: AdaIN) -> Tensor:
        y = x
        for index, (norm, alpha, convolve) in enumerate(self._layers[name]):
            y = convolve(self._snake(norm, y, alpha, norms))
            if index % 2:
                x = y = x + y
        return x

    def _convolution(self, layer: Layer) -> Callable[[Tensor], Tensor]:
        weight = as_image(layer.weight.to(self._device, self._dtype))
        return partial(direct, weight=weight, dilation=layer.dilation)

    def _snake(self, name: str, x: Tensor, alpha: Tensor, norms: AdaIN) -> Tensor:
        x = norms(name, x, alpha)
        sine = x.sin()
        return x.addcmul_(sine, sine)
