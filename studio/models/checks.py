"""Checks at a model's first load: whether it works, and whether the GPU is faster than the CPU."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Literal

import psutil

from studio.actions import Action
from studio.catalog.cards import Card, Job
from studio.context import Context, Notice
from studio.errors import Cancelled, ModelUnavailable, StorageError, StudioError
from studio.library.scratch import Scratch
from studio.models.launcher import Launcher
from studio.models.trial import NoVerdict, Result, Trial
from studio.models.verdicts import gpu_check
from studio.workers.pool import Workers
from studio.workers.wire import Priority


class Checks:
    """Each check runs once on a machine, and its result is stored."""

    def __init__(self, launcher: Launcher, workers: Workers, scratch: Scratch) -> None:
        self._launcher, self._workers, self._scratch = launcher, workers, scratch
        self._installed, self._verdicts = launcher.installed, launcher.verdicts
        self._lock = threading.Lock()

    def choose_device(self, card: Card, priority: Priority, context: Context) -> Notice | None:
        """Time an untested kind of GPU against the CPU, once. A notice means the CPU is used."""

        def undecided() -> bool:
            return self._verdicts.known(card, gpu_check(priority)) is None

        if not self._launcher.needs_gpu_trial(card, priority) or not undecided():
            return None
        with self._lock:
            if not undecided():
                return None
            # If the model works on the CPU, do not wait for a download just to run the trial.
            needed = [] if card.first_load_check else self._judges(card, priority)
            if missing := next((one for one in needed if not self._installed.is_ready(one)), None):
                message = (
                    f"{card.name} will be tested on the GPU once {missing.name} is downloaded."
                )
                return Notice("gpu_untested", message, Action("download", missing.id))
            context.report(0.0, f"Comparing the GPU with the CPU for {card.name}")
            try:
                why = self._against_gpu(card, priority, context)
            except (NoVerdict, StorageError) as error:
                message = f"{card.name} could not be tested on the GPU, and uses the CPU for now."
                return Notice("gpu_untested", f"{message} {error.message}", error.action)
            if why:
                return self._launcher.move_to_cpu(card, priority, why)
            self._verdicts.remember(card, gpu_check(priority), "")
        return None

    def fault(self, card: Card, context: Context) -> Notice | None:
        """Why the model fails its first-load check, a timed TTS-to-ASR round trip, if it does."""
        if not card.first_load_check:
            return None
        if (fault := self._verdicts.known(card, "first-load")) is None:
            with self._lock:
                if (fault := self._verdicts.known(card, "first-load")) is None:
                    ran_out = self._workers.oom_fallback(card)
                    result = Result() if ran_out else self._first_load(card, context)
                    if fallback := self._workers.oom_fallback(card):
                        # It ran out of memory, so the result describes the fallback model.
                        return fallback[1]
                    fault = _fault_in(result, card)
                    rtf = result.rtf if math.isfinite(result.rtf) else None
                    self._verdicts.remember(card, "first-load", fault, rtf=rtf)
        return Notice("check_failed", fault, Action("recheck", card.id)) if fault else None

    def _first_load(self, card: Card, context: Context) -> Result:
        with self.trial(card, "main", context) as trial:
            context.report(0.0, f"Checking {card.name} on this machine")
            try:
                return trial.run(card, self._workers)
            except (Cancelled, ModelUnavailable):
                raise
            except StudioError as error:
                return Result(error.message)

    def _against_gpu(self, card: Card, priority: Priority, context: Context) -> str:
        def result(device: Literal["cpu", "gpu"]) -> Result:
            with self._workers_on(device) as workers:
                return trial.run(card, workers, priority)

        with self.trial(card, priority, context) as trial:
            gpu, cpu = None, Result()
            try:
                gpu = result("gpu")
                # A CPU holds the weights in float32, at twice their size on a GPU.
                if 2 * card.memory_mb < psutil.virtual_memory().total / 10**6:
                    cpu = result("cpu")
            except (Cancelled, NoVerdict, StorageError):
                raise
            except StudioError as error:
                return "" if gpu else error.message
        # If the CPU gets the words wrong too, the fault is the model's and not the GPU's.
        if gpu.fault and not cpu.fault:
            return gpu.fault
        return f"it took {gpu.rtf / cpu.rtf:.1f} times as long." if gpu.rtf > cpu.rtf else ""

    @contextmanager
    def trial(self, card: Card, priority: Priority, context: Context) -> Iterator[Trial]:
        """The judging models run on the CPU, so that a faulty GPU cannot affect them."""
        for judge in self._judges(card, priority):
            self._installed.require(judge, context)
        with self._workers_on("cpu") as helpers:
            tts, asr = self._default("speak"), self._default("transcribe")
            yield Trial(tts, asr, helpers, self._scratch.path())

    def _workers_on(self, device: Literal["cpu", "gpu"]) -> closing[Workers]:
        return closing(
            Workers(self._launcher.settings, replace(self._launcher, fixed_device=device))
        )

    def _judges(self, card: Card, priority: Priority) -> list[Card]:
        """The default models that do the other half of the round trip."""
        if priority == "background" or "transcribe" in card.jobs:
            return [self._default("speak")]
        return [] if "chat" in card.jobs else [self._default("transcribe")]

    def _default(self, job: Job) -> Card:
        return next(card for card in self._installed.all(job) if card.default)


def _fault_in(result: Result, card: Card) -> str:
    if not result.fault and (result.rtf <= 1 or card.slow_on_cpu):
        return ""
    why = result.fault or f"it is {result.rtf:.1f} times slower than real time here."
    return f"{card.name} failed its first-load check: {why}"
