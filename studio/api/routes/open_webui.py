"""The voices and models that Open WebUI offers its users."""

from typing import Any

from fastapi import APIRouter

from studio.api.common import TheStudio
from studio.api.compat.open_webui import MODELS, VOICES
from studio.tasks.voices.collection import list_voices

router = APIRouter(tags=["Open WebUI"])


@router.get(VOICES, summary="List voices for Open WebUI")
def voices(studio: TheStudio, language: str = "") -> dict[str, Any]:
    """Your own come first. Every other route of `/v1` answers under `/open-webui/v1` too."""
    found = [
        {"id": v.name, "name": f"{v.name}: {v.description.strip('. ')}", "language": v.language}
        for v in list_voices(studio, language)
    ]
    return {"voices": found}


@router.get(MODELS, summary="List the models that can speak here, for Open WebUI")
def models(studio: TheStudio) -> dict[str, Any]:
    """`auto` suits every voice."""
    cards = filter(studio.models.is_usable, studio.models.all())
    found = [{"id": "auto", "name": "The model of each voice"}]
    found += [{"id": c.id, "name": c.name} for c in cards if {"speak", "clone"} & set(c.jobs)]
    return {"object": "list", "models": found, "data": found}
