"""Routes that list the running workers and the models."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from starlette.responses import RedirectResponse

from studio.api.common import TheStudio
from studio.api.compat.model_names import OPENAI_ASR, OPENAI_TTS, own_model
from studio.models.inventory import ModelInfo

router = APIRouter(tags=["Status"])

_ALIASES = (*OPENAI_TTS, *OPENAI_ASR)


@router.get("/health", summary="Show the workers")
def health(studio: TheStudio) -> dict[str, Any]:
    """Each worker has its `model`, `pid`, `state` and `device`."""
    return {"status": "healthy", "workers": [asdict(each) for each in studio.models.workers()]}


@router.get("/docs", include_in_schema=False)
def docs() -> RedirectResponse:
    return RedirectResponse("/?tab=api")


@router.get("/v1/models", summary="List models")
def list_models(studio: TheStudio) -> dict[str, Any]:
    """Every model with its `state` and `jobs`, then OpenAI's names, which all mean `auto`."""
    return {
        "object": "list",
        "data": [
            *(_model(studio.models.info(card)) for card in studio.models.all()),
            *map(_alias, _ALIASES),
        ],
    }


@router.get("/v1/models/{model:path}", summary="Describe a model")
def get_model(model: str, studio: TheStudio) -> dict[str, Any]:
    own = own_model(studio.models, own_model(studio.models, model, "speak"), "transcribe")
    if own is None and model in _ALIASES:
        return _alias(model)
    return _model(studio.models.info(studio.models.card(own or model)))


def _model(info: ModelInfo) -> dict[str, Any]:
    return {**asdict(info), "object": "model", "created": 0, "owned_by": info.repo.split("/")[0]}


def _alias(name: str) -> dict[str, Any]:
    return {
        "id": name,
        "object": "model",
        "created": 0,
        "owned_by": "speech-studio",
        "root": "auto",
    }
