"""Extended cloning: learning a voice from up to ten minutes of recordings.

The work is stored as a `Refinement` until it ends, and the engine keeps checkpoints, so it can be
paused and survives a restart. The voice speaks as before meanwhile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from studio.actions import Action
from studio.audio.decode import probe_seconds
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Enroller
from studio.errors import BadInput, Busy, Cancelled, StudioError, TooLarge
from studio.files import move
from studio.jobs import Job, hold_lock
from studio.library.deleting import delete_files
from studio.library.store import new_id
from studio.library.voice_results import Refinement, Result, Upload
from studio.library.voices import Voice
from studio.models.facade import Models
from studio.paths import COMMAND
from studio.tasks.speak.enrol import await_enrolment, enrol_result, refines
from studio.tasks.studio import Studio
from studio.tasks.voices.clips import MAX_SPEECH_S, ClipCutter, Source, SpeakerUnknown

MAX_RECORDINGS = 200

# The points on the progress bar at which the voice can speak, and at which the clips are cut.
_SPEAKS, _CUT = 0.2, 0.25
# Cutting and transcribing take about this many seconds for each second of speech.
_CUTTING_RTF = 0.15


@dataclass(frozen=True)
class Refined:
    """`in_use` is false if the voice still speaks as before, for the sake of projects' takes."""

    result: Result
    in_use: bool


def refining_model(models: Models, context: Context) -> Card:
    """The model that learns from more than the reference, downloaded now if need be."""
    card = next(card for card in models.all("clone") if refines(card))
    return models.prepare(models.select("clone", model=card.id), context).card


def estimate_s(studio: Studio, speech_s: float, context: Context) -> float:
    """How long learning from this much speech will take here. It times a few training steps."""
    models, speech_s = studio.models, min(speech_s, MAX_SPEECH_S)
    card = refining_model(models, context)

    def refuse(fraction: float, message: str) -> None:
        raise Busy("The time cannot be measured while another voice is learning.")

    with hold_lock(studio.library.voices.enrolment_lock(), Context(refuse), ""):
        models.choose_device(card, "background", context)
        with models.call(card, Enroller.enrolment_time, speech_s, "background", context) as times:
            return sum(times) + _CUTTING_RTF * speech_s


def time_text(seconds: float) -> str:
    minutes = round(seconds / 60)
    return f"about {minutes} minutes" if minutes > 1 else "about a minute"


def check_sources(sources: Sequence[Source]) -> None:
    """Refuse a missing or unreadable file before any work is done."""
    if len(sources) > MAX_RECORDINGS:
        raise TooLarge(f"Give at most {MAX_RECORDINGS} recordings at a time, or join them first.")
    for source in sources:
        probe_seconds(source.path, source.name)


def refine(studio: Studio, voice: Voice, sources: Sequence[Source], context: Context) -> Refined:
    """Add recordings, and learn from all that the voice has. Unfinished learning continues."""
    _require_clone(voice)
    check_sources(sources)
    results = studio.library.voices.results
    unfinished = results.refinement(voice.id)
    if sources and unfinished and unfinished.uploads:
        raise BadInput(
            f"'{voice.name}' has recordings that are still being prepared. Wait for that learning "
            "to finish, or discard it, and then add these."
        )
    base = unfinished.result if unfinished else _latest(studio, voice)
    cutter = _cutter(studio, voice, base)
    if sources and cutter.is_full and not unfinished:
        raise _full(voice)
    if sources:
        base = cutter.cut(sources, context.child(0, _CUT))
        results.write_clips(voice.id, cutter.wavs)
    # A new id stops any other process that is learning from the earlier clips.
    if not (unfinished and results.update(voice.id, id=new_id(), result=base)):
        results.begin(voice.id, Refinement(result=base))
    return finish(studio, voice, context)


def finish(studio: Studio, voice: Voice, context: Context) -> Refined:
    """Run the stored refinement while the caller waits. An interruption pauses it."""
    results = studio.library.voices.results
    began = results.update(voice.id, paused=False, failure="", speakers=())
    try:
        return _run(studio, voice, context)
    except BaseException:
        if began and (now := results.refinement(voice.id)) and now.id == began.id:
            results.update(voice.id, paused=True)
        raise


def start(studio: Studio, voice: Voice, sources: Sequence[Source]) -> Job[Refined]:
    """Like `refine`, in the background. The files are moved into the voice's folder."""
    _require_clone(voice)
    check_sources(sources)
    results, base = studio.library.voices.results, _latest(studio, voice)
    if sources and _cutter(studio, voice, base).is_full:
        raise _full(voice)
    uploads = tuple(
        Upload(file=new_id(), name=s.name, speaker=s.speaker, reference_at_s=s.reference_at_s)
        for s in sources
    )
    results.begin(voice.id, Refinement(uploads=uploads, result=base))
    try:
        for source, upload in zip(sources, uploads, strict=True):
            move(source.path, results.upload_path(voice.id, upload.file))
    except BaseException:
        discard(studio, voice)
        raise
    return resume(studio, voice)


def resume(studio: Studio, voice: Voice, speaker: int | None = None) -> Job[Refined]:
    """Continue in the background. `speaker` is whom to learn from in the first upload."""
    results = studio.library.voices.results
    if (job := latest_job(studio, voice)) and job.context.cancelled:
        job.finished.wait()
    refinement = results.update(voice.id, paused=False, failure="", speakers=())
    if refinement is None:
        raise BadInput(f"'{voice.name}' has no unfinished learning.")
    if speaker and refinement.uploads:
        first, *rest = refinement.uploads
        results.update(voice.id, uploads=(first.model_copy(update={"speaker": speaker}), *rest))
    return studio.jobs.start(f"Refining {voice.name}", partial(_run, studio, voice), _key(voice))


def resume_interrupted(studio: Studio) -> list[Job[Refined]]:
    voices = studio.library.voices
    stored = ((voice, voices.results.refinement(voice.id)) for voice in voices.all())
    return [resume(studio, voice) for voice, one in stored if one and not one.paused]


def latest_job(studio: Studio, voice: Voice) -> Job[Refined] | None:
    return studio.jobs.latest(_key(voice))


def pause(studio: Studio, voice: Voice) -> None:
    """Stop the learning, whichever process runs it. Its recordings and checkpoints are kept."""
    studio.library.voices.results.update(voice.id, paused=True)
    if job := latest_job(studio, voice):
        job.cancel()


def discard(studio: Studio, voice: Voice) -> None:
    """Stop the learning, and delete the recordings that were added for it."""
    results = studio.library.voices.results
    results.end(voice.id)
    if job := latest_job(studio, voice):
        job.cancel()
    results.sweep(voice.id)


def _run(studio: Studio, voice: Voice, outer: Context) -> Refined:
    voices = studio.library.voices
    began = voices.results.refinement(voice.id)

    def report(fraction: float, message: str) -> None:
        # Another process may have paused or discarded the work, or deleted the voice.
        now = voices.results.refinement(voice.id)
        if not (began and now) or now.id != began.id or now.paused:
            raise Cancelled(f"The learning of '{voice.name}' was stopped.")
        outer.report(fraction, message)

    context = Context(report, outer.notify, outer)
    try:
        card = refining_model(studio.models, context.child(0, 0))
        # First the result in use, so that the voice can speak during the long wait.
        await_enrolment(studio, voice, card, context.child(0, _SPEAKS))
        with hold_lock(voices.refinement_lock(), context, "Waiting for another voice to finish"):
            context.restart_pace()
            context.report(_SPEAKS, "Reading the recordings")
            result = _cut_uploads(studio, voice, context.child(_SPEAKS, _CUT))
            result = enrol_result(studio.models, voices, voice, card, result, context.child(_CUT))
            context.report(1.0)
            return _store(studio, voice, card, result, outer)
    except Cancelled:
        raise
    except StudioError as error:
        # When the studio closes, its workers end under the job. That is no failure.
        if not outer.cancelled:
            speakers = error.speakers if isinstance(error, SpeakerUnknown) else ()
            voices.results.update(voice.id, paused=True, failure=error.message, speakers=speakers)
        raise
    finally:
        if voices.find(voice.id) is None:
            delete_files(voices.folder(voice))
        elif voices.results.refinement(voice.id) is None:
            voices.results.sweep(voice.id)


def _cut_uploads(studio: Studio, voice: Voice, context: Context) -> Result:
    results = studio.library.voices.results
    if (refinement := results.refinement(voice.id)) is None:
        raise Cancelled("Stopped.")
    if not refinement.uploads:
        return refinement.result
    sources = [
        Source(results.upload_path(voice.id, one.file), one.name, one.speaker, one.reference_at_s)
        for one in refinement.uploads
    ]
    cutter = _cutter(studio, voice, refinement.result)
    result = cutter.cut(sources, context)
    context.report(1.0)
    results.write_clips(voice.id, cutter.wavs)
    results.update(voice.id, uploads=(), result=result)
    results.sweep(voice.id)
    return result


def _store(studio: Studio, voice: Voice, card: Card, result: Result, context: Context) -> Refined:
    voices = studio.library.voices
    with studio.library.store.write():
        voices.results.add(voice.id, result)
        voices.results.end(voice.id)
        projects = voices.projects_using(voice.id, with_takes=True)
        in_use = not projects or voices.get(voice.id).result == result.id
        if in_use:
            voices.results.use(voice.id, result.id)
    if not in_use:
        message = (
            f"'{voice.name}' still speaks as before, so that the takes of “{projects[0]}” stay "
            "valid. If you switch, its lines in this voice are rendered again."
        )
        hint = Action("hint", f"To switch, run `{COMMAND} voices keep NAME extended`.")
        context.notify(Notice("result_not_in_use", message, hint))
    if (usual := studio.models.select("clone").card).id != card.id:
        message = f"Your clones usually speak with {usual.name}. Choose {card.name} to hear this."
        context.notify(Notice("other_model_preferred", message))
    return Refined(result, in_use)


def _latest(studio: Studio, voice: Voice) -> Result:
    """The clips of the newest result, to build on."""
    results = studio.library.voices.results.all(voice.id)
    return Result(clips=results[-1].clips if results else ())


def _cutter(studio: Studio, voice: Voice, base: Result) -> ClipCutter:
    reference = studio.library.voices.reference(voice, "")
    return ClipCutter(studio, reference.audio, voice.language, base)


def _require_clone(voice: Voice) -> None:
    if voice.blend:
        raise BadInput(f"'{voice.name}' is a blend, which has no recording to learn from.")


def _full(voice: Voice) -> BadInput:
    return BadInput(
        f"'{voice.name}' already has ten minutes of speech, which is the limit. "
        "To learn from other recordings, delete its extended result first.",
        Action("hint", f"`{COMMAND} voices discard NAME extended` does that."),
    )


def _key(voice: Voice) -> str:
    return f"refine {voice.id}"
