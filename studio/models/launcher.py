"""Working out how to start a worker, from its card, the settings and the hardware plan."""

from dataclasses import dataclass, replace
from typing import Literal

from studio.actions import Action
from studio.catalog.cards import Card, Job
from studio.context import Notice
from studio.engines.base import EngineSpec
from studio.errors import Cancelled, ModelUnavailable, StudioError
from studio.hardware.machine import Machine
from studio.hardware.plan import Plan
from studio.hardware.probe import usable_cores
from studio.models.companions import companion_of
from studio.models.installed import Installed
from studio.models.memory import Memory
from studio.models.verdicts import Verdicts, gpu_check
from studio.runtime.compute import Compute
from studio.serving.command import Servers
from studio.settings import Settings
from studio.workers.wire import Launch, Priority

# A model up to this size may be loaded twice, so that the microphone has a copy of its own.
_SMALL_MB = 1500
# Enrolment frees and reallocates the same large blocks at every step. These stop glibc remapping.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_ARENA_MAX": "1",
}
# The studio has not been measured on these, so each model is first timed against the CPU.
_UNTESTED_GPUS = ("mps", "xpu", "rocm")


@dataclass(frozen=True)
class Launcher:
    settings: Settings
    machine: Machine
    installed: Installed
    servers: Servers
    verdicts: Verdicts
    memory: Memory
    # For trials: use this device regardless of stored results, and never fall back.
    fixed_device: Literal["cpu", "gpu"] | None = None

    def priority(self, card: Card, wanted: Priority) -> Priority:
        # On an NVIDIA GPU one worker is fast enough for all calls, and a copy would waste memory.
        on_nvidia = not card.served and (plan := self.plan(card)) and plan.kind == "cuda"
        small = card.memory_mb <= _SMALL_MB and not on_nvidia
        if not card.served and (small or wanted == "background"):
            return wanted
        return "live" if "live" in card.jobs else "main"

    def launch(self, card: Card, priority: Priority) -> Launch:
        self.installed.require(card)
        plan = self.plan(card, priority)
        on_gpu = plan is not None and plan.gpu is not None
        compute = plan.compute if plan else Compute(threads=usable_cores())
        compute = replace(
            compute,
            threads=self.settings.threads or compute.threads,
            memory_mb=self.memory.limit_mb(card) if on_gpu and priority != "background" else 0,
            fused=compute.fused and self.settings.fused,
            mixed=self.settings.dtype in ("auto", "bfloat16"),
            int8=self.settings.dtype == "auto" and not on_gpu,
        )
        env = dict(plan.env) if plan and not card.served else {}
        return Launch(
            module=f"studio.engines.{card.engine}",
            spec=self._spec(card, compute, self.companion(card, priority)),
            priority=priority,
            concurrency=self.concurrency(card, priority),
            env=env | _KEEP_FREED_MEMORY if priority == "background" else env,
            memory_mb=self.memory.need_mb(card) if on_gpu else self._memory_mb(card, priority),
            gpu_budget_mb=self.memory.budget_mb if on_gpu else None,
        )

    def companion(self, card: Card, priority: Priority) -> Card | None:
        if not card.companion:
            return None
        plan = self.plan(card, priority)
        on_gpu = plan is not None and plan.gpu is not None
        job: Job = "live" if priority == "live" else "transcribe"
        return companion_of(card, job, on_gpu, self.installed, self.verdicts)

    def _spec(self, card: Card, compute: Compute, other: Card | None = None) -> EngineSpec:
        cache_dir = self.settings.cache_dir / "models" / card.id
        folder = self.installed.weights.folder(card) or cache_dir
        options = card.options | ({"served": self.servers.spec(card)} if card.served else {})
        companion = None
        if other:
            companion = self._spec(other, compute)
        return EngineSpec(card.id, folder, cache_dir, compute, options, companion=companion)

    def _memory_mb(self, card: Card, priority: Priority) -> int:
        if not (companion := self.companion(card, priority)):
            return card.memory_mb
        return card.memory_mb + companion.memory_mb - self.installed.card(card.companion).memory_mb

    def concurrency(self, card: Card, priority: Priority = "main") -> int:
        """How many requests the model works on at once. A CPU may have cores for fewer."""
        if not (each := card.options.get("cores_each")) or (
            (plan := self.plan(card, priority)) and plan.gpu
        ):
            return card.concurrency
        cores = self.settings.threads or usable_cores()
        return max(1, min(card.concurrency, int(cores // each)))

    def plan(self, card: Card, priority: Priority = "main") -> Plan | None:
        """The hardware plan that the model follows, or None if it runs on the CPU."""
        if card.served:
            return None if self.installed.is_attached(card) else self.machine.plan
        if self.fixed_device == "cpu" or not self._can_use_gpu(card, priority):
            return None
        if (
            self.needs_gpu_trial(card, priority)
            and self.verdicts.known(card, gpu_check(priority)) != ""
        ):
            return None
        plan, free = self.machine.plan, self.fixed_device is None and priority != "background"
        return None if plan.gpu and free and self.memory.stays_on_cpu(card) else plan

    def needs_gpu_trial(self, card: Card, priority: Priority) -> bool:
        """Whether the GPU is used only after a trial. A device that the user names needs none."""
        free = self.fixed_device is None and self.settings.device.strip().lower() == "auto"
        return (
            free and self._can_use_gpu(card, priority) and self.machine.plan.kind in _UNTESTED_GPUS
        )

    def move_to_cpu(self, card: Card, priority: Priority, why: str) -> Notice | None:
        if not self.needs_gpu_trial(card, priority):
            return None
        gpu, check = self.machine.plan.gpu, gpu_check(priority)
        assert gpu
        does = "learns voices" if priority == "background" else "runs"
        message = f"{card.name} {does} on the CPU and not on {gpu.name}: {why}"
        self.verdicts.remember(card, check, message)
        # Its speed must be checked again, now on the CPU.
        self.verdicts.forget(card, "first-load")
        return Notice("moved_to_cpu", message, Action("recheck", card.id))

    def handle_oom(self, launch: Launch) -> tuple[Card, Notice] | None:
        if self.fixed_device or launch.priority == "background":
            return None
        return self.memory.record_oom(
            self.installed.card(launch.spec.model), launch.spec.compute.memory_mb
        )

    def diagnose(self, card: Card, error: StudioError) -> StudioError:
        if isinstance(error, Cancelled):
            return error
        if damaged := self.installed.weights.damaged(card):
            return ModelUnavailable(
                f"{card.name} cannot load because its file {', '.join(damaged)} is damaged.",
                Action("download", card.id),
            )
        return error

    def _can_use_gpu(self, card: Card, priority: Priority) -> bool:
        # Probing takes seconds, so default models skip it on a machine that clearly has no GPU.
        if card.served or (card.default and self.machine.lacks_gpu):
            return False
        return card.accelerated or priority == "background"
