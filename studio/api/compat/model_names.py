"""The names that other servers give to models, and what each means here."""

import re
from contextlib import suppress

from studio.actions import Action
from studio.catalog.cards import Card, Job
from studio.context import Context, Notice
from studio.errors import NotFound
from studio.models.facade import Models

OPENAI_TTS = ("tts-1", "tts-1-hd", "gpt-4o-mini-tts")
OPENAI_ASR = (
    "whisper-1",
    "gpt-transcribe",
    "gpt-live-transcribe",
    "gpt-realtime-whisper",
    "gpt-4o-transcribe",
    "gpt-4o-mini-transcribe",
    "gpt-4o-transcribe-diarize",
)
_OPENAI = (*OPENAI_TTS, *OPENAI_ASR, "gpt-4o-", "gpt-realtime")
# Such as base, whisper-large-v3 and Systran/faster-distil-whisper-small.en.
_WHISPER = re.compile(
    r"(faster-)?(distil-)?(whisper-?)?(?P<size>tiny|base|small|medium|(large(-v\d)?-)?turbo"
    r"|large(-v[\d.]+)?)?(\.en)?(-ct2|-int8)*"
)


def is_openai(name: str) -> bool:
    return name.startswith(_OPENAI)


def own_model(
    models: Models, name: str | None, job: Job, context: Context | None = None
) -> str | None:
    """The id of the model that `name` means. None leaves the choice to the preset, or `auto`."""
    with suppress(NotFound):
        if name:
            models.card(name)
            return name
    if not name or is_openai(name):
        return None
    cards, short = models.all(job), name.rpartition("/")[2].casefold()
    if job == "speak":
        return next((card.id for card in cards if _names_tts_model(card, short)), name)
    if not short or not (match := _WHISPER.fullmatch(short)):
        return name
    if not (size := match["size"]):
        return None
    wanted = "whisper-large-v3-turbo" if size.endswith("turbo") else f"whisper-{size}"
    for card in cards:
        if card.id == wanted and (models.is_ready(card) or models.fetched_when_named(card)):
            return wanted
    if context:
        action = Action("download", wanted) if any(card.id == wanted for card in cards) else None
        message = f"{wanted} is not on this computer, so the best downloaded model was used."
        context.notify(Notice("model_fallback", message, action))
    return None


def _names_tts_model(card: Card, short: str) -> bool:
    """Whether a repository name means this TTS model. Speaches has one for each Piper voice."""
    if short.startswith("piper-"):
        file = f"/{short.removeprefix('piper-')}.onnx"
        return any(name.casefold().endswith(file) for name in card.files)
    return card.id == "kokoro" and bool(re.match(r"kokoro(-82m|-v1)", short))
