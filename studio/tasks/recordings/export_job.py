"""Exporting a stored transcript's edited sound in the background, for the page to download.

The file lasts until the transcript's next export, `discard_export` or the studio's exit.
"""

from dataclasses import asdict

from studio.context import Context
from studio.errors import Busy, NotFound
from studio.files import discard, safe_name
from studio.jobs import Job
from studio.library.sound_edits import Edits
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.projects.casting import digest
from studio.tasks.projects.export_job import Download, Exported
from studio.tasks.projects.exporting import DEFAULT_ENCODING, LOUDNESS, Encoding
from studio.tasks.recordings import exporting, rendering, stored
from studio.tasks.recordings.recording import Recording
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript


def start_export(
    studio: Studio,
    transcript_id: str,
    format: str,
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
) -> Job[Download]:
    """`format` is a suffix, such as `mp3` or `mp4`. A transcript has one export at a time."""
    if (job := latest(studio, transcript_id)) and job.state == "running":
        raise Busy(f"{job.title} is under way. Wait for that, or stop it.")
    recording = stored.open_recording(studio, transcript_id)
    edits = studio.library.sound_edits.get(transcript_id)
    suffix = "".join(f".{safe_name(part)}" for part in format.split("."))
    name = f"{file_stem(recording.track.name, 'recording')}-edited{suffix}"
    path = studio.scratch.path(suffix)
    exporting.check_targets(recording.track, path.with_name(name), (), loudness, encoding)
    _discard_file(latest(studio, transcript_id))

    def work(context: Context) -> Download:
        context.notify(*stored.notices(recording))
        seconds = exporting.export(
            recording, edits, path, loudness=loudness, encoding=encoding, context=context
        )
        return Download(path, name, Exported(seconds), _version(recording, edits))

    return studio.jobs.start(f"Exporting {name}", work, _key(transcript_id))


def latest(studio: Studio, transcript_id: str) -> Job[Download] | None:
    return studio.jobs.latest(_key(transcript_id))


def current_download(studio: Studio, transcript_id: str) -> Download:
    """The latest export, unless the sound has been edited since."""
    job = latest(studio, transcript_id)
    if job is None or job.state != "done" or not (download := job.wait()).path.is_file():
        raise NotFound("That export is no longer available. Export the recording again.")
    if not is_current(studio, transcript_id, download):
        raise NotFound("The recording has been edited since that export. Export it again.")
    return download


def is_current(studio: Studio, transcript_id: str, download: Download) -> bool:
    recording = stored.open_recording(studio, transcript_id)
    return download.version == _version(recording, studio.library.sound_edits.get(transcript_id))


def edited_transcript(studio: Studio, transcript_id: str) -> Transcript:
    """The transcript of the export, for `text.transcript.export.content`."""
    recording = stored.open_recording(studio, transcript_id)
    return recording.edited_transcript(studio.library.sound_edits.get(transcript_id))


def discard_export(studio: Studio, transcript_id: str) -> None:
    """Cancel the export, or delete its file. Call this when the transcript is deleted."""
    if job := latest(studio, transcript_id):
        job.cancel()
        _discard_file(job)


def _discard_file(job: Job[Download] | None) -> None:
    if job and job.state == "done":
        discard(job.wait().path, wait=False)


def _key(transcript_id: str) -> str:
    return f"export recording {transcript_id}"


def _version(recording: Recording, edits: Edits) -> str:
    return digest(asdict(edits), rendering.passages(recording, edits) if edits.level else None)
