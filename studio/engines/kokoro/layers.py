"""Layers shared by the prosody predictor and the decoder. Activations are [time, channels]."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaIN
from studio.engines.kokoro.weights import Weights
from studio.runtime import cpu

_LARGE = 100_000
# From a linear layer's name, input and output, to the output that a clone's weights would give.
Adapter = Callable[[str, Tensor, Tensor], Tensor]


class Layers:
    def __init__(
        self, weights: Weights, device: torch.device, dtype: torch.dtype, matmul_dtype: torch.dtype
    ) -> None:
        """Large layers multiply in `matmul_dtype`, and all else is in `dtype`."""
        self.weights = {
            name: weight.to(device, matmul_dtype if weight.numel() > _LARGE else dtype)
            for name, weight in weights.items()
        }

    def linear(self, name: str, x: Tensor, adapter: Adapter | None = None) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        bias = None if bias is None else bias.to(weight.dtype)
        output = cpu.linear(x.to(weight.dtype), weight.flatten(1), bias).to(x.dtype)
        return adapter(name, x, output) if adapter else output

    def convolve(
        self, name: str, x: Tensor, stride: int = 1, adapter: Adapter | None = None
    ) -> Tensor:
        """Convolve by im2col and one linear layer, which is fastest for few steps or channels."""
        taps = self.weights[f"{name}.weight"].shape[2]
        edge = (taps - stride + 1) // 2
        windows = functional.pad(x, (0, 0, edge, edge)).unfold(-2, taps, stride).flatten(-2)
        return self.linear(name, windows, adapter)

    def block(self, name: str, x: Tensor, norms: AdaIN, adapter: Adapter | None = None) -> Tensor:
        """An AdaIN residual block of two convolutions. With a `pool` weight it upsamples by 2."""
        shortcut = self.linear(f"{name}/conv1x1", x, adapter) if self._has(f"{name}/conv1x1") else x
        x = functional.leaky_relu(norms(f"{name}/norm1", x), 0.2)
        if self._has(f"{name}/pool"):
            shortcut = torch.stack([shortcut, shortcut], 1).flatten(0, 1)
            early, middle, late = self.weights[f"{name}/pool.weight"][:, 0].T
            between = x * late + functional.pad(x[1:], (0, 0, 0, 1)) * early
            x = torch.stack([x * middle, between], 1).flatten(0, 1)
            x = norms.mask(x + self.weights[f"{name}/pool.bias"])
        x = self.convolve(f"{name}/conv1", x, adapter=adapter)
        x = functional.leaky_relu(norms(f"{name}/norm2", x), 0.2)
        return (self.convolve(f"{name}/conv2", x, adapter=adapter) + shortcut) / math.sqrt(2)

    def _has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights


def direct(x: Tensor, weight: Tensor, dilation: int = 1) -> Tensor:
    """torch's own convolution on [time, channels], with a weight from `as_image`."""
    # cuDNN is slow at some dilated shapes, so fold the dilation into image columns if it divides
    # the length.
    columns = 1 if len(x) % dilation else dilation
    spacing = dilation // columns
    image = x.contiguous().view(1, -1, columns, x.shape[1]).permute(0, 3, 1, 2)
    edge = weight.shape[2] // 2 * spacing
    output = functional.conv2d(image, weight, None, 1, (edge, 0), (spacing, 1))
    return output[0].permute(1, 2, 0).flatten(0, 1)


def as_image(weight: Tensor) -> Tensor:
    return weight[..., None].contiguous(memory_format=torch.channels_last)
