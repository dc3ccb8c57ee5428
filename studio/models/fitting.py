"""Pure functions that choose which models share a GPU of a given size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from studio.catalog.cards import Card, Job
from studio.runtime.compute import Compute

# The jobs that a spoken conversation, or speech with verification, needs loaded at once.
TOGETHER: tuple[Job, ...] = ("speak", "live", "transcribe", "chat")
# A model for any of these jobs replaces the one for `speak` in memory.
SPEAKING: tuple[Job, ...] = ("speak", "clone", "design")
# On a machine with a GPU, a model on the CPU is worth this share of its rank there.
_WORTH_ON_CPU = 0.4
# The voice counts for more than any other job.
_WORTH_OF_SPEAKING = 1.5


def gpu_need_mb(card: Card, compute: Compute) -> int:
    """The GPU memory that a model needs for one request, unless vLLM serves it."""
    doubled = compute.dtype == "float32" or (compute.dtype == "float16" and not card.float16)
    return (card.gpu_memory_mb or card.memory_mb) + (card.size_mb if doubled else 0)


def suits_cpu(card: Card) -> bool:
    return bool(card.rank) and all(r.cpu for r in card.rank.values()) and not card.slow_on_cpu


@dataclass(frozen=True)
class Option:
    card: Card
    # GPU memory. It is 0 for a model on the CPU or on another machine.
    need_mb: int
    worth: float


@dataclass(frozen=True)
class Fit:
    budget_mb: int
    chosen: Mapping[Job, Option]
    # Megabytes by model id: the chosen models, then default models while room is left.
    on_gpu: Mapping[str, int]

    @property
    def spare_mb(self) -> int:
        return self.budget_mb - sum(self.on_gpu.values())

    def room_mb(self, card: Card) -> int:
        """The GPU memory free for a model, counting that of the models it would replace."""
        if card.id in self.on_gpu or card.default:
            return self.spare_mb + self.on_gpu.get(card.id, 0)
        jobs = {"speak" if job in SPEAKING else job for job in card.jobs}
        staying = {one.card.id for job, one in self.chosen.items() if job not in jobs}
        replaced = {one.card.id for one in self.chosen.values()} - staying
        return self.spare_mb + sum(self.on_gpu.get(model, 0) for model in replaced)


def fit(cards: Sequence[Card], needs_mb: Mapping[str, int], budget_mb: int) -> Fit:
    """The set that fits and covers the most jobs. Ties go to the highest total rank."""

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
    # Verification and many stock voices need the default models, whatever `auto` takes.
    for card in cards:
        if card.default and 0 < needs_mb[card.id] <= budget_mb - sum(on_gpu.values()):
            on_gpu[card.id] = needs_mb[card.id]
    chosen = {job: one for job, one in zip(TOGETHER, best, strict=True) if one}
    return Fit(budget_mb, chosen, on_gpu)
