"""Which models speak a language on this computer, and what to do if none does."""

from studio.catalog import piper_index
from studio.catalog.cards import Card
from studio.models.installed import size_text
from studio.paths import COMMAND
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES, language_code
from studio.text.language.scripts import base_language


def speaks(card: Card, language: str) -> bool:
    return not card.languages or base_language(language) in map(base_language, card.languages)


def language_name(language: str) -> str:
    code = base_language(language)
    return NAMES.get(code) or piper_index.languages().get(code) or repr(language[:40])


def able(studio: Studio, language: str) -> list[Card]:
    """The models that can speak it now, best first."""
    cards = {card.id: card for card in studio.models.candidates("speak")}
    cards |= {card.id: card for card in studio.models.ready("speak")}
    found = [c for c in cards.values() if speaks(c, language) and not studio.models.has_failed(c)]
    return sorted(found, key=lambda card: card.slow_on_cpu and not studio.machine.plan.gpu)


def cloners(studio: Studio, language: str, live: bool = False) -> list[Card]:
    """The models that `auto` may take for a clone in this language, best first."""
    chooser = studio.models
    cards = [c for c in chooser.candidates("clone") if not (live and chooser.is_slow(c))]
    return [card for card in cards if speaks(card, language) and not chooser.has_failed(card)]


def downloads(studio: Studio, language: str) -> list[Card]:
    """The models that would speak it well on this computer, the handiest first."""
    suited = [c for c in studio.models.ranked("speak") if c.languages and speaks(c, language)]
    cards = [*suited, *piper_index.speaking(base_language(language))]
    cards = [c for c in cards if not studio.models.is_usable(c) and not studio.models.obstacle(c)]
    return sorted(cards, key=lambda card: (not card.default, card.engine != "piper"))


def offered(studio: Studio, language: str) -> list[Card]:
    """What speaks it now, and then all that could. `language` is a code or a name."""
    indexed = {name.casefold(): code for code, name in piper_index.languages().items()}
    code = indexed.get(language.casefold(), language)
    code = code if code in indexed.values() else language_code(language)
    cards = {card.id: card for card in [*able(studio, code), *downloads(studio, code)]}
    return list(cards.values())


def advice(studio: Studio, language: str, cloned: bool = False) -> str:
    """The way to have a language spoken. The page leaves out a sentence that gives a command."""
    name = language_name(language)
    if cloned and (way := cloning_advice(studio, language)):
        return way
    if cards := able(studio, language):
        card = cards[0]
        voices = [v for v in card.voices if base_language(v.language) == base_language(language)]
        if voices:
            return f"The voice {voices[0].name} ({voices[0].id}) of {card.name} speaks {name}."
        return f"{card.name} ({card.id}) speaks {name}."
    if cards := downloads(studio, language):
        return f"{cards[0].name} speaks it, {_to_download(studio, cards[0])}"
    return f"No model that runs on this computer speaks {name}."


def cloning_advice(studio: Studio, language: str) -> str:
    """The way to have a clone speak a language. Empty if there is none."""
    if cards := cloners(studio, language):
        return f"{cards[0].name} ({cards[0].id}) speaks {language_name(language)} in a clone."
    models = studio.models
    for card in studio.models.ranked("clone"):
        if speaks(card, language) and not (models.is_usable(card) or models.obstacle(card)):
            return f"{card.name} speaks it in a clone, {_to_download(studio, card)}"
    return ""


def _to_download(studio: Studio, card: Card) -> str:
    return (
        f"and is a download of {size_text(studio.models.download_mb(card))} on the System tab. "
        f"Or run `{COMMAND} models pull {card.id}`."
    )
