"""Stored audio and transcripts, for the page to play and download."""

from fastapi import APIRouter, Response
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment
from studio.api.temporary_files import TemporaryFileResponse
from studio.audio.decode import decode_stream, probe_rate
from studio.audio.encode import FORMATS, write_audio
from studio.context import Notice
from studio.errors import BadInput, NotFound, StorageError
from studio.files import safe_name
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.recordings.export_job import edited_transcript
from studio.text.transcript import export

router = APIRouter(prefix="/studio", include_in_schema=False)


@router.get("/takes/{take_id}.{format}")
def take_audio(take_id: str, format: str, studio: TheStudio) -> Response:
    take = studio.library.takes.get(take_id)
    if format not in FORMATS:
        raise BadInput(f"Choose one of these formats: {', '.join(FORMATS)}.")
    headers = attachment(f"{safe_name(take.text, 'take')}.{format}")
    if not take.path.is_file():
        raise NotFound("That take's audio is missing from the library. Speak its text again.")
    rate, media_type = probe_rate(take.path, "That take"), FORMATS[format].media_type
    if format == "flac":
        return FileResponse(take.path, headers=headers, media_type=media_type)
    chunks = decode_stream(take.path, name="that take", tell=_refuse_damage)
    write_audio(path := studio.scratch.path(), chunks, format, rate)
    return TemporaryFileResponse(path, headers=headers, media_type=media_type)


def _refuse_damage(notice: Notice) -> None:
    raise StorageError(f"{notice} Speak its text again.")


@router.get("/recordings/{transcript_id}")
def recording(transcript_id: str, studio: TheStudio) -> Response:
    stored = studio.library.transcripts.get(transcript_id)
    if stored.recording is None or not stored.recording.is_file():
        raise NotFound("No recording was kept with that transcript.")
    name = file_stem(stored.title, "recording") + stored.recording.suffix
    return FileResponse(stored.recording, headers=attachment(name))


@router.get("/recordings/{transcript_id}/picture")
def picture(transcript_id: str, studio: TheStudio) -> Response:
    transcripts = studio.library.transcripts
    original = transcripts.original(transcript_id)
    if not (transcripts.get(transcript_id).notes.get("picture") and original.is_file()):
        raise NotFound("No video was kept with that transcript.")
    # Players detect the real format. This media type stops a browser from rendering it as HTML.
    return FileResponse(original, media_type="video/mp4")


@router.get("/transcripts/{transcript_id}.{format}")
def transcript_file(
    transcript_id: str, format: str, studio: TheStudio, edited: bool = False
) -> Response:
    """With `edited`, it matches the edited recording: without cut words, and on the new clock."""
    transcripts = studio.library.transcripts
    title = transcripts.get(transcript_id).title
    text = edited_transcript(studio, transcript_id) if edited else transcripts.load(transcript_id)
    content = export.content(text, format, title)
    headers = attachment(f"{file_stem(title, 'transcript')}{'-edited' if edited else ''}.{format}")
    return Response(content, headers=headers, media_type=export.MEDIA_TYPES[format])
