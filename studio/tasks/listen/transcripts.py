"""Files transcribed into the library, one after another, and corrections to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.encode import write_audio
from studio.engines.listening import RATE
from studio.errors import Busy, NotFound, StorageError, TooLarge
from studio.files import discard
from studio.jobs import Job
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import Transcription
from studio.tasks.studio import Studio
from studio.text.segments import corrected
from studio.text.transcript import Segment

MAX_LINE_CHARS = 2000
_KEY = "transcribe "


@dataclass(frozen=True)
class Stored:
    transcript_id: str
    notices: list[str] = field(default_factory=list)


def jobs(studio: Studio) -> list[Job[Stored]]:
    """Oldest first. Each has its file's name as its title."""
    return [job for job in studio.jobs.all() if job.key.startswith(_KEY)]


def start(studio: Studio, upload: Path, name: str, options: ListenOptions) -> Job[Stored]:
    """Queue a temporary file, which is deleted when its job ends."""
    # One file at a time finishes the first sooner, and leaves the worker free for other callers.
    earlier = [job for job in jobs(studio) if not job.finished.is_set()]
    if len(earlier) >= studio.settings.max_queue:
        discard(upload)
        raise Busy(f"{len(earlier)} files are already waiting. Add more when some are done.")

    def work(job: Job[Stored]) -> Stored:
        try:
            for before in earlier:
                while not before.finished.wait(0.1):
                    job.report(0.0, "Waiting")
            job.report(0.0, "Listening")
            return _transcribe(studio, upload, name, options, job)
        finally:
            discard(upload)

    return studio.jobs.start(name, work, _KEY + upload.name)


def _transcribe(
    studio: Studio, upload: Path, name: str, options: ListenOptions, job: Job[Stored]
) -> Stored:
    work = Transcription(studio, upload, options, words=True, name=name)
    job.on_cancel(work.cancel)
    transcript = work.collect(job.report)

    def chunks() -> Iterator[Audio]:
        for chunk in decode_stream(upload, RATE, name=name):
            job.report(1.0, "Storing")
            yield chunk

    transcripts = studio.library.transcripts
    transcript_id = transcripts.add(name, transcript, work.setup.settings)
    # Every browser can seek in FLAC, whatever the upload was.
    with studio.scratch.file(".flac") as sound:
        try:
            write_audio(sound, chunks(), "flac", RATE, tags={})
            transcripts.keep_recording(transcript_id, sound)
        except StorageError as error:
            work.notices.append(f"The text was stored without its sound. {error}")
    return Stored(transcript_id, work.notices)


def correct(studio: Studio, transcript_id: str, line: int, text: str) -> Segment:
    """Replace the text of one line, counted from 0. An emptied line keeps its place."""
    if len(text) > MAX_LINE_CHARS:
        raise TooLarge(f"A line may hold {MAX_LINE_CHARS} characters. Shorten it.")
    transcripts = studio.library.transcripts
    with studio.library.store.write():
        segments = transcripts.load(transcript_id).segments
        if not 0 <= line < len(segments):
            raise NotFound("That line is no longer in the transcript. Reload the page.")
        segment = corrected(segments[line], text.encode(errors="ignore").decode())
        transcripts.replace(transcript_id, line, segment)
    return segment
