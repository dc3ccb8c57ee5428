"""Enrolment: deriving from a voice's reference what a model needs in order to clone it."""

from collections.abc import Callable

from studio.catalog.cards import Card
from studio.context import Notice
from studio.engines.base import Enroller, EnrolRequest, Progress
from studio.files import private_folder, write_text
from studio.jobs import Job, OnProgress, ignore_progress, in_turn
from studio.library.voices import Voice
from studio.tasks.studio import Studio

LEARNING = "Learning the voice"
_READY = "ready"


def is_enrolled(studio: Studio, voice: Voice, card: Card) -> bool:
    if voice.blend or not card.enrols:
        return True
    return (studio.library.voices.cache_dir(voice, card.id) / _READY).exists()


def in_background(
    studio: Studio, voice: Voice, title: str, work: Callable[[OnProgress], list[str]]
) -> Job[list[str]]:
    """Start a job for this voice, or return the one that is running. See `latest_work`."""
    return studio.jobs.start(title, lambda job: work(job.report), f"voice {voice.id}")


def latest_work(studio: Studio, voice: Voice) -> Job[list[str]] | None:
    return studio.jobs.latest(f"voice {voice.id}")


def await_enrolment(studio: Studio, voice: Voice, card: Card) -> list[str]:
    """Like `enrol`, but others can see its progress, and it goes on if the caller leaves."""
    notices = []
    while not is_enrolled(studio, voice, card):
        job = in_background(studio, voice, LEARNING, lambda on: enrol(studio, voice, card, on))
        notices += job.wait(studio.models.on_wait)
    return notices


def enrol(
    studio: Studio,
    voice: Voice,
    card: Card,
    on_progress: OnProgress = ignore_progress,
    *,
    refine: bool = False,
) -> list[str]:
    """Return any notices once `card` can speak with `voice`. To cancel, raise from `on_progress`.

    While a voice is being refined it stays usable as it was.
    """
    if not refine and is_enrolled(studio, voice, card):
        return []
    reference = studio.library.voices.reference(voice, card.id)
    studio.models.require_dictionary(card, reference.language)
    # One enrolment runs at a time across processes, as each takes every core.
    lock = private_folder(studio.library.store.root / "voices") / ".enrolling"
    with in_turn(lock, on_progress, "Waiting for another voice to finish"):
        studio.library.voices.get(voice.id)
        if not refine and is_enrolled(studio, voice, card):
            return []
        notices = [studio.models.choose_device(card, "background")]
        private_folder(reference.cache_dir)
        request = EnrolRequest(reference)
        with studio.models.call(card, Enroller.enrol, request, "background") as stream:
            for output in stream:
                if isinstance(output, Notice):
                    notices.append(output.message)
                elif isinstance(output, Progress):
                    on_progress(output.fraction, output.message)
        write_text(reference.cache_dir / _READY, "")
    return list(filter(None, notices))
