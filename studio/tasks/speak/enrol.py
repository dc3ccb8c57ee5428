"""Enrolment: deriving from a voice's recordings what a model needs in order to clone it."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from rapidfuzz import fuzz

from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Enrolled, Enroller, EnrolRequest, Progress, TrainingClip
from studio.files import discard, private_folder, write_text
from studio.jobs import Job, Jobs, hold_lock
from studio.library.voice_results import Result
from studio.library.voices import Voice, Voices
from studio.models.facade import Models
from studio.tasks.studio import Studio

LEARNING = "Learning the voice"
_READY = "ready"
_WAITING = "Waiting for another voice to finish"
# The clips hold the reference's speech if its transcript is found in theirs this well, out of 100.
_SAME_WORDS = 90


def refines(card: Card) -> bool:
    """Whether the model learns from more than the reference."""
    return bool(card.options.get("refines"))


def result_for(voice: Voice, card: Card) -> str:
    """The id of the extended result that this model speaks with. Empty if it uses none."""
    return voice.result if refines(card) else ""


def is_enrolled(voices: Voices, voice: Voice, card: Card) -> bool:
    if voice.blend or not card.enrols:
        return True
    return (voices.cache_dir(voice, card.id, result_for(voice, card)) / _READY).exists()


def in_background(jobs: Jobs, voice: Voice, work: Callable[[Context], None]) -> Job[None]:
    """Start a job for this voice, or return the one that is running. See `latest_work`."""
    return jobs.start(LEARNING, work, f"voice {voice.id}")


def latest_work(jobs: Jobs, voice: Voice) -> Job[None] | None:
    return jobs.latest(f"voice {voice.id}")


def await_enrolment(studio: Studio, voice: Voice, card: Card, context: Context) -> None:
    """Like `enrol`, but others can see its progress, and it goes on if the caller leaves."""
    work = partial(enrol, studio.models, studio.library.voices, voice, card)
    while not is_enrolled(studio.library.voices, voice, card):
        in_background(studio.jobs, voice, work).wait(context)


def enrol(models: Models, voices: Voices, voice: Voice, card: Card, context: Context) -> None:
    """Return once `card` can speak with the result that `voice` uses."""
    if is_enrolled(voices, voice, card):
        return
    # One enrolment runs at a time across processes, as each takes every core.
    with hold_lock(voices.enrolment_lock(), context, _WAITING):
        voices.get(voice.id)
        if is_enrolled(voices, voice, card):
            return
        if result := result_for(voice, card):
            request = _extended(voices, voice, card, voices.results.get(voice.id, result))
        else:
            request = EnrolRequest(voices.reference(voice, card.id))
        _run(models, card, request, context)


def enrol_result(
    models: Models, voices: Voices, voice: Voice, card: Card, result: Result, context: Context
) -> Result:
    """Learn an extended result, even if it is learnt already. Returns it with how much was used."""
    request = _extended(voices, voice, card, result)
    with hold_lock(voices.enrolment_lock(), context, _WAITING):
        enrolled = _run(models, card, request, context)
    for preview in request.reference.cache_dir.glob("preview*.wav"):
        discard(preview)
    notices = [
        Notice("clips_left_out", f"Left out of the learning: {count} of the clips, since {why}.")
        for why, count in Counter(enrolled.dropped.values()).items()
    ]
    context.notify(*notices)
    notes = (*result.notes, *(notice.message for notice in notices))
    return result.model_copy(update={"seconds": enrolled.seconds, "notes": notes})


def _extended(voices: Voices, voice: Voice, card: Card, result: Result) -> EnrolRequest:
    paths = (voices.results.clip_path(voice.id, clip).absolute() for clip in result.clips)
    texts = [clip.transcript for clip in result.clips]
    clips = list(map(TrainingClip, paths, texts))
    said, heard = voice.transcript.casefold(), " ".join(texts).casefold()
    if len(heard) < len(said) or fuzz.partial_ratio(said, heard) < _SAME_WORDS:
        clips.insert(0, TrainingClip(voices.reference_path(voice).absolute(), voice.transcript))
    return EnrolRequest(voices.reference(voice, card.id, result.id), tuple(clips))


def _run(models: Models, card: Card, request: EnrolRequest, context: Context) -> Enrolled:
    reference = request.reference
    models.require_dictionary(card, reference.language, context)
    models.choose_device(card, "background", context)
    private_folder(reference.cache_dir)
    enrolled = Enrolled((), reference.audio.seconds)
    with models.call(card, Enroller.enrol, request, "background", context) as stream:
        for output in stream:
            if isinstance(output, Progress):
                if output.message != context.message:
                    context.restart_pace()
                context.report(output.fraction, output.message)
            else:
                enrolled = output
    write_text(reference.cache_dir / _READY, "")
    return enrolled
