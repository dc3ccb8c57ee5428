"""Previews, references and exported voices, for the page to play and download."""

from pathlib import Path

from fastapi import APIRouter, Response
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment
from studio.api.temporary_files import TemporaryFileResponse
from studio.errors import NotFound
from studio.files import safe_name
from studio.request_context import TheContext
from studio.tasks.voices import collection, results
from studio.tasks.voices.exchange import SUFFIX, export_voice

router = APIRouter(prefix="/studio/voices", include_in_schema=False)


@router.get("/preview")
def preview(studio: TheStudio, voice: str, model: str = "") -> Response:
    return _uncached(collection.preview(studio, voice, model))


@router.get("/{voice_id}/results/{result}")
def result_sample(voice_id: str, result: str, studio: TheStudio, context: TheContext) -> Response:
    return _uncached(results.sample(studio, studio.library.voices.get(voice_id), result, context))


def _uncached(path: Path) -> Response:
    # Not cached, since refining the voice changes the preview.
    return FileResponse(path, media_type="audio/wav", headers={"Cache-Control": "no-cache"})


@router.get("/{voice_id}/reference")
def reference(voice_id: str, studio: TheStudio) -> Response:
    path = studio.library.voices.reference_path(studio.library.voices.get(voice_id))
    if not path.is_file():
        raise NotFound("That voice has no recording.")
    return FileResponse(path, media_type="audio/wav")


@router.get("/{voice_id}/export")
def export(voice_id: str, studio: TheStudio) -> Response:
    voice = studio.library.voices.get(voice_id)
    export_voice(studio, voice, path := studio.scratch.path())
    headers = attachment(safe_name(voice.name, "voice") + SUFFIX)
    return TemporaryFileResponse(path, headers=headers, media_type="application/zip")
