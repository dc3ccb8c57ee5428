"""Routes for the pronunciation dictionary, and for showing a text's phonemes."""

from typing import Any, Literal

from fastapi import APIRouter, Response, UploadFile
from pydantic import BaseModel, Field

from studio.api.common import TheStudio, attachment, notice_fields
from studio.api.compat.model_names import own_model
from studio.api.speech_request import SpeechRequest
from studio.request_context import TheContext
from studio.tasks.speak.phonemes import text_phonemes
from studio.text.pronounce.dictionary_file import MAX_BYTES, write_entries

router = APIRouter(tags=["Pronunciation"])


class Pronunciation(BaseModel):
    written: str = Field(description="A word or a phrase.")
    spoken: str = Field(description="A respelling, or IPA phonemes between slashes.")
    match_case: bool | None = Field(
        None, description="By default, only for a name that is also a common word, such as Will."
    )


@router.post("/v1/audio/phonemes", summary="Show a text's phonemes")
def phonemes(body: SpeechRequest, studio: TheStudio, context: TheContext) -> dict[str, Any]:
    """Takes the same body as a speech request, but generates no audio."""
    options = body.speech_options(own_model(studio.models, body.model, "speak"))
    lines = text_phonemes(studio, options, body.input, context)
    return {"phonemes": " ".join(lines), "sentences": lines, **notice_fields(context.notices)}


@router.get("/v1/audio/dictionary", summary="List or export pronunciations")
def entries(studio: TheStudio, format: Literal["json", "csv"] = "json") -> Any:
    found = studio.library.dictionary.entries()
    if format == "json":
        return {"entries": [entry.to_dict() for entry in found]}
    headers = attachment("dictionary.csv")
    return Response(write_entries(found), headers=headers, media_type="text/csv")


@router.post("/v1/audio/dictionary", summary="Add a pronunciation")
def add(body: Pronunciation, studio: TheStudio) -> dict[str, Any]:
    """Replaces any entry for the same word."""
    return studio.library.dictionary.put(body.written, body.spoken, body.match_case).to_dict()


@router.delete("/v1/audio/dictionary", summary="Delete a pronunciation")
def delete(written: str, studio: TheStudio) -> dict[str, bool]:
    studio.library.dictionary.delete(written)
    return {"deleted": True}


@router.post("/v1/audio/dictionary/import", summary="Import pronunciations")
def import_entries(file: UploadFile, studio: TheStudio) -> dict[str, Any]:
    """Takes a CSV or TSV file in UTF-8. If any line is wrong, nothing is imported."""
    data, name = file.file.read(MAX_BYTES + 1), (file.filename or "The file")[:100]
    done = studio.library.dictionary.import_data(data, name)
    replaced = [entry.to_dict() for entry in done.replaced]
    return {"imported": done.count, "replaced": replaced, "message": done.describe()}
