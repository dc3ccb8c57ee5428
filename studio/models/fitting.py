"""Which models to use together on a GPU of a given size. It looks at nothing but its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from studio.catalog.cards import Card, Job
from studio.runtime.compute import Compute

# What a spoken conversation or a proofed text needs at once.
TOGETHER: tuple[Job, ...] = ("speak", "live", "transcribe", "chat")
# These take the place of the model that speaks.
SPEAKING: tuple[Job, ...] = ("speak", "clone", "design")
# On a machine with a GPU, a model on the CPU is worth this share of its rank there.
_WORTH_ON_CPU = 0.4
# The voice counts for more than any other job.
_WORTH_OF_SPEAKING = 1.5


def gpu_need_mb(card: Card, compute: Compute) -> int:
    """What one of the studio's own engines takes for one request at a time."""
    doubled = compute.dtype == "float32" or (compute.dtype == "float16" and not card.float16)
    return (card.gpu_memory_mb or card.memory_mb) + (card.size_mb if doubled else 0)


def suits_cpu(card: Card) -> bool:
    return bool(card.rank) and all(r.cpu for r in card.rank.values()) and not card.slow_on_cpu


@dataclass(frozen=True)
class Option:
    card: Card
    # Of the GPU. 0 is on the CPU, or on another machine.
    need_mb: int
    worth: float


@dataclass(frozen=True)
class Fit:
    budget_mb: int
    chosen: Mapping[Job, Option]
    # By id, all that has its place on the GPU: the chosen, then default models while room is left.
    on_gpu: Mapping[str, int]

    @property
    def spare_mb(self) -> int:
        return self.budget_mb - sum(self.on_gpu.values())

    def room_mb(self, card: Card) -> int:
        """The most that a model can have, in the place of any that it would replace."""
        if card.id in self.on_gpu or card.default:
            return self.spare_mb + self.on_gpu.get(card.id, 0)
        jobs = {"speak" if job in SPEAKING else job for job in card.jobs}
        staying = {one.card.id for job, one in self.chosen.items() if job not in jobs}
        replaced = {one.card.id for one in self.chosen.values()} - staying
        return self.spare_mb + sum(self.on_gpu.get(model, 0) for model in replaced)


def fit(cards: Sequence[Card], needs_mb: Mapping[str, int], budget_mb: int) -> Fit:
    """The set with the highest ranks in all, among those that leave the fewest jobs undone."""

    def options(job: Job) -> list[Option | None]:
        found: list[Option | None] = [None]
        for card in (card for card in cards if job in card.rank):
            rank, need_mb = card.rank[job], needs_mb[card.id]
            weight = _WORTH_OF_SPEAKING if job == "speak" else 1
            if rank.gpu and need_mb <= budget_mb:
                found.append(Option(card, need_mb, weight * rank.gpu))
            if need_mb and suits_cpu(card):
                found.append(Option(card, 0, weight * _WORTH_ON_CPU * rank.cpu))
        return found

    def placed(chosen: Sequence[Option | None]) -> dict[str, int]:
        return {one.card.id: one.need_mb for one in chosen if one and one.need_mb}

    def score(chosen: Sequence[Option | None]) -> tuple[bool, int, float, int]:
        size_mb, worths = sum(placed(chosen).values()), [one.worth for one in chosen if one]
        return size_mb <= budget_mb, len(worths), sum(worths), -size_mb

    best = max(product(*map(options, TOGETHER)), key=score)
    on_gpu = placed(best)
    # Proofing and many voices ask for these by name.
    for card in cards:
        if card.default and 0 < needs_mb[card.id] <= budget_mb - sum(on_gpu.values()):
            on_gpu[card.id] = needs_mb[card.id]
    chosen = {job: one for job, one in zip(TOGETHER, best, strict=True) if one}
    return Fit(budget_mb, chosen, on_gpu)
