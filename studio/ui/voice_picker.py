"""The voices that the page's voice picker offers."""

from dataclasses import dataclass

from studio.catalog.cards import Card, Job
from studio.tasks.speak.voice_names import stock_name
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES
from studio.ui.page import Page


@dataclass(frozen=True)
class Offered:
    id: str
    name: str
    language: str
    about: str
    own: bool


def language_name(code: str) -> str:
    """`German` for `de`, and `Chinese (sichuan)` for `zh-sichuan`."""
    base, _, variety = code.partition("-")
    name = NAMES.get(base.lower(), base)
    return f"{name} ({variety})" if variety else name


def usable_cards(studio: Studio, *jobs: Job) -> list[Card]:
    """The models that can do any of these jobs now, default models first."""
    cards = (card for card in studio.models.all() if set(jobs) & set(card.jobs))
    return sorted(filter(studio.models.is_usable, cards), key=lambda card: not card.default)


def answer_voices(page: Page) -> None:
    studio = page.studio

    def voices(model: str = "auto") -> list[Offered]:
        """The user's own voices that a model can speak in, then its stock voices."""
        automatic = model in ("auto", "")
        cards = usable_cards(studio, "speak", "clone") if automatic else [studio.models.card(model)]
        supported = {
            "blend": any(c.blends for c in cards),
            "clone": any("clone" in c.jobs for c in cards),
        }
        found = {
            voice.id: Offered(voice.id, voice.name, _language(voice.language), f"Your {kind}", True)
            for voice in studio.library.voices.all()
            if supported[kind := "blend" if voice.blend else "clone"]
        }
        for card in cards:
            for stock in studio.models.stock_voices(card):
                about = " · ".join(
                    filter(None, [stock.description, "" if card.default else card.name])
                )
                name = stock_name(studio.library.voices, card, stock)
                offered = Offered(name, stock.name, _language(stock.language), about, False)
                found.setdefault(name, offered)
        return list(found.values())

    page.answer("studio", voices)


def _language(code: str) -> str:
    return language_name(code.partition("-")[0])
