"""Model cards generated on demand from Piper's voice index, which is too long to list in full."""

import json
import re
from functools import cache
from typing import Any

from studio.catalog.cards import Card
from studio.paths import ASSETS

INDEX = ASSETS / "piper" / "voices.json"
REPO, REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"
PREFIX = "piper-"

# These have cards of their own.
_WITH_OWN_CARD = ("en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high")
_QUALITIES = ("medium", "high", "low", "x_low")


@cache
def _index() -> dict[str, dict[str, Any]]:
    return {
        key: facts
        for key, facts in json.loads(INDEX.read_bytes()).items()
        if key not in _WITH_OWN_CARD
    }


def _language_code(key: str) -> str:
    """The start of the voice's name, unless the index corrects it."""
    return str(_index()[key].get("code") or key.partition("_")[0])


def languages() -> dict[str, str]:
    """Language names by code."""
    return {_language_code(key): facts["language"] for key, facts in _index().items()}


def find(name: str) -> Card | None:
    """By its id, by Piper's name for it, as in `de_DE-thorsten-medium`, or by one of its voices."""
    wanted = "-".join(name.casefold().removeprefix(PREFIX).split("-")[:3])
    # Read the index only for a name that looks like Piper's.
    keys = _index() if re.match(r"[a-z]+_[a-z]+-", wanted) else ()
    return next((_card(key) for key in keys if key.casefold() == wanted), None)


def speaking(language: str) -> list[Card]:
    """A language's voices, preferring one speaker, a permissive licence and medium quality."""

    def order(key: str) -> tuple[bool, bool, int, bool]:
        facts = _index()[key]
        restricted = re.search(r"(?i)^$|\bnc\b|non-?commercial|see |unknown|none", facts["licence"])
        quality = _QUALITIES.index(key.rpartition("-")[2])
        other_country = not key.startswith(f"{language}_{language.upper()}")
        return bool(facts["speakers"]), bool(restricted), quality, other_country

    keys = (key for key in _index() if _language_code(key) == language)
    return list(map(_card, sorted(keys, key=order)))


@cache
def _card(key: str) -> Card:
    facts = _index()[key]
    locale, dataset, quality = key.split("-")
    language, name = _language_code(key), dataset.replace("_", " ").title()
    folder = f"{locale.partition('_')[0]}/{locale}/{dataset}/{quality}"
    about = f"{facts['language']} ({facts['country']}), {quality.replace('x_', 'very ')} quality"
    licence = facts["licence"] or f"see huggingface.co/{REPO}/blob/main/{folder}/MODEL_CARD"
    names = {f"{key}-{speaker}": f"{name} {speaker}" for speaker in facts["speakers"]}
    return Card.model_validate(
        {
            "extends": ["piper"],
            "id": PREFIX + key,
            "name": f"Piper {name} ({facts['language']}, {quality})",
            "summary": f"{about}, in {len(names)} voices." if names else f"{about}.",
            "repo": REPO,
            "revision": REVISION,
            "licence": f"Recordings: {licence}; runs on piper-tts (GPL-3.0-or-later)",
            "checked": "family",
            "files": [f"{folder}/{key}.onnx", f"{folder}/{key}.onnx.json"],
            "optional_files": [f"{folder}/MODEL_CARD"],
            "size_mb": facts["size_mb"],
            "memory_mb": 400,
            "languages": [language],
            "sample_rate": 16000 if quality.endswith("low") else 22050,
            "voices": [
                {"id": voice, "name": title, "language": language, "description": about}
                for voice, title in (names or {key: name}).items()
            ],
            "options": {"model": f"{folder}/{key}.onnx"},
        }
    )
