"""The Speak tab: text to speech, played while it is being synthesised."""

from typing import Any

import gradio as gr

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
from studio.ui.takes import reusable_settings, take_row
from studio.ui.voice_picker import language_name, usable_cards

_PREVIEWED = 200
_RECENT = 5


def build(page: Page) -> None:
    with gr.Row(elem_id="speak-columns"):
        with gr.Column(scale=7, min_width=340):
            with gr.Column(elem_id="speak-composer"):
                html('<div id="speak-top" class="studio-row"></div>')
                gr.Textbox(
                    label="Text",
                    show_label=False,
                    placeholder="Type or paste what you want to hear. [pause 1s] adds a silence.",
                    lines=6,
                    max_lines=14,
                    interactive=True,
                    elem_id="speak-text",
                    elem_classes="studio-bare",
                )
                html('<div id="speak-controls" class="studio-stack"></div>')
            html('<div id="speak-main" class="studio-stack"></div>')
        with gr.Column(scale=3, min_width=290):
            html('<div id="speak-side" class="studio-stack"></div>')
    _answer(page, page.studio)
    answer_performing(page)
    script("speak/tab")


def _answer(page: Page, studio: Studio) -> None:
    takes = studio.library.takes

    def form(options: SpeechOptions, text: str = "") -> dict[str, Any]:
        """The voice, language and model that would speak the text, and that model's controls."""
        cards = usable_cards(studio, "speak", "clone", "design")
        text = text[: studio.settings.max_text_chars].encode(errors="ignore").decode().strip()
        try:
            plan = plan_speech(studio, options, text)
        except NotFound as error:
            raise BadInput("The model that these settings use is no longer available.") from error
        card, pinned = plan.card, options.model != "auto"
        if card not in cards and (pinned or plan.voice_is_named):
            if not studio.models.fetched_when_named(card):
                raise BadInput(f"{card.name} is not downloaded. Download it on the System tab.")
            cards.append(card)
        codes = {*(card.languages if card.detects_language else []), options.language} - {""}
        return {
            "models": [("Automatic", "auto"), *((one.name, one.id) for one in cards)],
            "model": card.id if pinned else "auto",
            "voice": plan.options.voice or options.voice,
            "language": language_name(plan.options.language.partition("-")[0]),
            "warnings": plan.warnings if text else [],
            "languages": sorted((language_name(code), code) for code in codes),
            "detects_language": card.detects_language,
            "instructions": card.instructions,
            "proof": card.proof_by_default,
            "controls": card.controls,
        }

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
        cues, settings = list(map(shown_cue, takes.cues(id))), reusable_settings(found)
        return take_row(studio, found) | {"text": found.text, "settings": settings, "cues": cues}

    page.answer("speak", form, reading, learning, recent, take)


TAB = Tab("speak", "Speak", "Turn text into speech", build)
