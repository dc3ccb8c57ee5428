"""Enrolment: deriving from a voice's reference what a model needs in order to clone it."""

from collections.abc import Callable
from functools import partial

from studio.catalog.cards import Card
from studio.context import Context
from studio.engines.base import Enroller, EnrolRequest, Progress
from studio.files import private_folder, write_text
from studio.jobs import Job, Jobs, hold_lock
from studio.library.voices import Voice, Voices
from studio.models.facade import Models
from studio.tasks.studio import Studio

LEARNING = "Learning the voice"
_READY = "ready"


def is_enrolled(voices: Voices, voice: Voice, card: Card) -> bool:
    if voice.blend or not card.enrols:
        return True
    return (voices.cache_dir(voice, card.id) / _READY).exists()


def in_background(
    jobs: Jobs, voice: Voice, title: str, work: Callable[[Context], None]
) -> Job[None]:
    """Start a job for this voice, or return the one that is running. See `latest_work`."""
    return jobs.start(title, work, f"voice {voice.id}")


def latest_work(jobs: Jobs, voice: Voice) -> Job[None] | None:
    return jobs.latest(f"voice {voice.id}")


def await_enrolment(studio: Studio, voice: Voice, card: Card, context: Context) -> None:
    """Like `enrol`, but others can see its progress, and it goes on if the caller leaves."""
    work = partial(enrol, studio.models, studio.library.voices, voice, card)
    while not is_enrolled(studio.library.voices, voice, card):
        in_background(studio.jobs, voice, LEARNING, work).wait(context)


def enrol(
    models: Models,
    voices: Voices,
    voice: Voice,
    card: Card,
    context: Context,
    *,
    refine: bool = False,
) -> None:
    """Return once `card` can speak with `voice`.

    While a voice is being refined it stays usable as it was.
    """
    if not refine and is_enrolled(voices, voice, card):
        return
    reference = voices.reference(voice, card.id)
    models.require_dictionary(card, reference.language, context)
    # One enrolment runs at a time across processes, as each takes every core.
    with hold_lock(voices.enrolment_lock(), context, "Waiting for another voice to finish"):
        voices.get(voice.id)
        if not refine and is_enrolled(voices, voice, card):
            return
        models.choose_device(card, "background", context)
        private_folder(reference.cache_dir)
        request = EnrolRequest(reference)
        with models.call(card, Enroller.enrol, request, "background", context) as stream:
            for output in stream:
                if isinstance(output, Progress):
                    context.report(output.fraction, output.message)
        write_text(reference.cache_dir / _READY, "")
