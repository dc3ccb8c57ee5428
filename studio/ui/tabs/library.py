"""Library: past takes and transcripts, to play, search, reuse and delete."""

from typing import Any, Literal

import gradio as gr
from pydantic import NonNegativeInt

from studio.library.takes import Take
from studio.library.transcripts import StoredTranscript
from studio.tasks.studio import Studio
from studio.text.transcript.export import MEDIA_TYPES
from studio.ui.page import Page, Tab, html, script
from studio.ui.takes import card_of, excerpt, take_row
from studio.ui.voice_picker import language_name

_PAGE = 20

Kind = Literal["take", "transcript"]


def build(page: Page) -> None:
    studio, library = page.studio, page.studio.library
    with gr.Row(equal_height=True):
        gr.Textbox(
            label="Search the Library",
            placeholder="Words, a title, a voice or a model",
            max_lines=1,
            interactive=True,
            scale=3,
            elem_id="library-query",
        )
        with gr.Column(min_width=200):
            html('<div id="library-kind" class="studio-card"></div>')
    html('<div id="library-items" class="studio-stack"></div>')

    def items(query: str, kind: Kind | Literal[""], number: NonNegativeInt) -> dict[str, Any]:
        """One page, newest first. A number past the end gives the last page."""
        found: list[Take | StoredTranscript] = []
        if kind != "transcript":
            found += library.takes.search(query, (number + 1) * _PAGE + 1)
        if kind != "take":
            found += library.transcripts.search(query, (number + 1) * _PAGE + 1)
        found.sort(key=lambda item: item.created, reverse=True)
        number = min(number, max(0, len(found) - 1) // _PAGE)
        rest = found[number * _PAGE :]
        rows = [
            take_row(studio, item) if isinstance(item, Take) else _transcript_row(studio, item)
            for item in rest[:_PAGE]
        ]
        return {"rows": rows, "number": number, "more": len(rest) > _PAGE}

    def text(id: str) -> str:
        return library.transcripts.get(id).text

    def rename(id: str, title: str) -> None:
        library.transcripts.rename(id, title)

    def delete(kind: Kind, id: str) -> None:
        (library.takes if kind == "take" else library.transcripts).delete(id)

    page.answer("library", items, text, rename, delete)
    script("library")


def _transcript_row(studio: Studio, stored: StoredTranscript) -> dict[str, Any]:
    card = card_of(studio, stored.settings)
    facts = [
        "Transcript",
        language_name(stored.language),
        card and card.name,
        stored.settings.get("translate") and "translated",
    ]
    return {
        "kind": "transcript",
        "id": stored.id,
        "created": stored.created,
        "title": stored.title,
        "text": excerpt(stored.text),
        "seconds": stored.seconds,
        "facts": list(filter(None, facts)),
        "audio": f"/studio/recordings/{stored.id}" if stored.recording else "",
        "formats": list(MEDIA_TYPES),
    }


TAB = Tab("library", "Library", "Your takes and transcripts", 70, build)
