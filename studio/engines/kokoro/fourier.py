"""Overlap-save FFT convolution as matrix multiplications, at a third of the direct cost.

A block of `size` inputs gives `stride` outputs. Each complex multiplication is done as three real
ones, so the whole is `synthesis @ ((analysis @ block) @ weights)`, all in real numbers.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# The block size for each kernel size. Longer blocks save little more, and need more memory.
_SIZES = {3: 8, 7: 16, 11: 24}


class Transformed(NamedTuple):
    analysis: Tensor  # [products, size]
    weights: Tensor  # [products, inputs, outputs]
    synthesis: Tensor  # [stride, products]


def transform(weight: Tensor) -> Transformed:
    """Transform a convolution's weight, [outputs, inputs, taps]."""
    taps = weight.shape[2]
    size = _SIZES[taps]
    angles = 2 * np.pi * np.outer(np.arange(size // 2 + 1), np.arange(size)) / size
    ends, cos, sin = np.cos(angles[[0, -1]]), np.cos(angles[1:-1]), np.sin(angles[1:-1])
    analysis, filters, synthesis = (
        torch.from_numpy(matrix).to(weight).contiguous()
        for matrix in (
            np.vstack([ends, cos + sin, sin, cos]),
            np.vstack([ends, cos, sin - cos, -sin - cos])[:, :taps],
            np.vstack([ends, 2 * (cos + sin), 2 * cos, 2 * sin]).T[: size - taps + 1] / size,
        )
    )
    weights = (filters @ weight.permute(2, 1, 0).flatten(1)).unflatten(1, (weight.shape[1], -1))
    return Transformed(analysis, weights, synthesis)
