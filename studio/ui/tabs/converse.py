"""Chat: talk or type, and hear the answer while it is still being written."""

from itertools import takewhile
from typing import Any

from studio.catalog.cards import Card
from studio.models.facade import Models
from studio.tasks.converse import SERVER
from studio.tasks.converse.route import chat_models, omni_models
from studio.tasks.studio import Studio
from studio.ui.listening import LANGUAGES, download_offer
from studio.ui.page import Page, Tab, html, script
from studio.ui.voice_picker import Offered, language_name


def build(page: Page) -> None:
    studio = page.studio
    html('<div id="converse-chat"></div>')

    def choices(model: str) -> dict[str, Any]:
        models = _models(studio)
        model = model if any(model == value for _, value in models) else "auto"
        card = _answerer(studio, model)
        served = model in ("auto", SERVER) and bool(studio.settings.chat_url)
        chooses = model == "auto" and not served and (card is None or "chat" in card.jobs)
        offers = _offers(studio.models) if chooses else []
        voices = [
            Offered(voice.id, voice.name, language_name(voice.language), "The model's own", False)
            for voice in (card.voices if card and "converse" in card.jobs else [])
        ]
        better = " A better one suits this computer:" if card and offers else ""
        return {
            "models": models,
            "model": model,
            "about": _about(card, served) + better,
            "summary": "Your chat server" if served else card.name if card else "No model yet",
            "ready": served or card is not None,
            "offers": [download_offer(studio.models, one) for one in offers],
            "voices": voices,
            "languages": LANGUAGES,
        }

    page.answer("converse", choices)

    script("converse/tab")


def _models(studio: Studio) -> list[tuple[str, str]]:
    server = [("Chat server", SERVER)] if studio.settings.chat_url else []
    ready = [
        (card.name, card.id) for card in chat_models(studio.models) if studio.models.is_ready(card)
    ]
    return [("Automatic", "auto"), *server, *ready]


def _answerer(studio: Studio, model: str) -> Card | None:
    """The model that would answer, without loading or checking any."""
    if model == SERVER or (model == "auto" and studio.settings.chat_url):
        return None
    if model != "auto":
        return studio.models.card(model)
    chatters = filter(studio.models.is_ready, studio.models.candidates("chat"))
    return next(iter([*omni_models(studio.models), *chatters]), None)


def _about(card: Card | None, served: bool) -> str:
    if served:
        return "Your chat server answers. It is sent the conversation's text, and no audio."
    if card is None:
        return "Chat needs a language model, which is downloaded once."
    caveat = " It is experimental." if card.experimental else ""
    if "chat" not in card.jobs:
        return f"{card.name} takes your speech directly and answers.{caveat}"
    return f"{card.name} answers. Small models often get facts wrong.{caveat}"


def _offers(models: Models) -> list[Card]:
    """The best chat model to download, the next if that download failed, and the smallest."""
    ranked = models.ranked("chat")
    better = list(takewhile(lambda card: not models.is_ready(card), ranked))
    offers = []
    for card in better:
        offers.append(card)
        if not ((job := models.pulling(card)) and job.state == "failed"):
            break
    if better and better == ranked:
        smallest = min(better, key=lambda card: card.size_mb)
        if smallest not in offers:
            offers.append(smallest)
    return offers


TAB = Tab("converse", "Chat", "Ask aloud, and hear the answer", build)
