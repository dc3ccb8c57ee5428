"""A persistent queue of files, transcribed into the library one at a time."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from studio.actions import Action
from studio.context import Context, Notice
from studio.errors import BadInput, Cancelled, ModelUnavailable, StudioError
from studio.jobs import Job
from studio.library.waiting import WaitingFile
from studio.models.installed import size_text
from studio.tasks.listen.options import ListenOptions, plan_listening
from studio.tasks.listen.storing import transcribe_and_store
from studio.tasks.listen.transcripts import numbered
from studio.tasks.studio import Studio


@dataclass(frozen=True)
class Queued:
    # Also the id of the resulting transcript.
    id: str
    name: str
    # Its job, while that runs.
    job: Job[None] | None
    failure: Notice | None


def add(studio: Studio, upload: Path, name: str, options: ListenOptions) -> str:
    """Move a temporary file into the queue, and return the id that its transcript will have."""
    return _add(studio, WaitingFile(name=name, options=asdict(options)), upload)


def run_again(studio: Studio, transcript_id: str, options: ListenOptions) -> str:
    """Queue a new transcript of the same recording, so that the first keeps its corrections."""
    stored = studio.library.transcripts.get(transcript_id)
    if stored.recording is None:
        raise BadInput("No recording was kept with that transcript, so it cannot be run again.")
    name = numbered(stored.title)
    return _add(studio, WaitingFile(name=name, options=asdict(options), again=stored.id))


def retry(studio: Studio, file_id: str, options: ListenOptions) -> None:
    file = studio.library.waiting.get(file_id)
    _add(studio, file.model_copy(update={"options": asdict(options)}))


def remove(studio: Studio, *file_ids: str) -> None:
    """Cancel queued files, or dismiss failed ones."""
    for file in studio.library.waiting.all():
        if file.id in file_ids:
            studio.library.waiting.remove(file)
            if job := studio.jobs.latest(_key(file)):
                job.cancel()
    advance(studio)


def listed(studio: Studio) -> list[Queued]:
    def queued(file: WaitingFile) -> Queued:
        job = studio.jobs.latest(_key(file))
        if job and job.state == "running" and not file.failure:
            return Queued(file.id, file.name, job, None)
        # The job has the error's action, and on a full disk the only record of the failure.
        if job and job.error:
            return Queued(file.id, file.name, None, Notice.of_error(job.error))
        return Queued(
            file.id, file.name, None, Notice.from_stored(file.failure) if file.failure else None
        )

    return list(map(queued, studio.library.waiting.all()))


def advance(studio: Studio) -> Job[None] | None:
    """Start the first waiting file, unless it is running. Parallel jobs would only slow it."""
    studio.library.waiting.sweep()
    for file in studio.library.waiting.all():
        if not file.failure:
            title = f"Transcribing {file.name}"
            return studio.jobs.start(title, partial(_work, studio, file), _key(file))
    return None


def _add(studio: Studio, file: WaitingFile, upload: Path | None = None) -> str:
    studio.library.waiting.add(file, upload)
    advance(studio)
    return file.id


def _work(studio: Studio, file: WaitingFile, context: Context) -> None:
    """Transcribe one file. If shutdown stops the job, the file stays queued for the next start."""
    waiting = studio.library.waiting
    try:
        context.report(0.0, "Transcribing")
        _require_model(studio, ListenOptions(**file.options))
        transcribe_and_store(studio, waiting.get(file.id), context)
        waiting.remove(file)
    except Exception as error:
        # A cancelled file is not marked as failed.
        context.check()
        bug = "The studio hit a bug. Its terminal shows the details."
        waiting.fail(file, error.message if isinstance(error, StudioError) else bug)
        advance(studio)
        # `remove` deletes the upload just before it cancels the job, which may fail in between.
        if all(other.id != file.id for other in waiting.all()):
            raise Cancelled("Stopped.") from error
        raise
    context.check()
    advance(studio)


def _require_model(studio: Studio, options: ListenOptions) -> None:
    """Only default models are downloaded unasked. A chosen one may have been removed since."""
    models, plan = studio.models, plan_listening(studio, "transcribe", options, True)
    card, pull = plan.card, models.pulling(plan.card)
    if plan.selection.automatic or card.default or card.served or models.is_usable(card):
        return
    if not (pull and pull.state == "running"):
        raise ModelUnavailable(
            f"{card.name} is not downloaded ({size_text(models.download_mb(card))}). "
            "Download it, or choose another model in the settings, and try again.",
            Action("download", card.id),
        )


def _key(file: WaitingFile) -> str:
    return f"transcribe {file.id} {file.since}"
