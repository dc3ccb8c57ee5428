"""The vocoder's residual blocks with custom backward passes, which make fitting faster."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro import fourier
from studio.engines.kokoro.adain import AdaIN
from studio.engines.kokoro.resblocks import Layer, PlainResBlocks, ResBlock


class DifferentiableResBlocks(PlainResBlocks):
    def __init__(
        self, resblocks: dict[str, ResBlock], device: torch.device, matmul_dtype: torch.dtype
    ) -> None:
        """`matmul_dtype` is for a CPU's convolutions. All else is in float32."""
        self._matmul_dtype = matmul_dtype
        super().__init__(resblocks, device, torch.float32)

    def _convolution(self, layer: Layer) -> Callable[[Tensor], Tensor]:
        if self._device.type != "cpu":
            return super()._convolution(layer)
        return Convolution(layer.weight, layer.dilation, self._matmul_dtype)

    def _snake(self, name: str, x: Tensor, alpha: Tensor, norms: AdaIN) -> Tensor:
        result: Tensor = _Snake.apply(norms(name, x, alpha))  # type: ignore[no-untyped-call]
        return result


class Convolution:
    """FFT convolution with frozen weights, "same" padding and no bias."""

    def __init__(self, weight: Tensor, dilation: int, dtype: torch.dtype = torch.float32) -> None:
        self._taps, self._dilation = weight.shape[2], dilation
        parts = fourier.transform(weight)
        self._analysis, self._weights, self._synthesis = (part.to(dtype) for part in parts)
        self._stride, self._size = len(parts.synthesis), parts.analysis.shape[1]
        self._before = self._taps // 2 * dilation

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = _Convolve.apply(x, self)  # type: ignore[no-untyped-call]
        return result

    def forward(self, x: Tensor) -> Tensor:
        (n_steps, width), x = x.shape, x.to(self._weights.dtype)
        n_blocks = -(-n_steps // (self._stride * self._dilation))
        after = (n_blocks + 1) * self._stride * self._dilation - n_steps - self._before
        # A dilated convolution is several undilated ones, interleaved.
        rows = functional.pad(x, (0, 0, self._before, after)).view(-1, self._dilation * width)
        blocks = rows.unfold(0, self._size, self._stride).transpose(1, 2)
        spectra = self._analysis @ blocks.transpose(0, 1).flatten(1)
        products = spectra.view(len(spectra), -1, width) @ self._weights
        outputs = (self._synthesis @ products.flatten(1)).view(self._stride, n_blocks, -1)
        return outputs.transpose(0, 1).reshape(-1, width)[:n_steps].float()

    def backward(self, gradient: Tensor) -> Tensor:
        (n_steps, width), gradient = gradient.shape, gradient.to(self._weights.dtype)
        rows = functional.pad(gradient, (0, 0, 0, -n_steps % (self._stride * self._dilation)))
        blocks = rows.view(-1, self._stride, self._dilation * width)
        products = self._synthesis.T @ blocks.transpose(0, 1).flatten(1)
        spectra = products.view(len(products), -1, width) @ self._weights.mT
        inputs = (self._analysis.T @ spectra.flatten(1)).view(self._size, len(blocks), -1)
        summed = gradient.new_empty(len(blocks) + 1, *blocks.shape[1:])
        summed[:-1], summed[-1] = inputs[: self._stride].transpose(0, 1), 0
        summed[1:, : self._taps - 1] += inputs[self._stride :].transpose(0, 1)
        return summed.view(-1, width)[self._before : self._before + n_steps].float()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, convolution: Convolution) -> Tensor:
        ctx.convolution = convolution
        return convolution.forward(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.convolution.backward(gradients[0]), None


class _Snake(torch.autograd.Function):
    """The Snake activation x + sin²(x), in half the memory passes that autograd would make."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        sine = x.sin()
        return torch.addcmul(x, sine, sine, out=sine)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        slope: Tensor = (2 * ctx.saved_tensors[0]).sin_()
        return torch.addcmul(gradients[0], gradients[0], slope, out=slope)
