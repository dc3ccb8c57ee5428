"""An edited recording, for the page to preview and download."""

from fastapi import APIRouter, Response
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment
from studio.api.temporary_files import TemporaryFileResponse
from studio.tasks.recordings import cleanups
from studio.tasks.recordings.export_job import current_download
from studio.tasks.recordings.exporting import media_type

router = APIRouter(prefix="/studio/recordings", include_in_schema=False)


@router.get("/{transcript_id}/export")
def edited_recording(transcript_id: str, studio: TheStudio) -> Response:
    file = current_download(studio, transcript_id)
    return FileResponse(file.path, headers=attachment(file.name), media_type=media_type(file.path))


@router.get("/{transcript_id}/preview")
def preview(
    transcript_id: str, job: str, at_s: float, applied: bool, studio: TheStudio
) -> Response:
    """A few seconds with or without the clean-up that `job` proposed."""
    proposal, path = cleanups.proposal_of(studio, transcript_id, job), studio.scratch.path(".wav")
    cleanups.preview(studio, transcript_id, proposal, at_s, applied, path)
    return TemporaryFileResponse(path, media_type="audio/wav")
