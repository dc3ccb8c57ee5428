"""Which GPUs each stage of a served model takes, and what share of their memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from studio.hardware.facts import Gpu
from studio.serving.config import Layout, ServerConfig

# The rest of a card is left to the driver, the desktop and the studio's other models.
_USABLE = 0.92
# A stage gets at most this multiple of its need. More would be KV cache that never fills.
_MAX_GROWTH = 2.0


@dataclass(frozen=True)
class Placement:
    """`layout` numbers GPUs within one replica. `groups` holds each replica's actual GPUs."""

    layout: Layout
    groups: tuple[tuple[Gpu, ...], ...]

    def gpus(self, stage: int) -> list[Gpu]:
        """The GPUs of one stage, across all replicas in order."""
        return [group[slot] for group in self.groups for slot in self.layout.devices[stage]]

    def reserved_mb(self, gpu: Gpu, outside_mb: int) -> int:
        """vLLM takes each stage's whole share, however little of it the weights fill."""
        shares = (share for n, share in enumerate(self.layout.shares) if gpu in self.gpus(n))
        front_end_mb = outside_mb if gpu == self.groups[0][0] else 0
        return round(sum(shares) * gpu.memory_mb) + front_end_mb


def place(config: ServerConfig, gpus: Sequence[Gpu], replicas: int = 1) -> Placement | None:
    """Prefer a published layout; failing that, pack the stages onto the fewest cards.

    Each replica gets cards of its own, the largest first.
    """
    cards = sorted(gpus, key=lambda gpu: (-gpu.memory_mb, gpu.index))
    for layout in _candidates(config, cards, replicas):
        size = layout.n_gpus
        groups = tuple(tuple(cards[i * size : (i + 1) * size]) for i in range(replicas))
        if len(groups[-1]) == size and all(_fits(config, layout, group) for group in groups):
            return Placement(layout, groups)
    return None


def _candidates(config: ServerConfig, cards: Sequence[Gpu], replicas: int) -> Iterator[Layout]:
    kinds = {None, *(card.kind for card in cards)}
    yield from (layout for layout in config.layouts if layout.platform in kinds)
    for size in range(1, len(cards) // replicas + 1):
        # Replicas have the same shares, so the last and smallest group sets them.
        group = cards[(replicas - 1) * size : replicas * size]
        for splits in sorted(product(*(stage.splits for stage in config.stages)), key=sum):
            if layout := _pack(config, [card.memory_mb for card in group], splits):
                yield layout


def _fits(config: ServerConfig, layout: Layout, group: Sequence[Gpu]) -> bool:
    placed = list(zip(config.stages, layout.devices, layout.shares, strict=True))
    left = 1 - sum(share for _, devices, share in placed if 0 in devices)
    return left * group[0].memory_mb >= config.outside_mb and all(
        share * group[slot].memory_mb >= stage.memory_mb / len(devices)
        for stage, devices, share in placed
        for slot in devices
    )


def _pack(config: ServerConfig, sizes: Sequence[int], splits: Sequence[int]) -> Layout | None:
    """Put each stage on the GPUs with most free memory, then share out the rest by need."""
    if max(splits) > len(sizes) or not all(sizes):
        return None
    whole = [_USABLE - (config.outside_mb / sizes[0] if i == 0 else 0) for i in range(len(sizes))]
    room, devices, needs = list(whole), [], []
    for stage, split in zip(config.stages, splits, strict=True):
        slots = sorted(sorted(range(len(sizes)), key=lambda i: -room[i] * sizes[i])[:split])
        need = math.ceil(100 * stage.memory_mb / split / min(sizes[i] for i in slots)) / 100
        for slot in slots:
            room[slot] -= need
        devices.append(slots)
        needs.append(need)
    if min(room) < -1e-9:
        return None
    growth = [min(_MAX_GROWTH, *(whole[i] / (whole[i] - room[i]) for i in on)) for on in devices]
    shares = [math.floor(100 * n * g + 1e-6) / 100 for n, g in zip(needs, growth, strict=True)]
    return Layout(devices=devices, shares=shares)
