"""The Speak tab: text to speech, played while it is being synthesised."""

from typing import Any

import gradio as gr

from studio.catalog.presets import MAX_SPEED, MIN_SPEED
from studio.errors import BadInput, NotFound
from studio.tasks.speak.cues import shown_cue
from studio.tasks.speak.enrol import latest_work
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import text_phonemes
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.speech import preview
from studio.tasks.studio import Studio
from studio.ui.jobs import job_view
from studio.ui.page import Page, Tab, html, script
from studio.ui.performing import answer_performing
from studio.ui.takes import take_row
from studio.ui.voice_picker import language_name, usable_cards

_PREVIEWED = 200
_RECENT = 4


def build(page: Page) -> None:
    with gr.Row(elem_id="speak-columns"):
        with gr.Column(scale=5, min_width=320):
            gr.Textbox(
                label="Text",
                placeholder="Type or paste what you want to hear.",
                info="Ctrl+Enter speaks. [pause 1s] adds a silence.",
                lines=5,
                max_lines=14,
                interactive=True,
                elem_id="speak-text",
            )
            html('<div id="speak-samples"></div>')
            with gr.Row(equal_height=True):
                with gr.Column(min_width=260):
                    html('<div id="speak-voice"></div>')
                gr.Slider(
                    MIN_SPEED,
                    MAX_SPEED,
                    1.0,
                    step=0.05,
                    label="Speed",
                    buttons=[],
                    interactive=True,
                    min_width=260,
                    elem_id="speak-speed",
                )
            html('<div id="speak-main" class="studio-stack"></div>')
        with gr.Column(scale=3, min_width=300):
            html('<div id="speak-side" class="studio-stack"></div>')
    _answer(page, page.studio)
    answer_performing(page)
    script("speak/tab")


def _answer(page: Page, studio: Studio) -> None:
    takes = studio.library.takes

    def form(model: str, voice: str, language: str) -> dict[str, Any]:
        """Which controls to show. They follow from the card of the model that would speak."""
        cards = usable_cards(studio, "speak", "clone", "design")
        try:
            plan = plan_speech(studio, SpeechOptions(model=model, voice=voice, language=language))
        except NotFound as error:
            raise BadInput("The model that these settings use is no longer available.") from error
        card = plan.card
        if card not in cards and (model != "auto" or plan.voice_is_named):
            if not studio.models.fetched_when_named(card):
                raise BadInput(f"{card.name} is not downloaded. Download it on the System tab.")
            cards.append(card)
        codes = card.languages if card.detects_language else []
        return {
            "models": [("Automatic", "auto"), *((one.name, one.id) for one in cards)],
            "model": card.id if model != "auto" else "auto",
            "voice": plan.options.voice or voice,
            "language": plan.requested.language,
            "languages": sorted((language_name(code), code) for code in codes),
            "instructions": card.instructions,
            "proof": card.proof_by_default,
            "controls": card.controls,
        }

    def suited(text: str, voice: str, last: str) -> str:
        """The default voice for the text's language, unless the user picked `voice`.

        It was not picked if it is the default voice, or the `last` that this function returned.
        """
        if voice not in (last, plan_speech(studio, SpeechOptions()).options.voice):
            return voice
        return plan_speech(studio, SpeechOptions(), text).options.voice

    def reading(text: str, options: SpeechOptions, phonemes: bool = False) -> dict[str, Any]:
        spoken = [piece.spoken for piece in preview(studio, options, text)[0]]
        spoken = text_phonemes(studio, options, text) if phonemes else spoken
        return {"spoken": spoken[:_PREVIEWED], "more": len(spoken[_PREVIEWED:])}

    def learning(voice: str) -> dict[str, Any] | None:
        own = studio.library.voices.find(voice)
        return job_view(latest_work(studio.jobs, own)) if own else None

    def recent() -> list[dict[str, Any]]:
        return [take_row(studio, found) for found in takes.search(limit=_RECENT)]

    def take(id: str) -> dict[str, Any] | None:
        try:
            found = takes.get(id)
        except NotFound:
            return None
        settings = found.settings | ({"voice": found.voice_id} if found.voice_id else {})
        cues = list(map(shown_cue, takes.cues(id)))
        return take_row(studio, found) | {"text": found.text, "settings": settings, "cues": cues}

    page.answer("speak", form, suited, reading, learning, recent, take)


TAB = Tab("speak", "Speak", "Turn text into speech", 10, build)
