"""Routes for the vocabulary: the names and terms that all speech recognition expects."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field

from studio.api.common import TheStudio
from studio.library.vocabulary import MAX_TERMS, Added
from studio.text.transcript.terms import MAX_BYTES

router = APIRouter(prefix="/v1/audio/vocabulary", tags=["Listening"])


class Terms(BaseModel):
    terms: list[str] = Field(min_length=1, max_length=MAX_TERMS, description="As they are written.")


@router.get("", summary="List the vocabulary")
def terms(studio: TheStudio) -> dict[str, Any]:
    """Newest first."""
    return {"terms": studio.library.vocabulary.terms(), "limit": MAX_TERMS}


@router.post("", summary="Add terms to the vocabulary")
def add(body: Terms, studio: TheStudio) -> dict[str, Any]:
    return _added(studio.library.vocabulary.add(body.terms))


@router.delete("", summary="Remove terms from the vocabulary")
def remove(term: Annotated[list[str], Query()], studio: TheStudio) -> dict[str, bool]:
    studio.library.vocabulary.remove(term)
    return {"deleted": True}


@router.post("/import", summary="Import terms")
def import_terms(file: UploadFile, studio: TheStudio) -> dict[str, Any]:
    """Takes a text or CSV file. If any line is wrong, nothing is imported."""
    data, name = file.file.read(MAX_BYTES + 1), (file.filename or "The file")[:100]
    return _added(studio.library.vocabulary.import_data(data, name))


def _added(added: Added) -> dict[str, Any]:
    return {"added": added.n_new, "message": added.describe()}
