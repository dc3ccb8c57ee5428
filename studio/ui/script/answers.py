"""The functions that the page calls to make and export projects, and for the dictionary."""

from contextlib import nullcontext
from typing import Literal

from studio.context import Context
from studio.documents.structure import Part
from studio.errors import BadInput
from studio.library.dictionary import checked
from studio.tasks.projects import editing, exporting, recasting, rendering
from studio.tasks.projects.credits import NO_EXTRAS, Extras
from studio.tasks.projects.planning import plan
from studio.tasks.projects.pronouncing import count_changes
from studio.text.pronounce.dictionary import Entry
from studio.ui.page import Page
from studio.ui.script import views
from studio.ui.script.views import View


def answer_projects(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def listed() -> list[View]:
        return [views.summary(projects, project) for project in projects.all()]

    def create(
        context: Context,
        text: str = "",
        upload: str = "",
        name: str = "",
        include: tuple[Part, ...] = (),
    ) -> View:
        if not upload and not text.strip():
            raise BadInput("Paste or type a script first, or import a file.")
        with page.uploads.use_once(upload) if upload else nullcontext(text) as source:
            script = editing.read_for(studio, source, name=name, include=include, context=context)
        project = editing.create_project(studio, script, context=context)
        return {"id": project.id, "notices": context.notices}

    def state(project: str, known: list[str]) -> View:
        recasting.follow_language(studio, project)
        return views.state(studio, plan(studio, project), known)

    def rename(project: str, title: str, seen: str) -> None:
        editing.rename(studio, project, title, seen)

    def set_proof(project: str, proof: bool) -> None:
        editing.configure(studio, project, proof=proof)

    def render(project: str, chapters: list[int] | None = None) -> None:
        rendering.render(studio, project, chapters)

    def pause(project: str) -> None:
        rendering.pause(studio, project)

    def export(
        project: str,
        format: str,
        loudness: float = exporting.LOUDNESS,
        rate: int | None = None,
        kbps: int | None = None,
        chapters: list[int] | None = None,
        extras: Extras = NO_EXTRAS,
    ) -> None:
        exporting.start_audio_export(
            studio, project, format, loudness, exporting.Encoding(rate, kbps), chapters, extras
        )

    def set_credit(
        project: str, field: Literal["author", "narrator"], value: str, seen: list[str]
    ) -> None:
        editing.set_credit(studio, project, field, value, seen)

    def set_cover(project: str, upload: str = "", name: str = "") -> None:
        with page.uploads.use_once(upload) if upload else nullcontext() as picture:
            editing.set_cover(studio, project, picture, name)

    def delete(project: str) -> None:
        editing.delete_project(studio, project)

    page.answer("script", listed, create, state, rename, set_proof, delete)
    page.answer("script", render, pause, export, set_credit, set_cover)


def answer_dictionary(page: Page) -> None:
    dictionary = page.studio.library.dictionary

    def entries(project: str) -> list[Entry]:
        """The project's own come first."""
        return sorted(dictionary.entries(project), key=lambda entry: not entry.project)

    def preview(
        written: str, spoken: str, match_case: bool | None, project: str, only_here: bool
    ) -> View | None:
        """What an entry would do, or None while it is incomplete."""
        try:
            entry = checked(written, spoken, match_case)
        except BadInput:
            return None
        count = None
        if project:
            count = count_changes(
                page.studio, project, written, spoken, match_case, only_here=only_here
            )
        return {"match_case": entry.match_case, "count": count}

    def put(
        written: str, spoken: str, match_case: bool | None = None, project: str = ""
    ) -> Entry | None:
        """Returns the entry that it replaces."""
        before = dictionary.own(project)
        dictionary.put(written, spoken, match_case, project)
        return next(iter(set(before) - set(dictionary.own(project))), None)

    def remove(written: str, project: str = "") -> None:
        dictionary.delete(written, project)

    page.answer("dictionary", entries, preview, put, remove)
