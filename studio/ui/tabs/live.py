"""Live captions: talk, and read the words as they come."""

from typing import Any

import gradio as gr

from studio.text.transcript.export import MEDIA_TYPES
from studio.ui.listening import answer_choices
from studio.ui.page import Page, Tab, html, script

# No larger model is loaded for someone who may just be looking at the tab.
_WARM_UP_MB = 1500


def build(page: Page) -> None:
    studio, transcripts = page.studio, page.studio.library.transcripts
    with gr.Row():
        with gr.Column(scale=7, min_width=320):
            html('<div id="live-captions"></div>')
        with gr.Column(scale=3, min_width=280):
            html('<div id="live-settings" class="studio-stack"></div>')

    def warm_up() -> None:
        for card in studio.models.ready("live")[:1]:
            if card.memory_mb <= _WARM_UP_MB and not card.first_load_check:
                studio.models.start(card, "live")

    def latest(since: str) -> dict[str, Any] | None:
        """What a page was captioning when it was closed, or lost the studio."""
        for found in transcripts.noted("live", since)[-1:]:
            # Read first, so that lines written meanwhile are asked for again.
            growing = bool(transcripts.get(found).notes.get("writer"))
            lines = [text for text, *_ in transcripts.lines(found) if text]
            return {"id": found, "lines": lines, "growing": growing, "formats": list(MEDIA_TYPES)}
        return None

    page.answer("live", warm_up, latest)
    answer_choices(page, "live")
    script("live/tab")


TAB = Tab("live", "Live captions", "Captions from a microphone or a call", build)
