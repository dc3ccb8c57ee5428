"""Listing, cloning and deleting voices, in vLLM-Omni's shape."""

import shutil
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile

from studio.api.common import TheStudio
from studio.errors import BadInput
from studio.files import storage_error
from studio.library.voices import Voice
from studio.tasks.studio import Studio
from studio.tasks.voices.clone import clone_file
from studio.tasks.voices.collection import list_voices

router = APIRouter(tags=["Voices"])

Field = Annotated[str, Form()]


@router.get("/v1/audio/voices", summary="List voices")
def get_voices(studio: TheStudio, language: str = "") -> dict[str, Any]:
    """`voices` has every name that speech accepts; `uploaded_voices` describes the clones."""
    names = dict.fromkeys(["default", *(voice.name for voice in list_voices(studio, language))])
    clones = [v for v in studio.library.voices.all() if not v.blend and v.name in names]
    return {"voices": list(names), "uploaded_voices": [_uploaded(studio, v) for v in clones]}


@router.post("/v1/audio/voices", summary="Clone a voice")
def add_voice(
    studio: TheStudio,
    name: Field,
    consent: Field,
    audio_sample: UploadFile | None = None,
    ref_text: Field = "",
    language: Field = "",
    start: Annotated[float | None, Form()] = None,
    model: Field = "auto",
) -> dict[str, Any]:
    """Answers once the voice can speak. `consent` is stored as given; `start` is in seconds."""
    if audio_sample is None:
        raise BadInput("Send a recording as `audio_sample`. A `speaker_embedding` is not taken.")
    refused = consent.strip().casefold() in ("false", "no", "0")
    with studio.scratch.file() as path:
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(audio_sample.file, file)
        except OSError as error:
            raise storage_error(error, path) from error
        voice = clone_file(
            studio,
            path,
            name,
            "" if refused else consent,
            called=audio_sample.filename or "The upload",
            start_s=start,
            text=ref_text,
            language=language,
            model=model,
        )
    return {"success": True, "voice": _uploaded(studio, voice)}


@router.delete("/v1/audio/voices/{name:path}", summary="Delete a voice")
def delete_voice(name: str, studio: TheStudio) -> dict[str, Any]:
    voice = studio.library.voices.get(name)
    studio.library.voices.delete(voice)
    return {"success": True, "message": f"Voice '{voice.name}' was deleted."}


def _uploaded(studio: Studio, voice: Voice) -> dict[str, Any]:
    path = studio.library.voices.reference_path(voice)
    return {
        "name": voice.name,
        "consent": voice.consent,
        "created_at": int(voice.created_at),
        "file_size": path.stat().st_size if path.exists() else 0,
        "mime_type": "audio/wav",
        "ref_text": voice.transcript,
        "language": voice.language,
        "seconds": round(voice.seconds, 3),
        "warnings": voice.warnings,
    }
