"""The models and languages that Live, Transcribe and Converse offer."""

from typing import Any, Literal

from studio.catalog.cards import Card
from studio.models.installed import size_text
from studio.tasks.listen.options import MAX_PROMPT_CHARS
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES
from studio.ui.page import Page

LANGUAGES = sorted((name, code) for code, name in NAMES.items())


def download_offer(studio: Studio, card: Card) -> dict[str, Any]:
    """A model that is not downloaded, and how its download is going."""
    job = studio.models.pulling(card)
    return {
        "id": card.id,
        "name": card.name,
        "about": card.summary,
        "size": size_text(studio.models.download_mb(card)),
        "running": job is not None and job.state == "running",
        "fraction": job.fraction if job else 0.0,
        "failure": str(job.error) if job and job.state == "failed" else "",
    }


def answer_downloads(page: Page, tab: str) -> None:
    def download(model: str) -> None:
        page.studio.models.pull(page.studio.models.card(model))

    page.answer(tab, download)


def answer_choices(page: Page, job: Literal["live", "transcribe"]) -> None:
    studio, models = page.studio, page.studio.models

    def choices() -> dict[str, Any]:
        """Served models are set up on the System tab, so they show only once they are ready."""
        cards = [card for card in models.all(job) if not card.served or models.is_ready(card)]
        cards.sort(key=lambda card: card.size_mb)
        return {
            "models": [(card.name, card.id) for card in cards],
            "missing": [download_offer(studio, c) for c in cards if not models.is_usable(c)],
            "best": next((c.id for c in studio.models.ranked(job) if not c.served), None),
            "languages": LANGUAGES,
            "longest_prompt": MAX_PROMPT_CHARS,
        }

    page.answer(job, choices)
    answer_downloads(page, job)
