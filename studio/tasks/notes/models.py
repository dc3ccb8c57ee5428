"""Choosing the chat server or model that writes notes."""

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.errors import BadInput, ModelUnavailable
from studio.models.installed import size_text
from studio.tasks.converse.route import (
    SERVER,
    ConverseOptions,
    Route,
    chat_models,
    choose_route,
    omni_models,
)
from studio.tasks.studio import Studio


def writer_name(studio: Studio) -> str:
    """What `auto` would use, or "" if there is nothing. No model is loaded to find out."""
    if studio.settings.chat_url:
        return "your chat server"
    return next((card.name for card in _ready(studio)), "")


def missing_writer(studio: Studio) -> Notice:
    models = studio.models
    message = (
        "Notes need a chat server or a large chat model, since small models invent too much. "
        "Give the address of a server, such as Ollama or llama.cpp, on the System tab"
    )
    if card := next((card for card in models.ranked("chat") if card.writes_notes), None):
        message += f", or download {card.name} ({size_text(models.download_mb(card))})."
        return Notice("no_notes_model", message, Action("download", card.id))
    return Notice("no_notes_model", f"{message}.")


def choose_writer(studio: Studio, model: str, context: Context) -> Route:
    """`auto` takes the chat server if one is set, and then the best capable model that is here."""
    if model in ("auto", "") and not studio.settings.chat_url:
        if not (ready := _ready(studio)):
            missing = missing_writer(studio)
            raise ModelUnavailable(missing.message, missing.action)
        model = ready[0].id
    elif model not in ("auto", "", SERVER) and not (card := studio.models.card(model)).writes_notes:
        able = ", ".join(other.id for other in chat_models(studio.models) if other.writes_notes)
        raise BadInput(
            f"{card.name} cannot write notes that can be trusted. "
            f"Choose `{SERVER}` for your chat server, or one of: {able}."
        )
    return choose_route(studio, ConverseOptions(model, speech=None), context)


def _ready(studio: Studio) -> list[Card]:
    cards = [*omni_models(studio.models), *studio.models.ready("chat")]
    return [card for card in cards if card.writes_notes]
