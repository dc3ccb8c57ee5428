"""The GPU memory budget, each model's share of it, and the fallback when one runs out."""

import time
from collections.abc import Sequence

from studio.catalog.cards import Card
from studio.context import Notice
from studio.errors import BadInput, ModelUnavailable
from studio.hardware.facts import Gpu
from studio.hardware.machine import Machine
from studio.hardware.system_gpus import used_mb
from studio.models.companions import companion_of
from studio.models.fitting import Fit, fit, gpu_need_mb, suits_cpu
from studio.models.installed import Installed, size_text
from studio.models.verdicts import Verdicts
from studio.serving.command import Servers
from studio.settings import Settings
from studio.workers.registry import Registry

# Reserved for the driver, and for changes in what the desktop uses.
_MARGIN_MB = 300
# A model that ran out is taken to need this much more than it had.
_SHORT_BY_MB = 500
# The share of spare memory that batches may fill. The rest is for other models' caches.
_BATCH_SHARE = 0.75
_MEASURE_EVERY_S = 30


def budget_mb(gpu: Gpu, settings: Settings, others_mb: int = 0) -> int:
    """A GPU that does not report its size is treated as unlimited."""
    allowed_mb = round((settings.gpu_memory_gb or 2**20) * 1024)
    return max(0, min((gpu.memory_mb or 2**30) - others_mb, allowed_mb) - _MARGIN_MB)


class Memory:
    """Use it only on a machine whose plan has a GPU."""

    def __init__(
        self,
        settings: Settings,
        machine: Machine,
        installed: Installed,
        servers: Servers,
        verdicts: Verdicts,
        registry: Registry,
    ) -> None:
        self._settings, self._machine, self._installed = settings, machine, installed
        self._servers, self._verdicts = servers, verdicts
        self._held_mb = registry.gpu_memory_mb
        self._others_mb, self._measured_at = 0, -float("inf")
        self._fit: Fit | None = None
        self._moved_to_cpu: set[str] = set()

    @property
    def others_mb(self) -> int:
        """Other programs' GPU memory. The driver gives a total, so it is read while we use none."""
        if time.monotonic() - self._measured_at > _MEASURE_EVERY_S and not self._held_mb():
            self._measure()
        return self._others_mb

    @property
    def budget_mb(self) -> int:
        return budget_mb(self._gpu, self._settings, self.others_mb)

    def need_mb(self, card: Card) -> int:
        if card.served:
            try:
                return 0 if self._installed.is_attached(card) else self._servers.reserved_mb(card)
            except (ModelUnavailable, BadInput):
                return 0
        need_mb = gpu_need_mb(card, compute := self._machine.plan.compute)
        if card.companion:
            loaded = companion_of(card, "transcribe", True, self._installed, self._verdicts)
            counted = self._installed.card(card.companion)
            need_mb += gpu_need_mb(loaded, compute) - gpu_need_mb(counted, compute)
        short_mb = self._verdicts.too_little_mb(card)
        return need_mb if short_mb is None else max(need_mb, short_mb + _SHORT_BY_MB)

    def fit(self, cards: Sequence[Card]) -> Fit:
        def counts(card: Card) -> bool:
            if card.served and (
                not self._installed.is_ready(card) or self._installed.obstacle(card)
            ):
                return False
            return not (card.first_load_check and self._verdicts.known(card, "first-load"))

        def need_mb(card: Card) -> int:
            stays = card.accelerated and not self._verdicts.known(card, "gpu")
            return self.need_mb(card) if stays or card.served else 0

        cards = [card for card in cards if card.rank and counts(card)]
        return fit(cards, {card.id: need_mb(card) for card in cards}, self.budget_mb)

    def in_use(self, afresh: bool = False) -> Fit:
        """How the downloaded models share the GPU."""
        if afresh or self._fit is None:
            self._fit = self.fit(list(filter(self._installed.is_usable, self._installed.all())))
        return self._fit

    def stays_on_cpu(self, card: Card) -> bool:
        """Whether it runs well on a CPU and the GPU has no room. Others evict idle models."""
        if card.id in self._moved_to_cpu:
            return True
        planned = self.in_use()
        if card.id in planned.on_gpu or not suits_cpu(card):
            return False
        chosen = any(one.card.id == card.id for one in planned.chosen.values())
        return self.need_mb(card) > (planned.spare_mb if chosen else planned.room_mb(card))

    def limit_mb(self, card: Card) -> int:
        """The most GPU memory that its worker may use, or 0 for no limit."""
        if not card.fills_memory:
            return self.budget_mb if self._settings.gpu_memory_gb else 0
        need_mb, planned = self.need_mb(card), self.in_use()
        sharing = sum(self._installed.card(model).fills_memory for model in planned.on_gpu)
        spare_mb = max(0, planned.room_mb(card) - need_mb) / max(1, sharing)
        return min(need_mb + round(_BATCH_SHARE * spare_mb), max(1, self.budget_mb))

    def record_oom(self, card: Card, limit_mb: int) -> tuple[Card, Notice] | None:
        """Call it once the worker has ended. Returns the fallback model, if any, and a notice."""
        self._measure()
        room_mb = max(0, min(self.budget_mb - self._held_mb(), limit_mb or 2**30))
        fault = f"{card.name} ran out of memory with {size_text(room_mb)} of {self._gpu.name}"
        self._verdicts.remember(card, "memory", f"{fault}.", room_mb)
        self.in_use(afresh=True)
        if suits_cpu(card):
            self._moved_to_cpu.add(card.id)
            return card, Notice("moved_to_cpu", f"{fault}, so it runs on the CPU.")
        smaller = [other for other in self._installed.all() if self._can_replace(other, card)]
        best = max(smaller, key=lambda other: sum(r.gpu for r in other.rank.values()), default=None)
        if best is None:
            return None
        return best, Notice("model_fallback", f"{fault}, so {best.name} is used instead.")

    def _can_replace(self, other: Card, card: Card) -> bool:
        """Whether `other` is smaller, and can serve `card`'s requests unchanged."""
        return (
            set(other.jobs) >= set(card.jobs)
            and {voice.id for voice in other.voices} >= {voice.id for voice in card.voices}
            and bool(other.rank)
            and not other.companion
            and not (other.served or other.enrols)
            and self._installed.is_ready(other)
            and not any(self._verdicts.known(other, check) for check in ("first-load", "memory"))
            and self.need_mb(other) < self.need_mb(card)
        )

    @property
    def _gpu(self) -> Gpu:
        gpu = self._machine.plan.gpu
        assert gpu
        return gpu

    def _measure(self) -> None:
        self._others_mb = max(0, used_mb(self._gpu) - self._held_mb())
        self._measured_at = time.monotonic()
