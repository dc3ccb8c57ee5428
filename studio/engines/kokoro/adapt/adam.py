"""Adam with a rate for each tensor. `torch.optim` takes seconds to import torch's compiler."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Adam:
    def __init__(self, rates: dict[Tensor, float]) -> None:
        self._rates = rates
        self._moments = [(torch.zeros_like(x), torch.zeros_like(x)) for x in rates]

    @property
    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        return [*self._rates, *(moment for pair in self._moments for moment in pair)]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], number: int, scale: float) -> None:
        """`number` counts from 1."""
        each = zip(self._rates.items(), self._moments, gradients, strict=True)
        for (x, rate), (mean, square), gradient in each:
            mean.lerp_(gradient, 0.2 / (1 - 0.8**number))
            square.lerp_(gradient.square(), 0.05 / (1 - 0.95**number))
            x.addcdiv_(mean, square.sqrt() + 1e-8, value=-rate * scale)
