"""Loading a model ahead of any request. No caller waits, so a failure is kept for later."""

from studio.catalog.cards import Card
from studio.context import Context
from studio.errors import StudioError
from studio.jobs import Job, Jobs
from studio.models.checks import Checks
from studio.models.launcher import Launcher
from studio.workers.pool import Workers


class Preloader:
    def __init__(self, launcher: Launcher, workers: Workers, checks: Checks, jobs: Jobs) -> None:
        self._launcher, self._workers, self._checks, self._jobs = launcher, workers, checks, jobs

    def load(self, card: Card) -> Job[None]:
        """The job ends once the worker is warm."""

        def work(context: Context) -> None:
            self._checks.choose_device(card, "main", context)
            context.check()
            worker = self._workers.start(card)
            while not worker.loaded.wait(0.2):
                if context.cancelled:
                    self._workers.unload(card.id)
                context.report(0.0, worker.loading_message)
                if worker.ended:
                    self._workers.handle_oom(worker, worker.ended)
                    raise self._launcher.diagnose(card, worker.ended)

        return self._jobs.start(f"Loading {card.name}", work, _key(card))

    def unload(self, card: Card) -> None:
        if job := self._jobs.latest(_key(card)):
            job.cancel()
        self._workers.unload(card.id)

    def is_loading(self, card: Card) -> bool:
        job = self._jobs.latest(_key(card))
        return job is not None and job.state == "running" and not job.context.cancelled

    def error(self, card: Card) -> StudioError | None:
        """Why the last `load` failed, until the model is loaded or unloaded again."""
        job = self._jobs.latest(_key(card))
        return job.error if job and not job.context.cancelled else None


def _key(card: Card) -> str:
    return f"load {card.id}"
