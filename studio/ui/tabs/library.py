"""Library: takes, projects and transcripts, to play, search, name, export and delete."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal

import gradio as gr
from pydantic import PositiveInt

from studio.errors import NotFound
from studio.library.projects import Project
from studio.library.transcripts import StoredTranscript
from studio.tasks.projects import editing
from studio.tasks.studio import Studio
from studio.text.search import matches
from studio.text.transcript.export import MEDIA_TYPES
from studio.ui.page import Page, Tab, html, script
from studio.ui.search import answer_search
from studio.ui.takes import card_of, excerpt, take_row
from studio.ui.voice_picker import language_name

Kind = Literal["take", "project", "transcript"]
Row = dict[str, Any]


def build(page: Page) -> None:
    with gr.Row(elem_id="library-filters"):
        gr.Textbox(
            label="Search the Library",
            show_label=False,
            placeholder="Search words, names and voices",
            max_lines=1,
            interactive=True,
            elem_id="library-query",
            elem_classes="studio-bare",
        )
        html('<div id="library-kind"></div>')
    html('<div id="library-items" class="studio-stack"></div>')
    answer_library(page)
    answer_search(page)
    script("library/tab")


def answer_library(page: Page) -> None:
    studio, library = page.studio, page.studio.library

    def described(stored: StoredTranscript) -> str:
        return " ".join([stored.title, *_transcript_row(studio, stored)["facts"]])

    def items(limit: PositiveInt, query: str = "", kind: Kind | Literal[""] = "") -> Row:
        """The newest rows that match, and whether there are more."""
        # A search covers what the rows show, which is not all stored, so it reads every take.
        most = -1 if query.strip() else limit + 1
        sources: dict[Kind, Callable[[], Iterable[Row]]] = {
            "take": lambda: _matching(
                ((take_row(studio, t), t.text) for t in library.takes.search("", most)), query
            ),
            "project": lambda: _matching(
                ((_project_row(p), " ".join(p.chapters)) for p in library.projects.all()), query
            ),
            "transcript": lambda: (
                _transcript_row(studio, stored)
                for stored in library.transcripts.search(query, limit + 1, described)
            ),
        }
        found = [
            row
            for name, source in sources.items()
            if kind in ("", name)
            for row in islice(source(), limit + 1)
        ]
        found.sort(key=lambda row: row["created"], reverse=True)
        rows = [_with_progress(studio, row) for row in found[:limit]]
        return {"rows": rows, "more": len(found) > limit}

    def rename(kind: Kind, id: str, title: str) -> None:
        if kind == "project":
            editing.configure(studio, id, title)
        else:
            (library.takes if kind == "take" else library.transcripts).rename(id, title)

    def delete(items: list[tuple[Kind, str]]) -> None:
        for kind, id in items:
            try:
                if kind == "project":
                    editing.delete_project(studio, id)
                else:
                    (library.takes if kind == "take" else library.transcripts).delete(id)
            except NotFound:
                # Another window has deleted it already.
                continue

    page.answer("library", items, rename, delete)


def _matching(rows: Iterable[tuple[Row, str]], query: str) -> Iterator[Row]:
    """`rows` pairs each row with its whole text."""
    for row, text in rows:
        if not query.strip() or matches(" ".join([row["title"], *row["facts"], text]), query):
            yield row


def _project_row(project: Project) -> Row:
    return {
        "kind": "project",
        "id": project.id,
        "created": project.created,
        "title": project.title,
        "seconds": 0,
        "facts": list(filter(None, ["Project", project.author])),
    }


def _with_progress(studio: Studio, row: Row) -> Row:
    """Add a project's length and state. That reads its lines, so it is only for rows in view."""
    if row["kind"] != "project":
        return row
    projects = studio.library.projects
    tally = projects.tally(projects.get(row["id"]))
    made = f"{tally.n_lines - tally.n_to_do:,} of {tally.n_lines:,} sentences made"
    state = made if tally.n_to_do else "Ready to export"
    return row | {"seconds": tally.seconds, "facts": [*row["facts"], state]}


def _transcript_row(studio: Studio, stored: StoredTranscript) -> Row:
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
        "text": excerpt(stored.text) or "No speech was heard.",
        "seconds": stored.seconds,
        "facts": list(filter(None, facts)),
        "audio": f"/studio/recordings/{stored.id}" if stored.recording else "",
        "formats": list(MEDIA_TYPES),
    }


TAB = Tab("library", "Library", "Your takes, projects and transcripts", build)
