"""Voice-overs: a video in, and the same video with a new voice out."""

from contextlib import ExitStack
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field

from studio.api.common import TheStudio, notice_header
from studio.api.compat.model_names import own_model
from studio.api.streaming import while_connected
from studio.api.temporary_files import TemporaryFileResponse
from studio.audio.video import Video, kind_of
from studio.errors import BadInput
from studio.request_context import TheContext
from studio.tasks.projects.dub.mixing import Mix
from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
from studio.tasks.speak.options import SpeechOptions
from studio.uploads import accepts_uploads, saved

router = APIRouter(tags=["Speech"])


class DubForm(BaseModel):
    file: UploadFile = Field(description="A video with sound.")
    subtitles: UploadFile | None = Field(
        None, description="SRT or VTT to speak. Without it, the video is transcribed."
    )
    response_format: Literal["mp4", "mkv", "webm"] = "mp4"
    voice: str = Field("", description="One voice for everyone. By default, one each.")
    cast: list[str] = Field([], description="One speaker's voice, as `Speaker 1=af_bella`.")
    to: str = Field("", description="The language to translate into, or the subtitles' own.")
    language: str = Field("", description="The language spoken. Detected if left out.")
    speakers: str | None = Field(None, description="`auto`, or how many people speak.")
    original: Literal["duck", "drop"] = Field(
        "duck", description="Lower the original sound, or remove it."
    )
    subtitle_track: bool = Field(False, description="Add subtitles of what the voice says.")
    model: str = Field("", description="The TTS model's id, or an OpenAI model name.")
    listener: str = Field("", description="The ASR model's id, or an OpenAI model name.")
    track: int | None = Field(None, description="Another audio track, counted from 1.")


@router.post("/v1/video/dubs", summary="Give a video a new voice")
@accepts_uploads()
async def dub(
    form: Annotated[DubForm, Form(media_type="multipart/form-data")],
    request: Request,
    studio: TheStudio,
    context: TheContext,
) -> Response:
    if not all("=" in pair for pair in form.cast):
        raise BadInput("Write each `cast` as NAME=VOICE, such as Speaker 1=af_bella.")
    out = studio.scratch.path(f".{form.response_format}")

    def work() -> None:
        model = own_model(studio.models, form.model, "speak", context)
        listener = own_model(studio.models, form.listener, "transcribe", context)
        with ExitStack() as stack:
            source = Video(*stack.enter_context(saved(studio, form.file)), form.track)
            cues = stack.enter_context(saved(studio, form.subtitles)) if form.subtitles else None
            options = DubOptions(
                subtitles=cues,
                listener=listener or "",
                speech=SpeechOptions(model=model or "", voice=form.voice),
                cast=dict(pair.split("=", 1) for pair in form.cast),
                mix=Mix(form.original, form.subtitle_track),
                **form.model_dump(include={"to", "language", "speakers"}),
            )
            dub_file(studio, source, out, options, context)

    await while_connected(request, work, context)
    headers = notice_header(context.notices)
    return TemporaryFileResponse(out, headers=headers, media_type=kind_of(out).media_type)
