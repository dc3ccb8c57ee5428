"""Which models speak a language on this computer, and what to do if none does."""

from dataclasses import replace

from studio.actions import Action
from studio.catalog import piper_index
from studio.catalog.cards import Card
from studio.context import Notice
from studio.models.facade import Models
from studio.models.installed import size_text
from studio.models.selection import NO_NEEDS, Needs
from studio.text.language.codes import NAMES, language_code
from studio.text.language.scripts import base_language


def language_name(language: str) -> str:
    code = base_language(language)
    return NAMES.get(code) or piper_index.languages().get(code) or repr(language[:40])


def speaking_models(models: Models, language: str, needs: Needs = NO_NEEDS) -> list[Card]:
    """The models that can speak the language now, best first."""
    needs = replace(needs, languages=(language,))
    cards = {card.id: card for card in [*models.candidates("speak"), *models.ready("speak")]}
    found = [card for card in cards.values() if needs.met_by(card) and not models.has_failed(card)]
    return sorted(found, key=lambda card: card.slow_on_cpu and not models.has_gpu())


def cloning_models(models: Models, language: str, needs: Needs = NO_NEEDS) -> list[Card]:
    """The models that `auto` may take for a clone in the language, best first."""
    cards = models.candidates("clone", replace(needs, languages=(language,)))
    return [
        c for c in cards if not (models.has_failed(c) or (needs.real_time and models.is_slow(c)))
    ]


def downloads(models: Models, language: str) -> list[Card]:
    """Models to download for the language: default models, then Piper's small ones, then others."""
    suited = [c for c in models.ranked("speak") if c.languages and c.supports(language)]
    cards = [*suited, *piper_index.speaking(base_language(language))]
    cards = [c for c in cards if not models.is_usable(c) and not models.obstacle(c)]
    return sorted(cards, key=lambda card: (not card.default, card.engine != "piper"))


def offered(models: Models, language: str) -> list[Card]:
    """The models that speak it now, then those to download. `language` is a code or a name."""
    indexed = {name.casefold(): code for code, name in piper_index.languages().items()}
    code = indexed.get(language.casefold(), language)
    code = code if code in indexed.values() else language_code(language)
    cards = {card.id: card for card in [*speaking_models(models, code), *downloads(models, code)]}
    return list(cards.values())


def with_advice(models: Models, problem: str, language: str, cloned: bool = False) -> Notice:
    """A notice of `problem`, followed by how to get speech in the language."""
    advice = cloning_advice(models, language) if cloned else None
    text, action = advice or _speaking_advice(models, language)
    return Notice("language_unsupported", f"{problem} {text}", action)


def cloning_advice(models: Models, language: str) -> tuple[str, Action | None] | None:
    """How to make a clone speak a language. None if no model can."""
    if cards := cloning_models(models, language):
        advice = f"{cards[0].name} speaks {language_name(language)} in a clone."
        return advice, _id_hint(cards[0].id)
    for card in models.ranked("clone"):
        if card.supports(language) and not (models.is_usable(card) or models.obstacle(card)):
            return _download(models, card, "speaks it in a clone")
    return None


def _speaking_advice(models: Models, language: str) -> tuple[str, Action | None]:
    name = language_name(language)
    if cards := speaking_models(models, language):
        card = cards[0]
        voices = [v for v in card.voices if base_language(v.language) == base_language(language)]
        if voices:
            advice = f"The voice {voices[0].name} of {card.name} speaks {name}."
            return advice, _id_hint(voices[0].id)
        return f"{card.name} speaks {name}.", _id_hint(card.id)
    if cards := downloads(models, language):
        return _download(models, cards[0], "speaks it")
    return f"No model that runs on this computer speaks {name}.", None


def _id_hint(id: str) -> Action:
    """Commands and programs need the id, which means nothing on the page."""
    return Action("hint", f"Its id is `{id}`.")


def _download(models: Models, card: Card, does: str) -> tuple[str, Action]:
    size = size_text(models.download_mb(card))
    caution = " It is experimental." if card.experimental else ""
    text = f"{card.name} {does}, and is a download of {size}.{caution}"
    return text, Action("download", card.id)
