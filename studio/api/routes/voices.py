"""Listing, cloning and deleting voices.

The responses suit both vLLM-Omni's clients and OpenAI's.
"""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, UploadFile

from studio.api.common import TheStudio, notice_fields
from studio.errors import BadInput
from studio.library.voices import Voice, Voices
from studio.request_context import TheContext
from studio.tasks.voices.clips import Source
from studio.tasks.voices.clone import CloneOptions, check_request, clone, clone_files
from studio.tasks.voices.collection import list_voices
from studio.tasks.voices.design import design, provenance
from studio.uploads import accepts_uploads, saved

router = APIRouter(tags=["Voices"])

Field = Annotated[str, Form()]


@router.get("/v1/audio/voices", summary="List voices")
def get_voices(studio: TheStudio, language: str = "") -> dict[str, Any]:
    """`voices` has every name that speech accepts; `uploaded_voices` describes the clones."""
    names = dict.fromkeys(["default", *(voice.name for voice in list_voices(studio, language))])
    clones = [v for v in studio.library.voices.all() if not v.blend and v.name in names]
    return {
        "voices": list(names),
        "uploaded_voices": [_uploaded(studio.library.voices, v) for v in clones],
    }


@router.post("/v1/audio/voices", summary="Clone a voice")
@accepts_uploads()
def add_voice(
    studio: TheStudio,
    context: TheContext,
    name: Field,
    consent: Field = "",
    audio_sample: UploadFile | None = None,
    ref_text: Field = "",
    language: Field = "",
    start: Annotated[float | None, Form()] = None,
    speaker: Annotated[int | None, Form()] = None,
    extended: Annotated[bool, Form()] = False,
    model: Field = "auto",
    type: Annotated[Literal["audio_sample", "prompt"], Form()] = "audio_sample",
    prompt: Field = "",
    script_hint: Field = "",
) -> dict[str, Any]:
    """Responds once the voice is ready. `consent` is a statement, or a consent recording's id.

    `start` is in seconds, and `speaker` counts from 1. `extended` learns from the whole recording,
    which takes minutes. With `type` set to prompt, the voice is designed from a description.
    """
    if type == "prompt":
        check_request(studio, name, consent := provenance(prompt))
        voice = clone(
            studio,
            design(studio, prompt, script_hint, context=context),
            name,
            consent,
            context=context,
        )
        designed = {"type": type, "prompt": prompt, **notice_fields(context.notices)}
        return _created(studio.library.voices, voice) | designed
    if audio_sample is None:
        raise BadInput("Send a recording as `audio_sample`. `speaker_embedding` is unsupported.")
    refused = consent.strip().casefold() in ("false", "no", "0")
    consent = "" if refused else studio.library.consents.statement(consent)
    with saved(studio, audio_sample) as (path, called):
        options = CloneOptions(start, speaker, ref_text, language, model, extended)
        made = clone_files(studio, [Source(path, called)], name, consent, options, context)
    learnt = {"learnt_seconds": round(made.learnt_s, 3), **notice_fields(context.notices)}
    return _created(studio.library.voices, made.voice) | learnt


@router.delete("/v1/audio/voices/{name:path}", summary="Delete a voice")
def delete_voice(name: str, studio: TheStudio) -> dict[str, Any]:
    """Takes the voice's name or its id."""
    voice = studio.library.voices.get(name)
    studio.library.voices.delete(voice)
    openai = {"id": voice.id, "object": "audio.voice.deleted", "deleted": True}
    return {"success": True, "message": f"Voice '{voice.name}' was deleted.", **openai}


def _created(voices: Voices, voice: Voice) -> dict[str, Any]:
    return {
        "success": True,
        "voice": _uploaded(voices, voice),
        "id": voice.id,
        "object": "audio.voice",
        "type": "audio_sample",
        "name": voice.name,
        "created_at": int(voice.created_at),
    }


def _uploaded(voices: Voices, voice: Voice) -> dict[str, Any]:
    path = voices.reference_path(voice)
    return {
        "name": voice.name,
        "consent": voice.consent,
        "created_at": int(voice.created_at),
        "file_size": path.stat().st_size if path.exists() else 0,
        "mime_type": "audio/wav",
        "ref_text": voice.transcript,
        "language": voice.language,
        "seconds": round(voice.seconds, 3),
        "warnings": list(map(str, voice.warnings)),
    }
