"""The voices and models that Open WebUI offers its users."""

from typing import Any

from fastapi import APIRouter

from studio.api.common import TheStudio
from studio.api.compat.open_webui import MODELS, VOICES
from studio.tasks.voices.collection import list_voices

router = APIRouter(tags=["Open WebUI"])


@router.get(VOICES, summary="List voices for Open WebUI")
def voices(studio: TheStudio, language: str = "") -> dict[str, Any]:
    """Your own voices come first. All other `/v1` routes also work under `/open-webui/v1`."""
    found = [
        {"id": v.name, "name": f"{v.name}: {v.description.strip('. ')}", "language": v.language}
        for v in list_voices(studio, language)
    ]
    return {"voices": found}


@router.get(MODELS, summary="List the available TTS models for Open WebUI")
def models(studio: TheStudio) -> dict[str, Any]:
    """`auto` picks the right model for any voice."""
    cards = filter(studio.models.is_usable, studio.models.all())
    found = [{"id": "auto", "name": "Automatic"}]
    found += [{"id": c.id, "name": c.name} for c in cards if {"speak", "clone"} & set(c.jobs)]
    return {"object": "list", "models": found, "data": found}
