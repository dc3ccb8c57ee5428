"""From a card, the settings and the hardware plan to the way a worker is started."""

from dataclasses import replace
from typing import TYPE_CHECKING

from studio.catalog.cards import Card
from studio.engines.base import EngineSpec
from studio.errors import Cancelled, ModelUnavailable, StudioError
from studio.hardware.probe import usable_cores
from studio.paths import COMMAND
from studio.runtime.compute import Compute
from studio.serving import servers as serving
from studio.workers.wire import Lane, Launch

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

# A model up to this size may be loaded twice, so that the microphone has a copy of its own.
_SMALL_MB = 1500
# Fitting frees and takes the same large blocks at every step. glibc would map each one afresh.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_ARENA_MAX": "1",
}


class Launcher:
    def __init__(self, studio: "Studio") -> None:
        self._studio = studio

    def lane(self, card: Card, wanted: Lane) -> Lane:
        if not card.served and (card.memory_mb <= _SMALL_MB or wanted == "background"):
            return wanted
        return "live" if "live" in card.jobs else "main"

    def launch(self, card: Card, lane: Lane) -> Launch:
        studio = self._studio
        studio.models.require(card)
        cache_dir = studio.settings.cache_dir / "models" / card.id
        options = dict(card.options)
        if card.served:
            options |= serving.engine_options(studio, card)
        # Fitting a voice uses torch, and so a GPU, even for a model that speaks on the CPU.
        planned = card.accelerated or card.served or lane == "background"
        planned = planned and card.id not in studio.settings.servers
        plan = studio.plan if planned else None
        compute = plan.compute if plan else Compute(threads=usable_cores())
        compute = replace(compute, threads=studio.settings.threads or compute.threads)
        folder = studio.models.weights.folder(card) or cache_dir
        env = dict(plan.env) if plan and not card.served else {}
        return Launch(
            module=f"studio.engines.{card.engine}",
            spec=EngineSpec(card.id, folder, cache_dir, compute, options),
            lane=lane,
            concurrency=card.concurrency,
            env=env | _KEEP_FREED_MEMORY if lane == "background" else env,
            gpu_memory_mb=plan.gpu.memory_mb if plan and plan.gpu else 0,
        )

    def waiting(self, message: str) -> None:
        self._studio.models.on_wait(0.0, message)

    def diagnose(self, card: Card, error: StudioError) -> StudioError:
        if isinstance(error, Cancelled):
            return error
        if damaged := self._studio.models.weights.damaged(card):
            return ModelUnavailable(
                f"{card.name} cannot load because its file {', '.join(damaged)} is damaged. "
                f"Run `{COMMAND} models pull {card.id}` to download it again."
            )
        return error
