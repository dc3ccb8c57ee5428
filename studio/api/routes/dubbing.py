"""Voice-overs: a video in and a video out, and the page's download of a project's."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment, notice_header
from studio.api.listening import upload_name
from studio.api.streaming import while_connected
from studio.api.temporary_files import TemporaryFileResponse
from studio.audio.video import Video, kind_of
from studio.errors import BadInput, NotFound
from studio.files import discard
from studio.jobs import Job
from studio.tasks.projects.dub.mixing import Mix, exported
from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
from studio.tasks.speak.options import SpeechOptions

router = APIRouter(tags=["Speaking"])


class DubForm(BaseModel):
    file: UploadFile = Field(description="A video with sound.")
    subtitles: UploadFile | None = Field(None, description="Spoken in place of a transcript.")
    response_format: Literal["mp4", "mkv", "webm"] = "mp4"
    voice: str = Field("", description="One for all. By default, one for each speaker.")
    cast: list[str] = Field([], description="One speaker's voice, as `Speaker 1=af_bella`.")
    to: str = Field("", description="The language to translate into, or the subtitles' own.")
    language: str = Field("", description="The video's own. Detected if left out.")
    speakers: str | None = Field(None, description="`auto`, or how many people speak.")
    original: Literal["duck", "drop"] = Field("duck", description="The video's own sound.")
    subtitle_track: bool = Field(False, description="Add subtitles of what the voice says.")
    model: str = Field("", description="The model that speaks.")
    listener: str = Field("", description="The model that transcribes.")
    track: int | None = Field(None, description="Another audio track, counted from 1.")


@router.post("/v1/video/dubs", summary="Give a video a new voice")
async def dub(
    form: Annotated[DubForm, Form(media_type="multipart/form-data")],
    request: Request,
    studio: TheStudio,
) -> Response:
    if not all("=" in pair for pair in form.cast):
        raise BadInput("Write each `cast` like Speaker 1=af_bella.")
    out, job = studio.scratch.path(f".{form.response_format}"), Job[None]("Dubbing", "")

    def work() -> list[str]:
        with ExitStack() as stack:

            def kept(upload: UploadFile) -> tuple[Path, str]:
                stack.callback(discard, path := studio.scratch.copy(upload.file))
                return path, upload_name(upload)

            options = DubOptions(
                subtitles=kept(form.subtitles) if form.subtitles else None,
                speech=SpeechOptions(model=form.model, voice=form.voice),
                cast=dict(pair.split("=", 1) for pair in form.cast),
                mix=Mix(form.original, form.subtitle_track),
                **form.model_dump(include={"to", "language", "speakers", "listener"}),
            )
            return dub_file(studio, Video(*kept(form.file), form.track), out, options, job.report)

    headers = notice_header(await while_connected(request, work, job.cancel))
    return TemporaryFileResponse(out, headers=headers, media_type=kind_of(out).media_type)


@router.get("/studio/projects/{project_id}/video", include_in_schema=False)
def exported_video(project_id: str, studio: TheStudio) -> Response:
    if (file := exported(studio, project_id)) is None:
        raise NotFound("That video is no longer here, or the project has changed. Export it again.")
    media_type = kind_of(file.path).media_type
    return FileResponse(file.path, headers=attachment(file.name), media_type=media_type)
