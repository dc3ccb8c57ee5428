"""The models and languages that Live captions, Transcribe and Chat offer."""

from typing import Any, Literal

from studio.catalog.cards import Card
from studio.errors import StudioError
from studio.models.facade import Models
from studio.models.installed import size_text
from studio.models.selection import OR_BETTER
from studio.tasks.listen.offers import best_download
from studio.tasks.listen.options import MAX_PROMPT_CHARS, ListenOptions, make_plan
from studio.text.language.codes import NAMES
from studio.ui.jobs import job_view
from studio.ui.page import Page

LANGUAGES = sorted((name, code) for code, name in NAMES.items())


def download_offer(models: Models, card: Card) -> dict[str, Any]:
    """A model that is not downloaded, and how its download is going."""
    caution = " Experimental: not yet tested with its real weights." if card.experimental else ""
    return {
        "id": card.id,
        "name": card.name,
        "about": card.summary + caution,
        "size": size_text(models.download_mb(card)),
        "job": job_view(models.pulling(card)),
    }


def answer_choices(page: Page, job: Literal["live", "transcribe"]) -> None:
    models = page.studio.models

    def choices() -> dict[str, Any]:
        """Served models are set up on the System tab, so they show only once they are ready."""
        cards = [card for card in models.all(job) if not card.served or models.is_ready(card)]
        cards.sort(key=lambda card: card.size_mb)
        return {
            "models": [(card.name, card.id) for card in cards] + or_better(cards),
            "missing": [card.id for card in cards if not models.is_usable(card)],
            "languages": LANGUAGES,
            "longest_prompt": MAX_PROMPT_CHARS,
        }

    def or_better(cards: list[Card]) -> list[tuple[str, str]]:
        """Only those that a preset names, to keep the list short."""
        named = {preset.model for preset in page.studio.catalog.presets.all("listen")}
        every = [(f"{card.name} or better", card.id + OR_BETTER) for card in cards]
        return [(label, model) for label, model in every if model in named]

    def outlook(model: str, language: str, translate: bool) -> dict[str, Any]:
        """The model that these settings would use, and the download that they need or gain by."""
        options = ListenOptions(model=model, language=language, translate=translate)
        try:
            selection = make_plan(models, job, options, False).selection
        except StudioError as error:
            return {"offers": [], "problem": error.message}
        card = selection.card
        if selection.automatic:
            wanted = best_download(models, job, selection.needs)
        else:
            wanted = None if models.is_usable(card) else card
        using = f"Using {card.name}." if models.is_usable(card) else ""
        return {
            "offers": [download_offer(models, wanted)] if wanted else [],
            "using": using,
            "credit": (wanted or card).credit,
        }

    page.answer(job, choices, outlook)
