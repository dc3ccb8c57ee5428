"""Convolution with frozen weights by short Fourier transforms, which takes a third of the work.

A block of `size` inputs gives `size - taps + 1` outputs. Each complex product is three real ones,
so the whole is `synthesis @ ((analysis @ block) @ weights)`, and its gradient is the transpose.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional


@cache
def _transforms(size: int, taps: int) -> tuple[NDArray[np.float64], ...]:
    angles = 2 * np.pi * np.outer(np.arange(size // 2 + 1), np.arange(size)) / size
    ends, cos, sin = np.cos(angles[[0, -1]]), np.cos(angles[1:-1]), np.sin(angles[1:-1])
    analysis = np.vstack([ends, cos + sin, sin, cos])
    filters = np.vstack([ends, cos, sin - cos, -sin - cos])[:, :taps]
    synthesis = np.vstack([ends, 2 * (cos + sin), 2 * cos, 2 * sin]).T / size
    return analysis, filters, synthesis[: size - taps + 1]


class Convolution:
    """`conv1d` with "same" padding and no bias, on [time, channels]."""

    def __init__(self, weight: Tensor, dilation: int) -> None:
        self._taps, self._dilation = weight.shape[2], dilation
        self._size = 32 if self._taps > 3 else 12
        self._stride = self._size - self._taps + 1
        self._before = self._taps // 2 * dilation
        self._analysis, filters, self._synthesis = (
            torch.from_numpy(matrix).to(weight) for matrix in _transforms(self._size, self._taps)
        )
        self._weights = torch.einsum("pt,oit->pio", filters, weight).contiguous()

    def __call__(self, x: Tensor) -> Tensor:
        result: Tensor = _Differentiable.apply(x, self)  # type: ignore[no-untyped-call]
        return result

    def forward(self, x: Tensor) -> Tensor:
        n_steps, width = x.shape
        n_blocks = -(-n_steps // (self._stride * self._dilation))
        after = (n_blocks + 1) * self._stride * self._dilation - n_steps - self._before
        # A dilated convolution is several plain ones, interleaved.
        rows = functional.pad(x, (0, 0, self._before, after)).view(-1, self._dilation * width)
        blocks = rows.unfold(0, self._size, self._stride).transpose(1, 2)
        spectra = self._analysis @ blocks.transpose(0, 1).flatten(1)
        products = spectra.view(len(spectra), -1, width) @ self._weights
        outputs = (self._synthesis @ products.flatten(1)).view(self._stride, n_blocks, -1)
        return outputs.transpose(0, 1).reshape(-1, width)[:n_steps]

    def backward(self, gradient: Tensor) -> Tensor:
        n_steps, width = gradient.shape
        rows = functional.pad(gradient, (0, 0, 0, -n_steps % (self._stride * self._dilation)))
        blocks = rows.view(-1, self._stride, self._dilation * width)
        products = self._synthesis.T @ blocks.transpose(0, 1).flatten(1)
        spectra = products.view(len(products), -1, width) @ self._weights.mT
        inputs = (self._analysis.T @ spectra.flatten(1)).view(self._size, len(blocks), -1)
        summed = gradient.new_empty(len(blocks) + 1, *blocks.shape[1:])
        summed[:-1], summed[-1] = inputs[: self._stride].transpose(0, 1), 0
        summed[1:, : self._taps - 1] += inputs[self._stride :].transpose(0, 1)
        return summed.view(-1, width)[self._before : self._before + n_steps]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, convolution: Convolution) -> Tensor:
        ctx.convolution = convolution
        return convolution.forward(x)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.convolution.backward(gradients[0]), None
