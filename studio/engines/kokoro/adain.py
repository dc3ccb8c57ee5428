"""Adaptive instance normalisation (AdaIN).

Each channel is normalised over the whole utterance, then given a gain and a shift that are
projected from the voice's style vector.
"""

from collections.abc import Mapping
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.weights import Weights

EPSILON = 1e-5
# For each AdaIN layer by name, [utterances, 2 * channels]: the gains minus 1, then the shifts.
AdaINParams = Mapping[str, Tensor]


class AdaINProjections:
    """Every AdaIN layer's projection from the style vector, concatenated into one linear layer."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        """Removes its layers from `weights`."""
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
    """Activations are [time, channels], with a whole number of time steps per frame."""

    params: AdaINParams

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        """Apply the layer called `name`, and multiply the result by `scale`."""

    def mask(self, x: Tensor) -> Tensor:
        """Zero the padding between utterances."""


class PackedBatch:
    """AdaIN for utterances packed into one sequence, with separate statistics for each.

    The gaps between utterances are left out of the statistics and set to zero, so they act as the
    zero padding that each utterance would have had alone.
    """

    # In frames. The widest convolution reaches 25 steps, and a frame there has 20.
    GAP = 2

    def __init__(self, segment_ids: Tensor, params: AdaINParams) -> None:
        """`segment_ids` holds the index of each frame's utterance, or -1 in a gap."""
        self.segment_ids, self.params = segment_ids.contiguous(), params
        count = len(next(iter(params.values())))
        self._members = (
            segment_ids[:, None] == torch.arange(count, device=segment_ids.device)
        ).float()
        self._shares = (self._members / self._members.sum(0).clamp_min(1)).T
        self._used = segment_ids[:, None, None] >= 0

    def __call__(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        frames = x.unflatten(0, (len(self._used), -1))
        sums = frames.sum(1, dtype=torch.float32)
        squares = torch.linalg.vector_norm(frames, dim=1, dtype=torch.float32).square()
        moments = self.average(torch.cat([sums, squares], 1)) / frames.shape[1]
        mean, mean_square = moments.chunk(2, 1)
        both = torch.cat(affine(self.params[name], mean, mean_square, scale), 1)
        gain, shift = (self._members @ both).to(x.dtype)[:, None].chunk(2, 2)
        return torch.addcmul(shift, frames, gain).flatten(0, 1)

    def average(self, per_frame: Tensor) -> Tensor:
        """From a row for each frame to each utterance's mean row."""
        return self._shares @ per_frame

    def mask(self, x: Tensor) -> Tensor:
        return (torch.unflatten(x, 0, (len(self._used), -1)) * self._used).flatten(0, 1)


def affine(
    params: Tensor, mean: Tensor, mean_square: Tensor, scale: Tensor | float
) -> tuple[Tensor, Tensor]:
    """Fold the normalisation by these moments and the AdaIN `params` into one gain and shift."""
    gain, shift = params.chunk(2, -1)
    variance = torch.addcmul(mean_square, mean, mean, value=-1).clamp_min(0)
    gain = (gain + 1) * (variance + EPSILON).rsqrt()
    return gain * scale, torch.addcmul(shift, mean, gain, value=-1) * scale
