"""The worker pool. Workers start on demand, and end when idle, hung or short of memory."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import psutil

from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Call
from studio.errors import (
    BadInput,
    Cancelled,
    ModelUnavailable,
    OutOfMemory,
    StorageError,
    StudioError,
    WorkerCrashed,
)
from studio.settings import Settings
from studio.workers.priority import Priorities
from studio.workers.registry import Registry
from studio.workers.stream import Stream
from studio.workers.wire import Launch, Priority
from studio.workers.worker import Worker

Request = TypeVar("Request")
Output = TypeVar("Output")

_TICK_S = 0.25
# A tick that took this long means that the computer slept. Windows' clock runs on meanwhile.
_SLEPT_S = 5.0
# Long enough for a caller to open its call on the worker that it was just given.
_SETTLE_S = 1.0
_SPARE_MB = 500
_LOG_TAIL_BYTES = 6000


class Launcher(Protocol):
    def priority(self, card: Card, wanted: Priority) -> Priority:
        """The priority class of the worker to use. Some models have one worker for all."""

    def launch(self, card: Card, priority: Priority) -> Launch:
        """How to start a worker for this model."""

    def companion(self, card: Card, priority: Priority) -> Card | None:
        """The second model that a new worker would load."""

    def diagnose(self, card: Card, error: StudioError) -> StudioError:
        """A clearer error for why the model did not load, or the same error."""

    def move_to_cpu(self, card: Card, priority: Priority, why: str) -> Notice | None:
        """Move a model that failed on its GPU to the CPU. None if it cannot be moved."""

    def handle_oom(self, launch: Launch) -> tuple[Card, Notice] | None:
        """After a model ran out of memory: the fallback model, if any, and a notice."""


@dataclass(frozen=True)
class WorkerStatus:
    model: str
    # The worker's priority class, under the name that /health gives it.
    lane: str
    pid: int
    state: str
    device: str
    memory_mb: int
    calls: int
    # The device, dtype and kernels that the engine reports.
    running: dict[str, str]


def _total(worker: Worker, measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in worker.family():
        with suppress(psutil.Error):
            total += measure(process)
    return total


class Workers:
    def __init__(
        self, settings: Settings, launcher: Launcher, registry: Registry | None = None
    ) -> None:
        self._settings, self._launcher = settings, launcher
        self._registry = registry or Registry()
        self._lock = threading.RLock()
        self._closed = threading.Event()
        # For each silent worker: its processor time, and when that last grew.
        self._cpu: dict[Worker, tuple[float, float]] = {}
        # For each model that ran out of memory: its fallback and the notice.
        self._oom_fallbacks: dict[str, tuple[Card, Notice] | None] = {}
        self._priorities = Priorities(settings.home)
        threading.Thread(target=self._watch, daemon=True).start()

    def call(
        self,
        card: Card,
        method: Callable[[Any, Request, Call], Iterator[Output | Notice]],
        request: Request,
        priority: Priority = "main",
        context: Context | None = None,
    ) -> Stream[Output]:
        """Start a protocol's method, such as `TTSEngine.speak`, in the model's worker."""
        context, fallback = context or Context(), self.oom_fallback(card)
        if fallback and fallback[0].id != card.id:
            context.notify(fallback[1])
        return Stream(
            lambda: self.start(card, priority),
            method.__name__,
            request,
            lambda error: self._launcher.diagnose(card, error),
            lambda worker, error: self._fall_back(card, worker, error),
            context,
            live=priority == "live",
        )

    def oom_fallback(self, card: Card) -> tuple[Card, Notice] | None:
        """If the model ran out of memory: the model that replaces it, and a notice."""
        fallback = self._oom_fallbacks.get(card.id)
        return (
            (self.oom_fallback(fallback[0]) or fallback)
            if fallback and fallback[0].id != card.id
            else fallback
        )

    def start(self, card: Card, priority: Priority = "main") -> Worker:
        """The model's worker, started if need be. It may still be loading."""
        for last in list(self._registry.latest.values()):
            # A preloaded worker can run out of memory with no call open to handle that.
            if last.ended and not last.oom_handled:
                self.handle_oom(last, last.ended)
        card = fallback[0] if (fallback := self.oom_fallback(card)) else card
        key = (card.id, priority := self._launcher.priority(card, priority))
        if worker := self._alive(key):
            if not self._has_other_companion(worker, card):
                return worker
            self._retire(worker)
        launch = self._launcher.launch(card, priority)
        with self._lock:
            if self._closed.is_set():
                raise Cancelled("The studio is shutting down.")
            if not (worker := self._alive(key)):
                self._make_room(launch)
                worker = Worker(launch, self.log_path(card.id))
                self._registry.latest[key] = worker
            return worker

    def running(self, card: Card, priority: Priority) -> Worker | None:
        """The worker that would take such a call, if there is one. Its idle timer restarts."""
        return self._alive((card.id, self._launcher.priority(card, priority)))

    def log_path(self, model: str) -> Path:
        return self._settings.home / "logs" / f"{model}.log"

    def log_tail(self, model: str) -> str:
        try:
            with self.log_path(model).open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

    def loading_message(self, model: str) -> str:
        workers = (w for w in self._registry.alive() if w.launch.spec.model == model)
        return next(filter(None, (worker.loading_message for worker in workers)), "")

    def live_streams(self, card: Card) -> int:
        worker = self.running(card, "live")
        return worker.live_streams if worker else 0

    def status(self, model: str | None = None) -> list[WorkerStatus]:
        return [
            WorkerStatus(
                model=worker.launch.spec.model,
                lane=worker.launch.priority,
                pid=worker.pid,
                state=worker.state,
                device=worker.running.get("device", worker.launch.spec.compute.device),
                memory_mb=round(_total(worker, lambda process: process.memory_info().rss) / 1e6),
                calls=worker.calls,
                running=worker.running,
            )
            for worker in self._registry.alive()
            if model in (None, worker.launch.spec.model)
        ]

    def unload(self, model: str, priority: Priority | None = None) -> None:
        """End a model's workers, or that of one priority, and return once their memory is back."""
        self._oom_fallbacks.pop(model, None)
        for worker in self._registry.alive():
            if worker.launch.spec.model == model and priority in (None, worker.launch.priority):
                worker.stop(ModelUnavailable("The model was unloaded while in use. Try again."))

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        for worker in self._registry.alive():
            worker.stop(Cancelled("The studio is shutting down."))

    def _alive(self, key: tuple[str, Priority]) -> Worker | None:
        worker = self._registry.latest.get(key)
        if worker is None or worker.ended:
            return None
        if not worker.calls:
            worker.active_at = time.monotonic()
        return worker

    def _has_other_companion(self, worker: Worker, card: Card) -> bool:
        """Whether an idle worker should restart, such as after a larger Whisper was downloaded."""
        if not (loaded := worker.launch.spec.companion) or worker.calls:
            return False
        wanted = self._launcher.companion(card, worker.launch.priority)
        return wanted is not None and wanted.id != loaded.model

    def _retire(self, worker: Worker) -> None:
        # A call that slips in at this moment sees a crash before its first output, and retries.
        worker.stop(WorkerCrashed("The model was unloaded just as it was needed. Try again."))

    def _fall_back(self, card: Card, worker: Worker, error: StudioError) -> Notice | None:
        if fallback := self.handle_oom(worker, error):
            return fallback[1]
        blameless = isinstance(error, BadInput | Cancelled | StorageError) or (
            worker.stopped_cleanly and error is worker.ended
        )
        if blameless or worker.launch.spec.compute.device == "cpu":
            return None
        if notice := self._launcher.move_to_cpu(card, worker.launch.priority, error.message):
            worker.stop(WorkerCrashed(notice.message, notice.action))
        return notice

    def handle_oom(self, worker: Worker, error: StudioError) -> tuple[Card, Notice] | None:
        """Choose a fallback. Every failed call comes here, and all get the first one's result."""
        if worker.launch.gpu_budget_mb is None or not isinstance(error, OutOfMemory):
            return None
        with self._lock:
            model = worker.launch.spec.model
            if not worker.oom_handled:
                worker.stop(error)
                self._oom_fallbacks[model] = self._launcher.handle_oom(worker.launch)
                worker.oom_handled = True
            return self._oom_fallbacks.get(model)

    def _make_room(self, launch: Launch) -> None:
        """Unload idle models, longest idle first, until this one fits or none is left."""
        device, needed_mb = launch.spec.compute.device, launch.memory_mb
        while True:
            rivals = [w for w in self._registry.alive() if w.launch.spec.compute.device == device]
            if launch.gpu_budget_mb is not None:
                free_mb = launch.gpu_budget_mb - self._registry.gpu_memory_mb()
            else:
                free_mb = psutil.virtual_memory().available // 10**6 - _SPARE_MB
            idle = [worker for worker in rivals if worker.state == "ready"]
            if free_mb >= needed_mb or not idle:
                return
            self._retire(min(idle, key=lambda worker: worker.active_at))

    def _watch(self) -> None:
        ticked_at = time.monotonic()
        while not self._closed.wait(_TICK_S):
            workers, now = self._registry.alive(), time.monotonic()
            if now - ticked_at > _SLEPT_S:
                for worker in workers:
                    worker.reset_timers()
            ticked_at = now
            self._cpu = {worker: cpu for worker, cpu in self._cpu.items() if worker in workers}
            self._priorities.adjust(workers)
            for worker in workers:
                self._supervise(worker)

    def _supervise(self, worker: Worker) -> None:
        settings, launch = self._settings, worker.launch
        quiet_s = time.monotonic() - worker.active_at
        idle_s = _SETTLE_S if launch.priority == "background" else settings.idle_s
        if worker.stalled_s > settings.stall_s or self._frozen(worker):
            message = (
                f"The worker for {launch.spec.model} stopped answering and was ended. "
                f"Try again: a new one will start. If it keeps happening, see {worker.log_path}."
            )
            worker.stop(WorkerCrashed(message), kill=True)
        elif worker.state == "ready" and quiet_s > idle_s:
            self._retire(worker)
        elif self._priorities.should_replace(worker):
            # If it cannot start now, the next request tries again and reports why.
            with self._lock, suppress(OSError, StudioError):
                self._retire(worker)
                if not self._closed.is_set():
                    fresh = Worker(launch, worker.log_path)
                    self._registry.latest[launch.spec.model, launch.priority] = fresh

    def _frozen(self, worker: Worker) -> bool:
        """No heartbeat and no CPU use. Both count, as busy native code can hold the GIL."""
        now = time.monotonic()
        if now - worker.heartbeat_at < 4 * _TICK_S:
            self._cpu.pop(worker, None)
            return False
        cpu_s = _total(worker, lambda process: sum(process.cpu_times()[:2]))
        if worker not in self._cpu or cpu_s != self._cpu[worker][0]:
            self._cpu[worker] = (cpu_s, now)
        return now - self._cpu[worker][1] > self._settings.hang_s
