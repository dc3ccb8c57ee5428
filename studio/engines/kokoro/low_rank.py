"""A clone's low-rank updates (LoRA) of the weights of the decoder's five blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.runtime.transfer import send

# Stored clones depend on the rank, and on the order of the layers.
RANK = 64
LAYERS = tuple(
    f"{block}/{layer}"
    for block in ("encode", *(f"decode.{index}" for index in range(4)))
    for layer in ("conv1x1", "conv1", "conv2")
)
# The most clones in one batch.
SLOTS = 4
# For each of `LAYERS`, the number of its inputs (channels times taps) and of its outputs.
Widths = Mapping[str, tuple[int, int]]


@dataclass(frozen=True, eq=False)
class LowRank:
    """Each layer adds `x @ down.T @ up` to its output. The layers' columns lie side by side."""

    down: Samples  # [RANK, all inputs]
    up: Samples  # [RANK, all outputs]


class Updates:
    """Applies `down` and `up`, which may hold several clones' rows.

    `gates`, [frames, rows], is then true for the rows of each frame's own clone.
    """

    def __init__(
        self, widths: Widths, down: Tensor, up: Tensor, gates: Tensor | None = None
    ) -> None:
        inputs, outputs = map(list, zip(*widths.values(), strict=True))
        pairs = zip(down.split(inputs, 1), up.split(outputs, 1), strict=True)
        self._pairs, self._gates = dict(zip(widths, pairs, strict=True)), gates

    def __call__(self, name: str, x: Tensor, output: Tensor) -> Tensor:
        down, up = self._pairs[name]
        hidden = x @ down.T
        if self._gates is not None:
            frames = torch.unflatten(hidden, 0, (len(self._gates), -1))
            hidden = torch.where(self._gates[:, None], frames, 0).flatten(0, 1)
        return torch.addmm(output, hidden, up)


class Slots:
    """Device memory for the updates of one batch's clones, at addresses that CUDA graphs keep."""

    def __init__(self, widths: Widths, device: torch.device, dtype: torch.dtype) -> None:
        self._widths = widths
        self._down, self._up = (
            torch.zeros(SLOTS * RANK, sum(sizes), device=device, dtype=dtype)
            for sizes in zip(*widths.values(), strict=True)
        )
        self._held: list[LowRank | None] = [None] * SLOTS

    def load(self, wanted: Sequence[LowRank | None]) -> list[int]:
        """Return the slot of each, or -1 for None. Those already on the device stay there."""
        for one in wanted:
            if one and one not in self._held:
                spare = [n for n, held in enumerate(self._held) if not held or held not in wanted]
                slot = min(spare, key=lambda n: self._held[n] is not None)
                self._held[slot] = None
                for values, place in ((one.down, self._down), (one.up, self._up)):
                    send(torch.from_numpy(values).to(place.dtype), place.split(RANK)[slot])
                self._held[slot] = one
        return [self._held.index(one) if one else -1 for one in wanted]

    def updates(self, slot_ids: Tensor) -> Updates:
        """`slot_ids` holds the slot of each frame's clone, or -1."""
        owners = torch.arange(SLOTS * RANK, device=slot_ids.device) // RANK
        return Updates(self._widths, self._down, self._up, slot_ids[:, None] == owners)
