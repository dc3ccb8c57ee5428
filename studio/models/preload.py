"""Loading a model before any request needs it, so that a failure has no caller to go to."""

from studio.catalog.cards import Card
from studio.jobs import Job
from studio.models.launcher import Launcher
from studio.tasks.studio import Studio


def load(studio: Studio, card: Card) -> Job[None]:
    """The worker exists by the time this returns; the job ends once it is warm."""
    worker = studio.workers.start(card)

    def wait(job: Job[None]) -> None:
        while not worker.loaded.wait(0.2):
            job.report(0.0)
            if worker.ended and not job.cancelled.is_set():
                raise Launcher(studio).diagnose(card, worker.ended)
        job.report(1.0)

    return studio.jobs.start(f"Loading {card.name}", wait, _key(card))


def unload(studio: Studio, card: Card) -> None:
    if job := studio.jobs.latest(_key(card)):
        job.cancel()
    studio.workers.unload(card.id)


def is_loading(studio: Studio, card: Card) -> bool:
    job = studio.jobs.latest(_key(card))
    return job is not None and job.state == "running"


def load_error(studio: Studio, card: Card) -> str:
    """Why the last `load` failed, until the model is loaded or unloaded again."""
    job = studio.jobs.latest(_key(card))
    return str(job.error) if job and job.error and not job.cancelled.is_set() else ""


def _key(card: Card) -> str:
    return f"load {card.id}"
