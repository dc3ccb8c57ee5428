"""Choose the input subspace of each low-rank update from the speaker's own data.

`down` is frozen as the whitened principal components of the layer's input. Only `up` is trained,
and its inputs are uncorrelated and of equal variance, so few steps are enough.
"""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.low_rank import LAYERS, RANK

# Whitening amplifies no component by more than this, relative to the first.
_MAX_BOOST = 100


class Subspaces:
    """Stands in for the updates during a pass, and keeps every `stride`th step of each layer."""

    def __init__(self, stride: int) -> None:
        self._stride = stride
        self._inputs: dict[str, list[Tensor]] = defaultdict(list)
        self._spreads: dict[str, list[Tensor]] = defaultdict(list)

    def __call__(self, name: str, x: Tensor, output: Tensor) -> Tensor:
        self._inputs[name].append(x[:: self._stride].clone())
        self._spreads[name].append(output.std(0))
        return output

    def down(self) -> Tensor:
        return torch.cat([_components(torch.cat(self._inputs[name])) for name in LAYERS], 1)

    def output_spreads(self) -> Tensor:
        """The standard deviation of each output, which is the unit of its learning rate."""
        return torch.cat([torch.stack(self._spreads[name]).mean(0) for name in LAYERS])


def _components(x: Tensor) -> Tensor:
    """By subspace iteration, which starts from evenly spaced rows and so needs no random seed."""
    basis = x[torch.linspace(0, len(x) - 1, min(len(x), 2 * RANK)).long()].T
    for _ in range(2):
        rows = torch.linalg.qr(x @ basis).Q
        basis = x.T @ rows
    squares, vectors = torch.linalg.eigh(basis.T.double() @ basis.double())
    squares, vectors = squares[-RANK:], vectors[:, -RANK:]
    scales = len(x) ** 0.5 / squares.clamp_min(squares[-1] / _MAX_BOOST**2)
    return functional.pad((vectors * scales).T.float() @ basis.T, (0, 0, 0, RANK - len(squares)))
