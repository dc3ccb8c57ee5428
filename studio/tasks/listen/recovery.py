"""Recovering the live transcripts and recordings that a crash left unfinished."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream, probe_seconds
from studio.audio.encode import write_audio
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE
from studio.errors import BadInput, NotFound
from studio.files import discard
from studio.jobs import Job
from studio.library.scratch import Scratch
from studio.library.transcripts import Notes, Transcripts
from studio.tasks.listen.live_transcript import live_recordings_folder, live_title
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript

_CUT_OFF = Notice(
    "interrupted",
    "The studio stopped while it was listening, so the last words may be wrong or missing.",
)


def is_writing(scratch: Scratch, writer: str) -> bool:
    """Whether the writer's studio still runs.

    A dead one's scratch folder is removed at start-up.
    """
    return bool(writer) and scratch.folder.with_name(writer.partition("-")[0]).is_dir()


def start(studio: Studio) -> Job[None]:
    folder = live_recordings_folder(studio.settings.home)
    work = partial(_recover, studio.library.transcripts, studio.scratch, folder)
    return studio.jobs.start("Finishing live transcripts", work)


def _recover(transcripts: Transcripts, scratch: Scratch, folder: Path, context: Context) -> None:
    unfinished = {
        transcripts.get(transcript_id).notes["writer"]: transcript_id
        for transcript_id in transcripts.noted("writer")
    }
    for writer in {*unfinished, *(path.stem for path in folder.glob("*.flac"))}:
        if is_writing(scratch, writer):
            continue
        with scratch.file(".flac") as sound, suppress(NotFound):
            recording, transcript_id = folder / f"{writer}.flac", unfinished.get(writer)
            if _repair(recording, sound, context):
                if transcript_id is None:
                    title = live_title(datetime.fromtimestamp(recording.stat().st_mtime))
                    notes = Notes(live=True, writer=writer)
                    transcript_id = transcripts.add(title, Transcript(()), {}, notes)
                language = transcripts.get(transcript_id).language
                transcripts.append(transcript_id, [], language, round(probe_seconds(sound), 3))
                transcripts.keep_recording(transcript_id, sound)
            discard(recording)
            if transcript_id:
                transcripts.annotate(transcript_id, Notes(writer="", notices=[_CUT_OFF]))


def _repair(recording: Path, sound: Path, context: Context) -> bool:
    """Re-encode a FLAC file that was never closed: it has no duration, so players cannot seek."""

    def chunks() -> Iterator[Audio]:
        for chunk in decode_stream(recording, RATE):
            context.check()
            yield chunk

    try:
        write_audio(sound, chunks(), "flac", RATE, tags={})
    except BadInput as error:
        # A file that another program has open is retried at the next start.
        if isinstance(error.__cause__, PermissionError):
            raise
        # There is no recording, or it has no complete frame.
        return False
    return True
