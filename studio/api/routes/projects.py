"""A project's takes, exports and subtitles, for the page to play and download."""

from fastapi import APIRouter, Response
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment
from studio.api.temporary_files import TemporaryFileResponse
from studio.audio.encode import FORMATS
from studio.audio.video import kind_of
from studio.errors import BadInput, NotFound
from studio.files import safe_name
from studio.tasks.projects.export_job import current_download
from studio.tasks.projects.exporting import export, media_type
from studio.text.transcript.subtitles import MEDIA_TYPES

router = APIRouter(prefix="/studio/projects", include_in_schema=False)


@router.get("/takes/{take_id}")
def take_audio(take_id: str, studio: TheStudio) -> Response:
    takes = studio.library.projects.takes
    if not (path := takes.path(takes.get(take_id))).is_file():
        raise NotFound("That take's file is missing. Redo the sentence.")
    return FileResponse(path, media_type=FORMATS["flac"].media_type)


@router.get("/{project_id}/export")
def exported_audio(project_id: str, studio: TheStudio) -> Response:
    file = current_download(studio, project_id, "audio")
    return FileResponse(file.path, headers=attachment(file.name), media_type=media_type(file.path))


@router.get("/{project_id}/video")
def exported_video(project_id: str, studio: TheStudio) -> Response:
    file = current_download(studio, project_id, "video")
    kind = kind_of(file.path)
    return FileResponse(file.path, headers=attachment(file.name), media_type=kind.media_type)


@router.get("/{project_id}/cover")
def cover(project_id: str, studio: TheStudio) -> Response:
    if not (jpeg := studio.library.projects.cover(project_id)):
        raise NotFound("That project has no cover.")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/{project_id}/subtitles.{format}")
def subtitles(project_id: str, format: str, studio: TheStudio) -> Response:
    if format not in MEDIA_TYPES:
        raise BadInput(f"Choose one of these formats: {', '.join(MEDIA_TYPES)}.")
    name = f"{safe_name(studio.library.projects.get(project_id).title, 'project')}.{format}"
    export(studio, project_id, None, subtitles_out=(path := studio.scratch.path(f".{format}")))
    return TemporaryFileResponse(path, headers=attachment(name), media_type=MEDIA_TYPES[format])
