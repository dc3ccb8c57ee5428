"""A take as the page lists it, with names in place of ids."""

from typing import Any

from studio.catalog.cards import Card
from studio.errors import BadInput
from studio.library.takes import Take
from studio.tasks.studio import Studio

_EXCERPT_CHARS = 200


def excerpt(text: str) -> str:
    start = " ".join(text[: 2 * _EXCERPT_CHARS].split())
    return start if len(start) <= _EXCERPT_CHARS else f"{start[:_EXCERPT_CHARS].rstrip()}…"


def card_of(studio: Studio, settings: dict[str, Any]) -> Card | None:
    """The model that made an item, unless it has since left the catalog."""
    try:
        return studio.models.card(settings.get("model", ""))
    except BadInput:
        return None


def take_row(studio: Studio, take: Take) -> dict[str, Any]:
    settings, card = take.settings, card_of(studio, take.settings)
    stock = {voice.id: voice.name for voice in card.voices} if card and not take.voice_id else {}
    voice, speed = settings.get("voice", ""), settings.get("speed", 1)
    facts = [
        stock.get(voice, voice),
        card and card.name,
        settings.get("performed") and "performed",
        speed != 1 and f"speed {speed:g}",
        "seed" in settings and f"seed {settings['seed']}",
        settings.get("instructions") and f"“{excerpt(settings['instructions'])}”",
        settings.get("proof") and "checked automatically",
        settings.get("normalise") is False and "read as written",
    ]
    for key, control in (card.controls if card else {}).items():
        if (value := settings.get("options", {}).get(key, control.default)) != control.default:
            facts.append(f"{control.label} {value:g}")
    return {
        "kind": "take",
        "id": take.id,
        "created": take.created,
        "title": take.title or excerpt(take.text),
        "name": take.title,
        "text": excerpt(take.text) if take.title else "",
        "seconds": take.seconds,
        "facts": list(filter(None, facts)),
        "audio": f"/studio/takes/{take.id}.flac",
    }


def reusable_settings(take: Take) -> dict[str, Any]:
    """What the user chose for a take, without what the studio worked out."""
    settings = take.settings | ({"voice": take.voice_id} if take.voice_id else {})
    if take.chosen is not None:
        # The voice may have been renamed since, or asked for by an alias.
        named = take.chosen.get("voice") and "voice" in settings
        return take.chosen | ({"voice": settings["voice"]} if named else {})
    # With no record, the language counts as a guess. So does the model, unless it was instructed.
    guessed = {"language"} if settings.get("instructions") else {"language", "model"}
    return {key: value for key, value in settings.items() if key not in guessed}
