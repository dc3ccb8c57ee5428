"""The entries of the model, voice and language lists, as (label, value) pairs."""

from studio.catalog.cards import Card, Job
from studio.tasks.speak.voice_choice import stock_voices
from studio.tasks.studio import Studio
from studio.text.languages import NAMES

Choices = list[tuple[str, str]]


def language_name(code: str) -> str:
    """`German` for `de`, and `Chinese (sichuan)` for `zh-sichuan`."""
    base, _, variety = code.partition("-")
    name = NAMES.get(base.lower(), base)
    return f"{name} ({variety})" if variety else name


def usable_cards(studio: Studio, *jobs: Job) -> list[Card]:
    """Default models first."""
    cards = (card for card in studio.models.all() if set(jobs) & set(card.jobs))
    return sorted(filter(studio.models.is_usable, cards), key=lambda card: not card.default)


def model_choices(studio: Studio, *jobs: Job) -> Choices:
    return [("Automatic", "auto"), *((card.name, card.id) for card in usable_cards(studio, *jobs))]


def voice_choices(studio: Studio, model: str = "auto") -> Choices:
    """The user's own voices that a model can speak in, then its stock voices."""
    cards = (
        usable_cards(studio, "speak", "clone") if model == "auto" else [studio.models.card(model)]
    )
    blends, clones = any(card.blends for card in cards), any("clone" in card.jobs for card in cards)
    choices = {
        voice.name: f"{voice.name} · your {'blend' if voice.blend else 'clone'}"
        for voice in studio.library.voices.all()
        if (blends if voice.blend else clones)
    }
    for card in cards:
        for voice in stock_voices(studio, card):
            parts = [voice.name, voice.description or language_name(voice.language)]
            if model == "auto" and not card.default:
                parts.append(card.name)
            choices.setdefault(voice.id, " · ".join(parts))
    return [(label, value) for value, label in choices.items()]


def language_choices(codes: list[str]) -> Choices:
    return [("Automatic", ""), *sorted((language_name(code), code) for code in codes)]


def kept(value: str | None, choices: Choices, fallback: str | None = None) -> str | None:
    """`value` if it is still among the choices, else `fallback` if that is, else the first."""
    values = [choice for _, choice in choices]
    return next((v for v in (value, fallback, *values) if v in values), None)
