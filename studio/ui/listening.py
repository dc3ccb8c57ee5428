"""The models and languages that Live, Transcribe and Converse offer."""

from typing import Any, Literal

from studio.catalog.cards import Card
from studio.models.facade import Models
from studio.models.installed import size_text
from studio.tasks.listen.options import MAX_PROMPT_CHARS
from studio.text.language.codes import NAMES
from studio.ui.jobs import job_view
from studio.ui.page import Page

LANGUAGES = sorted((name, code) for code, name in NAMES.items())


def download_offer(models: Models, card: Card) -> dict[str, Any]:
    """A model that is not downloaded, and how its download is going."""

    return {
        "id": card.id,
        "name": card.name,
        "about": card.summary,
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
            "models": [(card.name, card.id) for card in cards],
            "missing": [download_offer(models, c) for c in cards if not models.is_usable(c)],
            "best": next((c.id for c in models.ranked(job) if not c.served), None),
            "languages": LANGUAGES,
            "longest_prompt": MAX_PROMPT_CHARS,
        }

    page.answer(job, choices)
