"""The stock voices, by language, each with a preview."""

from typing import Any

import gradio as gr

from studio.catalog.cards import Card, StockVoice
from studio.tasks.speak.voice_choice import stock_voices
from studio.text.scripts import base_language
from studio.ui.choices import kept, language_name, usable_cards
from studio.ui.page import Page, escape, friendly, widget
from studio.ui.voices.shelf import preview_button, preview_url


def build(page: Page) -> None:
    with gr.Row(elem_id="voices-filter"):
        gr.HTML('<h2 class="studio-heading">Stock voices</h2>', apply_default_css=False)
        language = gr.Dropdown(
            [("All languages", "")], label="Language", container=False, filterable=False, scale=0
        )
    grid = widget("voice-list", "${value}", value="", elem_id="voices-stock")

    def listing(wanted: str | None) -> tuple[Any, str]:
        found = [
            (card, voice)
            for card in usable_cards(page.studio, "speak")
            for voice in stock_voices(page.studio, card)
        ]
        codes = {base_language(voice.language) for _, voice in found}
        choices = [("All languages", ""), *sorted((language_name(code), code) for code in codes)]
        wanted = kept(wanted, choices)
        tiles = [_tile(*it) for it in found if wanted in ("", base_language(it[1].language))]
        empty = '<p class="studio-empty">Download a speaking model on the System tab.</p>'
        html = f'<div class="voices-grid">{"".join(tiles)}</div>' if tiles else empty
        return gr.Dropdown(choices, value=wanted), html

    page.on_show(listing, [language], [language, grid])
    language.input(friendly(listing), language, [language, grid], show_progress="hidden")


def _tile(card: Card, voice: StockVoice) -> str:
    about = f"{voice.description or language_name(voice.language)} · {card.name}"
    return (
        f'<article class="studio-card voices-head" title="{escape(voice.id)}">'
        f"{preview_button(voice.name, preview_url(voice=voice.id, model=card.id))}"
        f'<div><h3>{escape(voice.name)}</h3><p class="studio-muted">{escape(about)}</p></div>'
        "</article>"
    )
