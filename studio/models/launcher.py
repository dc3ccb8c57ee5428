"""From a card, the settings and the hardware plan to the way a worker is started."""

from dataclasses import dataclass, replace
from typing import Literal

from studio.catalog.cards import Card
from studio.engines.base import EngineSpec
from studio.errors import Cancelled, ModelUnavailable, StudioError
from studio.hardware.machine import Machine
from studio.hardware.plan import Plan
from studio.hardware.probe import usable_cores
from studio.models.installed import Installed
from studio.models.memory import Memory
from studio.models.verdicts import Verdicts, gpu_check
from studio.paths import COMMAND
from studio.runtime.compute import Compute
from studio.serving.command import Servers
from studio.settings import Settings
from studio.workers.wire import Lane, Launch

# A model up to this size may be loaded twice, so that the microphone has a copy of its own.
_SMALL_MB = 1500
# Fitting frees and takes the same large blocks at every step. glibc would map each one afresh.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_ARENA_MAX": "1",
}
# The studio has not been measured on these, so each model has to show that it gains there.
_UNPROVEN_GPUS = ("mps", "xpu", "rocm")


@dataclass(frozen=True)
class Launcher:
    settings: Settings
    machine: Machine
    installed: Installed
    servers: Servers
    verdicts: Verdicts
    memory: Memory
    # For trials: keep to this side, whatever is known and whatever fails.
    held_to: Literal["cpu", "gpu"] | None = None

    def lane(self, card: Card, wanted: Lane) -> Lane:
        # An NVIDIA card has no memory to spare for a copy, and is quick enough to need none.
        on_nvidia = not card.served and (plan := self.plan(card)) and plan.kind == "cuda"
        small = card.memory_mb <= _SMALL_MB and not on_nvidia
        if not card.served and (small or wanted == "background"):
            return wanted
        return "live" if "live" in card.jobs else "main"

    def launch(self, card: Card, lane: Lane) -> Launch:
        self.installed.require(card)
        plan = self.plan(card, lane)
        on_gpu = plan is not None and plan.gpu is not None
        compute = plan.compute if plan else Compute(threads=usable_cores())
        compute = replace(
            compute,
            threads=self.settings.threads or compute.threads,
            memory_mb=self.memory.limit_mb(card) if on_gpu and lane != "background" else 0,
            fused=compute.fused and self.settings.fused,
            mixed=self.settings.dtype in ("auto", "bfloat16"),
            int8=self.settings.dtype == "auto" and not on_gpu,
        )
        env = dict(plan.env) if plan and not card.served else {}
        return Launch(
            module=f"studio.engines.{card.engine}",
            spec=self._spec(card, compute),
            lane=lane,
            concurrency=self.concurrency(card, lane),
            env=env | _KEEP_FREED_MEMORY if lane == "background" else env,
            memory_mb=self.memory.need_mb(card) if on_gpu else card.memory_mb,
            gpu_budget_mb=self.memory.budget_mb if on_gpu else None,
        )

    def _spec(self, card: Card, compute: Compute) -> EngineSpec:
        cache_dir = self.settings.cache_dir / "models" / card.id
        folder = self.installed.weights.folder(card) or cache_dir
        options = card.options | ({"served": self.servers.spec(card)} if card.served else {})
        companion = None
        if card.companion:
            other = self.installed.card(card.companion)
            self.installed.require(other)
            companion = self._spec(other.model_copy(update={"companion": ""}), compute)
        return EngineSpec(card.id, folder, cache_dir, compute, options, companion)

    def concurrency(self, card: Card, lane: Lane = "main") -> int:
        """How many requests the model works on at once. A CPU may have cores for fewer."""
        if not (each := card.options.get("cores_each")) or (
            (plan := self.plan(card, lane)) and plan.gpu
        ):
            return card.concurrency
        cores = self.settings.threads or usable_cores()
        return max(1, min(card.concurrency, int(cores // each)))

    def plan(self, card: Card, lane: Lane = "main") -> Plan | None:
        """The hardware plan that the model follows, or None if it keeps to the CPU."""
        if card.served:
            return None if self.installed.is_attached(card) else self.machine.plan
        if self.held_to == "cpu" or not self._can_use_gpu(card, lane):
            return None
        if self.must_prove(card, lane) and self.verdicts.known(card, gpu_check(lane)) != "":
            return None
        plan, free = self.machine.plan, self.held_to is None and lane != "background"
        return None if plan.gpu and free and self.memory.keeps_to_cpu(card) else plan

    def must_prove(self, card: Card, lane: Lane) -> bool:
        """Whether the GPU is used only after a trial. A device that the user names needs none."""
        free = self.held_to is None and self.settings.device.strip().lower() == "auto"
        return free and self._can_use_gpu(card, lane) and self.machine.plan.kind in _UNPROVEN_GPUS

    def fall_back(self, card: Card, lane: Lane, why: str) -> str:
        if not self.must_prove(card, lane):
            return ""
        gpu, check = self.machine.plan.gpu, gpu_check(lane)
        assert gpu
        notice = (
            f"{card.name} {'learns voices' if lane == 'background' else 'runs'} on the CPU and not "
            f"on {gpu.name}: {why} `{COMMAND} models pull {card.id}` has that tried again."
        )
        self.verdicts.remember(card, check, notice)
        # It may have been quick enough only on the GPU.
        self.verdicts.forget(card, "first-load")
        return notice

    def relieve(self, launch: Launch) -> tuple[Card, str] | None:
        if self.held_to or launch.lane == "background":
            return None
        return self.memory.ran_out(
            self.installed.card(launch.spec.model), launch.spec.compute.memory_mb
        )

    def waiting(self, message: str) -> None:
        self.installed.on_wait(0.0, message)

    def diagnose(self, card: Card, error: StudioError) -> StudioError:
        if isinstance(error, Cancelled):
            return error
        if damaged := self.installed.weights.damaged(card):
            return ModelUnavailable(
                f"{card.name} cannot load because its file {', '.join(damaged)} is damaged. "
                f"Run `{COMMAND} models pull {card.id}` to download it again."
            )
        return error

    def _can_use_gpu(self, card: Card, lane: Lane) -> bool:
        # A first word does not wait seconds for a probe that can find nothing.
        if card.served or (card.default and self.machine.lacks_gpu):
            return False
        return card.accelerated or lane == "background"
