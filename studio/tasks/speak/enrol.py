"""Deriving from a voice's reference what a cloning model needs in order to speak with it."""

import time
from contextlib import AbstractContextManager

from filelock import FileLock, Timeout

from studio.catalog.cards import Card
from studio.engines.base import EnrolRequest
from studio.files import private_folder, write_text
from studio.jobs import OnProgress, ignore_progress
from studio.library.voices import Voice
from studio.tasks.studio import Studio

_READY = "ready"
_WAIT_S = 0.3


def is_enrolled(studio: Studio, voice: Voice, card: Card) -> bool:
    if voice.blend or not card.enrols:
        return True
    return (studio.library.voices.cache_dir(voice, card.id) / _READY).exists()


def ensure_enrolled(
    studio: Studio, voice: Voice, card: Card, on_progress: OnProgress = ignore_progress
) -> None:
    """Return once `card` can speak with `voice`. To cancel, raise from `on_progress`."""
    if not is_enrolled(studio, voice, card):
        enrol(studio, voice, card, on_progress)


def enrol(
    studio: Studio,
    voice: Voice,
    card: Card,
    on_progress: OnProgress = ignore_progress,
    *,
    refine: bool = False,
) -> None:
    """While a voice is being refined it stays usable as it was."""
    reference = studio.library.voices.reference(voice, card.id)
    lock = FileLock(private_folder(studio.library.store.root / "voices") / ".enrolling")
    with _when_free(lock, on_progress):
        studio.library.voices.get(voice.id)
        if not refine and is_enrolled(studio, voice, card):
            return
        private_folder(reference.cache_dir)
        request = EnrolRequest(reference, refine)
        with studio.workers.call(card, "enrol", request, lane="background") as stream:
            for progress in stream:
                on_progress(progress.fraction, progress.message)
        write_text(reference.cache_dir / _READY, "")


def _when_free(lock: FileLock, on_progress: OnProgress) -> AbstractContextManager[object]:
    """One enrolment runs at a time across processes, as each takes every core."""
    while True:
        try:
            return lock.acquire(timeout=0)
        except Timeout:
            on_progress(0.0, "Waiting for another voice to finish")
            time.sleep(_WAIT_S)
