"""Winograd convolution F(4, 7), for float32 on a CPU.

A filter and a tile of its input are polynomials, so their product follows from their values at a
few points. Seven taps then take 10 matrix multiplications for 4 outputs, instead of 28.
"""

import torch
from torch import Tensor
from torch.nn import functional

TAPS, _TILE = 7, 4
# The interpolation points, with infinity as the tenth. Points near ±1 have least rounding error.
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2, 3 / 4, -4 / 3)
_SPAN = TAPS + _TILE - 1


def _vandermonde(terms: int) -> Tensor:
    """The matrix from a polynomial's coefficients to its values at the points."""
    powers = torch.tensor(_POINTS, dtype=torch.float64)[:, None] ** torch.arange(terms)
    return torch.cat([powers, torch.eye(terms)[-1:]])


_FILTER_TRANSFORM, _OUTPUT_TRANSFORM = _vandermonde(TAPS), _vandermonde(_TILE).T.float()
_INPUT_TRANSFORM = torch.linalg.inv(_vandermonde(_SPAN)).T.float().contiguous()


def prepare(weight: Tensor) -> Tensor:
    """[points, channels, outputs], from [outputs, taps, channels]."""
    return torch.einsum("pt,otc->pco", _FILTER_TRANSFORM, weight.double()).float().contiguous()


def convolve(x: Tensor, prepared: Tensor, bias: Tensor, dilation: int) -> Tensor:
    """Convolve without padding. x is [rows, time, channels], and starts with its left context."""
    rows, channels, time = len(x), x.shape[2], x.shape[1] - (TAPS - 1) * dilation
    if spare := -time % (_TILE * dilation):
        x = functional.pad(x, (0, 0, 0, spare))
    # A dilated convolution is several undilated ones, interleaved.
    tiles = x.view(rows, -1, dilation * channels).unfold(1, _SPAN, _TILE).permute(3, 0, 1, 2)
    values = (_INPUT_TRANSFORM @ tiles.reshape(_SPAN, -1)).view(_SPAN, -1, channels)
    y = _OUTPUT_TRANSFORM @ torch.bmm(values, prepared).flatten(1)
    y = y.view(_TILE, -1, dilation * len(bias)).transpose(0, 1).reshape(rows, -1, len(bias))
    return y[:, :time].add_(bias)
