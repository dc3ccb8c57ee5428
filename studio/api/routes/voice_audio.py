"""Previews, references and exported voices, for the page to play and download."""

from fastapi import APIRouter, Response
from starlette.responses import FileResponse

from studio.api.common import TheStudio, attachment
from studio.api.temporary_files import TemporaryFileResponse
from studio.errors import NotFound
from studio.files import safe_name
from studio.tasks.voices import collection
from studio.tasks.voices.exchange import SUFFIX, export_voice

router = APIRouter(prefix="/studio/voices", include_in_schema=False)


@router.get("/preview")
def preview(studio: TheStudio, voice: str, model: str = "", same_words: bool = False) -> Response:
    path = collection.preview(studio, voice, model, same_words=same_words)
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
