"""Reading a whole document aloud, as `say -f` does."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from studio.api.common import TheStudio, notice_fields, notice_header
from studio.api.compat.model_names import own_model
from studio.api.streaming import while_connected
from studio.api.temporary_files import TemporaryFileResponse
from studio.documents import MAX_FILE_MB
from studio.documents.structure import Part
from studio.request_context import TheContext
from studio.tasks.projects.credits import Extras
from studio.tasks.projects.exporting import LOUDNESS, Encoding, media_type
from studio.tasks.projects.file_project import with_default_proof
from studio.tasks.projects.narration import Book, narrate_file, preview_file
from studio.tasks.speak.options import SpeechOptions
from studio.uploads import accepts_uploads, saved

router = APIRouter(tags=["Speech"])


class DocumentForm(BaseModel):
    file: UploadFile = Field(description="Text, Markdown, EPUB, DOCX, PDF, a web page, SRT or VTT.")
    response_format: Literal["mp3", "m4b", "opus", "flac", "wav", "zip", "json"] = Field(
        "mp3", description="`zip` has a file for each chapter. `json` only shows what will be said."
    )
    include: list[Part] = Field([], description="Parts to read that are left out by default.")
    model: str = Field("", description="A model id, `auto`, or one of OpenAI's names.")
    voice: str = Field("", description="The narrator's voice.")
    preset: str = Field("", description="Fills in the fields that are left out.")
    language: str = Field("", description="A code such as `de`. The document's own if left out.")
    speed: float | None = Field(None, description="From 0.25 to 4.")
    proof: bool | None = Field(None, description="Verify each sentence by ASR, and redo failures.")
    title: str = Field("", description="Overrides the document's own.")
    author: str = Field("", description="Overrides the document's own.")
    narrator: str = Field("", description="For the tags. By default, the voice's name.")
    chapters: str = Field("", description="Only these, such as `2` or `1-3,5`.")
    dialogue: bool = Field(False, description="Give each quotation to its character.")
    credits: bool = Field(False, description="Add opening and closing credits to a `zip`.")
    sample: bool = Field(False, description="Add a retail sample to a `zip`.")
    loudness: float = Field(LOUDNESS, description="In LUFS.")
    sample_rate: int | None = Field(None, description="In hertz.")
    bit_rate: int | None = Field(None, description="In kbps.")


@router.post("/v1/audio/documents", summary="Read a document aloud")
@accepts_uploads(MAX_FILE_MB)
async def narrate(
    form: Annotated[DocumentForm, Form(media_type="multipart/form-data")],
    request: Request,
    studio: TheStudio,
    context: TheContext,
) -> Response:
    """Responds once the whole file is made. Nothing is stored."""
    model = await run_in_threadpool(own_model, studio.models, form.model, "speak", context)
    given = form.model_dump(include={"voice", "preset", "language", "speed", "proof"})
    options = SpeechOptions(model=model or "", **given)
    named = form.model_dump(
        include={"include", "title", "author", "narrator", "chapters", "dialogue"}
    )

    def work() -> Response:
        with saved(studio, form.file) as (path, name):
            book = Book(name=name, **named)
            if form.response_format == "json":
                preview = preview_file(studio, path, options, book=book, context=context)
                return JSONResponse(preview.to_dict() | notice_fields(context.notices))
            out = studio.scratch.path(f".{form.response_format}")
            narrate_file(
                studio,
                path,
                with_default_proof(studio, options),
                out,
                loudness=form.loudness,
                encoding=Encoding(form.sample_rate, form.bit_rate),
                extras=Extras(sample=form.sample, credits=form.credits),
                book=book,
                keep=False,
                context=context,
            )
        headers = notice_header(context.notices)
        return TemporaryFileResponse(out, media_type=media_type(out), headers=headers)

    return await while_connected(request, work, context)
