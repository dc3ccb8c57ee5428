"""The download that would improve speech recognition, for the page and the command to offer."""

from pathlib import Path

from studio.actions import Action
from studio.catalog.cards import Card, Job
from studio.context import Notice
from studio.models.facade import Models
from studio.models.installed import size_text
from studio.models.selection import Needs
from studio.tasks.listen.options import ListenPlan


def best_download(models: Models, job: Job, needs: Needs) -> Card | None:
    """The best model for this machine and these needs, unless it is here already."""
    best = next((card for card in models.ranked(job, needs) if not card.served), None)
    return None if best is None or models.is_usable(best) else best


def offer_once(models: Models, home: Path, plan: ListenPlan, language: str) -> Notice | None:
    """After `auto` has transcribed `language` with a default model, offer one that would do better.

    Each model is offered once in a home. The hardware is not probed, so it must suit any machine.
    """
    if not (plan.selection.automatic and plan.card.default and language):
        return None
    for card in models.all("transcribe"):
        suits = plan.selection.needs.met_by(card) and card.supports(language)
        if card.companion != plan.card.id or not suits or models.is_ready(card):
            continue
        try:
            (home / f".offered-{card.id}").touch(exist_ok=False)
        except OSError:
            continue
        message = f"{card.name} ({size_text(card.size_mb)}) would do better. {card.summary}"
        return Notice("better_model", message, Action("download", card.id))
    return None
