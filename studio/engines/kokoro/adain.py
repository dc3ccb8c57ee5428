"""Kokoro normalises each channel over a whole utterance, then applies a voice's gain and shift."""

from collections.abc import Mapping
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.weights import Weights

EPSILON = 1e-5
# For each normalisation, the gains less one and then the shifts, as [utterances, 2 * channels].
AdaINParams = Mapping[str, Tensor]


class AdaINProjections:
    """The dense layers that turn a style into every gain and shift, as one layer."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        """Takes its layers out of `weights`."""
        names = [key.removesuffix("/fc.bias") for key in weights if key.endswith("/fc.bias")]
        self._sizes = {name: len(weights[f"{name}/fc.bias"]) for name in names}
        self.weight, self.bias = (
            torch.cat([weights.pop(f"{name}/fc.{role}") for name in names]).to(device)
            for role in ("weight", "bias")
        )

    def table(self, styles: Tensor) -> Tensor:
        return functional.linear(styles, self.weight, self.bias)

    def split(self, table: Tensor) -> dict[str, Tensor]:
        return dict(zip(self._sizes, table.split(list(self._sizes.values()), -1), strict=True))


class AdaIN(Protocol):
    """Activations are [time, channels], with a whole number of steps to a frame."""

    params: AdaINParams

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        """`scale` multiplies the result."""

    def mask(self, x: Tensor) -> Tensor:
        """Zero what belongs to no utterance."""


class PackedBatch:
    """Utterances end to end. The gaps between them stay out of the statistics, and come out as
    zeros, which is the padding that each utterance would have had alone.
    """

    # The widest convolution reaches 25 steps, at 20 to a frame.
    GAP = 2

    def __init__(self, segment_ids: Tensor, params: AdaINParams) -> None:
        """`segment_ids` has the number of each frame's utterance, or -1 in a gap."""
        self.params = params
        count = len(next(iter(params.values())))
        self._members = (
            segment_ids[:, None] == torch.arange(count, device=segment_ids.device)
        ).float()
        self._shares = (self._members / self._members.sum(0).clamp_min(1)).T
        self._used = segment_ids[:, None, None] >= 0

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        frames, gain, shift = self.affine(name, x, scale)
        return torch.addcmul(shift, frames, gain).flatten(0, 1)

    def affine(self, name: str, x: Tensor, scale: Tensor | float) -> tuple[Tensor, Tensor, Tensor]:
        """`x` as [frames, steps, channels], and each frame's gain and shift."""
        frames = x.unflatten(0, (len(self._used), -1))
        sums = frames.sum(1, dtype=torch.float32)
        squares = torch.linalg.vector_norm(frames, dim=1, dtype=torch.float32).square()
        moments = self._shares @ torch.cat([sums, squares], 1) / frames.shape[1]
        mean, mean_square = moments.chunk(2, 1)
        both = torch.cat(affine(self.params[name], mean, mean_square, scale), 1)
        gain, shift = (self._members @ both).to(x.dtype)[:, None].chunk(2, 2)
        return frames, gain, shift

    def mask(self, x: Tensor) -> Tensor:
        return (torch.unflatten(x, 0, (len(self._used), -1)) * self._used).flatten(0, 1)


def affine(
    params: Tensor, mean: Tensor, mean_square: Tensor, scale: Tensor | float
) -> tuple[Tensor, Tensor]:
    """The gain and the shift that normalise values with these moments, and give them the voice."""
    gain, shift = params.chunk(2, -1)
    variance = torch.addcmul(mean_square, mean, mean, value=-1).clamp_min(0)
    gain = (gain + 1) * (variance + EPSILON).rsqrt()
    return gain * scale, torch.addcmul(shift, mean, gain, value=-1) * scale
