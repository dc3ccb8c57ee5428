"""The functions that the Script tab's JavaScript calls."""

from contextlib import nullcontext
from dataclasses import replace

from pydantic import NonNegativeInt

from studio.context import Context, Notice
from studio.documents.structure import Part
from studio.errors import BadInput
from studio.tasks.projects import arranging, editing, exporting, rendering
from studio.tasks.projects.casting import role
from studio.tasks.projects.planning import plan
from studio.tasks.speak.options import SpeechOptions
from studio.text.pronounce.dictionary import Entry
from studio.ui.page import Page
from studio.ui.script import views
from studio.ui.script.views import View


def answer_projects(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def listed() -> list[View]:
        return [{"id": p.id, "title": p.title, "created": p.created} for p in projects.all()]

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
        return {"id": editing.create_project(studio, script).id, "notices": context.notices}

    def state(project: str, offset: NonNegativeInt, query: str, to_check: bool) -> View:
        return views.state(studio, plan(studio, project), offset, query, to_check)

    def configure(project: str, title: str | None = None, proof: bool | None = None) -> None:
        editing.configure(studio, project, title, proof)

    def render(project: str) -> None:
        rendering.render(studio, project)

    def pause(project: str) -> None:
        rendering.pause(studio, project)

    def export(
        project: str,
        format: str,
        loudness: float = exporting.LOUDNESS,
        rate: int | None = None,
        kbps: int | None = None,
    ) -> None:
        exporting.start_audio_export(
            studio, project, format, loudness, exporting.Encoding(rate, kbps)
        )

    def set_credits(project: str, author: str, narrator: str) -> None:
        editing.set_credits(studio, project, author, narrator)

    def set_cover(project: str, upload: str = "", name: str = "") -> None:
        with page.uploads.use_once(upload) if upload else nullcontext() as picture:
            editing.set_cover(studio, project, picture, name)

    def delete(project: str) -> None:
        editing.delete_project(studio, project)

    page.answer("script", listed, create, state, configure, delete)
    page.answer("script", render, pause, export, set_credits, set_cover)


def answer_edits(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def whole_text(project: str) -> str:
        return editing.whole_text(studio, project)

    def edit_whole_text(project: str, text: str) -> str:
        """Returns the text as it is stored."""
        editing.edit_whole_text(studio, project, text)
        return whole_text(project)

    def replace_text(
        context: Context, project: str, upload: str, name: str, include: tuple[Part, ...] = ()
    ) -> list[Notice]:
        with page.uploads.use_once(upload) as path:
            script = editing.read_for(
                studio, path, project, name=name, include=include, context=context
            )
        editing.replace_script(studio, project, script)
        return context.notices

    def edit(line: int, text: str, speaker: str) -> None:
        editing.edit_line(studio, line, text, speaker)

    def redo(context: Context, line: int) -> list[Notice]:
        editing.redo(studio, line, context)
        return context.notices

    def perform(context: Context, line: int, upload: str, name: str) -> list[Notice]:
        with page.uploads.use_once(upload) as clip:
            editing.perform_line(studio, line, clip, name, context)
        return context.notices

    def pick(line: int, take: str) -> None:
        editing.pick(studio, line, take)

    def accept(take: str) -> None:
        projects.takes.accept(take)

    def set_voice(project: str, speaker: str, voice: str) -> None:
        voices = projects.get(project).voices
        old = role(studio, voices, speaker).options
        if voice != old.voice:
            new = SpeechOptions(voice=voice, normalise=old.normalise, seed=old.seed)
            new = replace(new, speed=old.speed)
            card = role(studio, voices | {speaker: new.to_dict()}, speaker).card
            if card and card.instructions != "no":
                new = replace(new, instructions=old.instructions)
            editing.set_voice(studio, project, speaker, new)

    def set_delivery(project: str, speaker: str, speed: float, instructions: str) -> None:
        if (voice := projects.get(project).voices.get(speaker)) is not None:
            new = replace(SpeechOptions(**voice), speed=speed, instructions=instructions)
            editing.set_voice(studio, project, speaker, new)

    def add_speaker(project: str, name: str) -> str:
        return arranging.add_speaker(studio, project, name)

    def rename_speaker(project: str, speaker: str, name: str) -> None:
        arranging.rename_speaker(studio, project, speaker, name)

    def remove_speaker(project: str, speaker: str) -> None:
        arranging.remove_speaker(studio, project, speaker)

    def start_chapter(project: str, position: NonNegativeInt, title: str) -> None:
        arranging.start_chapter(studio, project, position, title)

    def rename_chapter(project: str, start: NonNegativeInt, title: str) -> None:
        arranging.rename_chapter(studio, project, start, title)

    def join_chapter(project: str, start: NonNegativeInt) -> None:
        arranging.join_chapter(studio, project, start)

    page.answer("script", whole_text, edit_whole_text, replace_text, edit, redo, pick, accept)
    page.answer("script", set_voice, set_delivery, add_speaker, rename_speaker, remove_speaker)
    page.answer("script", start_chapter, rename_chapter, join_chapter, perform)


def answer_dictionary(page: Page) -> None:
    dictionary = page.studio.library.dictionary

    def entries() -> list[Entry]:
        return dictionary.entries()

    def put(written: str, spoken: str) -> Entry | None:
        """Returns the entry that it replaces."""
        before = dictionary.entries()
        dictionary.put(written, spoken)
        return next(iter(set(before) - set(dictionary.entries())), None)

    def remove(written: str) -> None:
        dictionary.delete(written)

    page.answer("dictionary", entries, put, remove)
