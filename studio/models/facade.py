"""The one interface through which tasks use models: `select`, `prepare`, `call`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from studio.catalog.cards import Card, Job, StockVoice
from studio.catalog.catalog import Catalog
from studio.catalog.weights import Weights
from studio.context import Context, Notice
from studio.engines.base import Call, EngineSpec
from studio.errors import StudioError
from studio.hardware.machine import Machine
from studio.jobs import Job as BackgroundJob
from studio.jobs import Jobs
from studio.library.scratch import Scratch
from studio.models.checks import Checks
from studio.models.choice import Chooser
from studio.models.diagnosis import diagnose
from studio.models.dictionaries import Dictionaries
from studio.models.fitting import Fit
from studio.models.installed import Installed
from studio.models.inventory import Inventory, ModelInfo
from studio.models.launcher import Launcher
from studio.models.memory import Memory
from studio.models.preload import Preloader
from studio.models.selection import NO_NEEDS, Needs, Selection
from studio.models.verdicts import Verdicts
from studio.serving import attach
from studio.serving.command import Servers
from studio.serving.installation import Installation
from studio.settings import Settings
from studio.workers.pool import Output, Request, Workers, WorkerStatus
from studio.workers.registry import Registry
from studio.workers.stream import Stream
from studio.workers.wire import Priority


class Models(Installed):
    """Adds selecting and running to `Installed`, which looks up and downloads models."""

    def __init__(
        self, settings: Settings, catalog: Catalog, machine: Machine, jobs: Jobs, scratch: Scratch
    ) -> None:
        weights, verdicts = Weights(settings), Verdicts(settings.cache_dir, machine)
        servers = Servers(settings, catalog, machine, Installation(settings, catalog, weights))
        super().__init__(settings, catalog, weights, servers, verdicts, jobs)
        self._machine, registry = machine, Registry()
        self._memory = Memory(settings, machine, self, servers, verdicts, registry)
        self._launcher = Launcher(settings, machine, self, servers, verdicts, self._memory)
        self._workers = Workers(settings, self._launcher, registry)
        self._checks = Checks(self._launcher, self._workers, scratch)
        self._chooser = Chooser(self, machine, self._checks, verdicts, self._memory)
        self._preloader = Preloader(self._launcher, self._workers, self._checks, jobs)
        self._inventory = Inventory(self._launcher, self._workers, self._chooser, self._preloader)
        self._dictionaries = Dictionaries(settings, jobs, scratch)

    def select(self, job: Job, needs: Needs = NO_NEEDS, model: str = "auto") -> Selection:
        """The model that would do a job. Nothing is downloaded, checked or loaded."""
        return self._chooser.select(job, needs, model)

    def prepare(self, selection: Selection, context: Context | None = None) -> Selection:
        """Download and check the model. If `auto`'s choice fails, the result names another."""
        return self._chooser.prepare(selection, context or Context())

    def call(
        self,
        card: Card,
        method: Callable[[Any, Request, Call], Iterator[Output | Notice]],
        request: Request,
        priority: Priority = "main",
        context: Context | None = None,
    ) -> Stream[Output]:
        """Start a protocol's method, such as `TTSEngine.speak`, in the model's worker.

        The engine's notices go to `context`, and cancelling that cancels the call.
        A call at the `live` priority is a live stream. It never queues behind other calls.
        """
        return self._workers.call(card, method, request, priority, context)

    def close(self) -> None:
        self._workers.close()

    # Lists to choose from, best first.

    def candidates(self, job: Job, needs: Needs = NO_NEEDS) -> list[Card]:
        """The models that `auto` tries, including any that have failed their first-load check."""
        return self._chooser.candidates(job, needs)

    def ranked(self, job: Job, needs: Needs = NO_NEEDS) -> list[Card]:
        """The models that suit this machine, downloaded or not."""
        return self._chooser.ranked(job, needs)

    def ready(self, job: Job) -> list[Card]:
        """The downloaded models: those that `auto` may take, then the rest."""
        return self._chooser.ready(job)

    def offers(self) -> dict[Job, Card]:
        """For each job, the best model for this machine, if it is not yet downloaded."""
        return self._inventory.offers()

    # Facts about a model on this machine.

    def info(self, card: Card) -> ModelInfo:
        return self._inventory.info(card)

    def describe(self, card: Card, machine: str | None = None) -> dict[str, Any]:
        return self._inventory.describe(card, machine)

    def stock_voices(self, card: Card) -> list[StockVoice]:
        """The card's voices, except those whose optional file is not downloaded."""
        folder = self.weights.folder(card)
        return [v for v in card.voices if not v.file or (folder and (folder / v.file).is_file())]

    def concurrency(self, card: Card) -> int:
        return self._launcher.concurrency(card)

    def engine_spec(self, card: Card, priority: Priority = "main") -> EngineSpec:
        """What a worker would build the engine from, for running it in this process."""
        return self._launcher.launch(card, priority).spec

    def real_time_factor(self, card: Card) -> float | None:
        """Seconds of work for each second of audio, if the first-load check has measured it."""
        return self._verdicts.rtf(card)

    def is_slow(self, card: Card) -> bool:
        return self._chooser.is_slow(card)

    def has_failed(self, card: Card) -> bool:
        return self._chooser.has_failed(card)

    def first_load_fault(self, card: Card) -> str | None:
        """Why the first-load check failed. Empty if it passed, and None if it has not run."""
        return self._verdicts.known(card, "first-load")

    def gpu_allocation(self) -> tuple[Fit, int]:
        """How the downloaded models share the GPU, and the megabytes that other programs hold."""
        return self._memory.in_use(afresh=True), self._memory.others_mb

    def has_gpu(self) -> bool:
        return self._machine.plan.gpu is not None

    # Further preparation.

    def choose_device(self, card: Card, priority: Priority, context: Context) -> None:
        """Time an untested kind of GPU against the CPU, once. Gives a notice if the CPU wins."""
        if notice := self._checks.choose_device(card, priority, context):
            context.notify(notice)

    def forget_first_load(self, card: Card) -> None:
        """Make the next `prepare` run the first-load check again."""
        self._verdicts.forget(card, "first-load")

    def require_dictionary(self, card: Card, language: str, context: Context) -> None:
        """Wait for the pronunciation dictionary, if the model needs one for this language."""
        self._dictionaries.require(card, language, context)

    def diagnose(self, card: Card) -> dict[str, Any]:
        """Load the model in a worker of its own and test it, for `doctor --report`."""
        return diagnose(self._launcher, self._checks, card)

    # Workers.

    def start(self, card: Card, priority: Priority = "main") -> None:
        """Start the model's worker, and do not wait for it to load."""
        self._workers.start(card, priority)

    def keep_loaded(self, card: Card, priority: Priority) -> None:
        """Restart the idle timer of the model's worker, if it has one."""
        self._workers.running(card, priority)

    def load(self, card: Card) -> BackgroundJob[None]:
        return self._preloader.load(card)

    def load_error(self, card: Card) -> StudioError | None:
        return self._preloader.error(card)

    def unload(self, card: Card, priority: Priority | None = None) -> None:
        """End the model's workers, or only that of one priority class."""
        if priority is None:
            self._preloader.unload(card)
        else:
            self._workers.unload(card.id, priority)

    def workers(self, model: str | None = None) -> list[WorkerStatus]:
        return self._workers.status(model)

    def live_streams(self, card: Card) -> int:
        return self._workers.live_streams(card)

    def log_tail(self, model: str) -> str:
        return self._workers.log_tail(model)

    def remove(self, card: Card) -> None:
        self._remove(card, self._workers)

    def attach(self, card: Card, urls: Sequence[str], key: str = "") -> list[Notice]:
        """Send the model's requests to vLLM servers that run elsewhere. Returns notices."""
        return attach.attach(self._settings, self._workers, card, urls, key)

    def detach(self, card: Card) -> None:
        attach.detach(self._settings, self._workers, card)
