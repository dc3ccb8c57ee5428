"""OpenAI's consent recordings, which its clients upload before they clone a voice."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query, UploadFile

from studio.api.common import TheStudio
from studio.audio.decode import probe_seconds
from studio.library.consents import Consent
from studio.uploads import saved

router = APIRouter(prefix="/v1/audio/voice_consents", tags=["Voices"])

_KIND = "audio.voice_consent"
Label = Annotated[str, Form(min_length=1, max_length=200)]


@router.post("", summary="Store a consent recording")
def add(studio: TheStudio, name: Label, language: Label, recording: UploadFile) -> dict[str, Any]:
    """Its `id` can be a new voice's `consent`. The studio does not check what is said in it."""
    with saved(studio, recording) as (path, called):
        probe_seconds(path, called)
        return _shown(studio.library.consents.add(Consent(name, language), path))


@router.get("", summary="List consent recordings")
def listed(
    studio: TheStudio, after: str = "", limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> dict[str, Any]:
    consents = studio.library.consents
    rest = consents.all()
    rest = rest[rest.index(consents.get(after)) + 1 :] if after else rest
    page = list(map(_shown, rest[:limit]))
    ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
    return {"object": "list", "data": page, "has_more": len(rest) > limit, **ends}


@router.get("/{consent_id}", summary="Describe a consent recording")
def describe(consent_id: str, studio: TheStudio) -> dict[str, Any]:
    return _shown(studio.library.consents.get(consent_id))


@router.post("/{consent_id}", summary="Rename a consent recording")
def rename(
    consent_id: str,
    studio: TheStudio,
    name: Annotated[str, Body(embed=True, min_length=1, max_length=200)],
) -> dict[str, Any]:
    consents = studio.library.consents
    return _shown(consents.save(replace(consents.get(consent_id), name=name)))


@router.delete("/{consent_id}", summary="Delete a consent recording")
def delete(consent_id: str, studio: TheStudio) -> dict[str, Any]:
    studio.library.consents.delete(studio.library.consents.get(consent_id))
    return {"id": consent_id, "object": _KIND, "deleted": True}


def _shown(consent: Consent) -> dict[str, Any]:
    return asdict(consent) | {"object": _KIND, "created_at": int(consent.created_at)}
