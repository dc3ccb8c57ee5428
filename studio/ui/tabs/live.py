"""Live captions: talk, and read the words as they come."""

from typing import Any

import gradio as gr

from studio.tasks.listen.editing import job_key
from studio.text.transcript.export import MEDIA_TYPES
from studio.ui.jobs import job_view
from studio.ui.listening import answer_choices
from studio.ui.page import Page, Tab, html, script

# No larger model is loaded for someone who may just be looking at the tab.
_WARM_UP_MB = 1500
_SPEAKER_NOTICES = ("speakers_unknown", "fewer_speakers")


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
            job = studio.jobs.latest(job_key(found))
            labelling = job_view(job) if job and job.state == "running" else None
            notes = transcripts.get(found).notes
            lines = [line for line in transcripts.attributed_lines(found) if line[2].strip()]
            return {
                "id": found,
                "lines": [text.strip() for *_, text in lines],
                "speakers": [speaker for _, speaker, _ in lines],
                "likenesses": notes.get("likenesses", []),
                "growing": growing,
                "labelling": labelling,
                "notices": [n for n in notes.get("notices", []) if n.code in _SPEAKER_NOTICES],
                "formats": list(MEDIA_TYPES),
            }
        return None

    page.answer("live", warm_up, latest)
    answer_choices(page, "live")
    script("live/tab")


TAB = Tab("live", "Live captions", "Captions from a microphone or a call", build)
