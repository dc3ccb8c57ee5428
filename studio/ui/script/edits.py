"""The functions that the page calls to change a project's text, takes and cast.

One that changes the text returns the change, for Undo. A line is named by its id, which does not
outlast a change to its words, so that an edit from a stale window is refused.
"""

from collections.abc import Callable
from dataclasses import replace

from studio.context import Context, Notice
from studio.documents.structure import Part
from studio.errors import NotFound
from studio.library.conflicts import StaleEdit, check_seen
from studio.library.projects import Projects, Row
from studio.tasks.projects import arranging, changes, editing
from studio.tasks.projects.casting import role
from studio.tasks.projects.changes import Change
from studio.tasks.speak.options import SpeechOptions
from studio.ui.page import Page
from studio.ui.script import views
from studio.ui.script.views import View


def _row(projects: Projects, project: str, line: int) -> Row:
    try:
        if (row := projects.row(line)).project == project:
            return row
    except NotFound:
        projects.get(project)
    raise StaleEdit("That sentence")


def answer_text(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def on_line(project: str, line: int, work: Callable[[Row], object]) -> Change | None:
        return changes.recorded(studio, project, lambda: work(_row(projects, project, line)))

    def whole_text(project: str) -> str:
        return editing.whole_text(studio, project)

    def edit_whole_text(project: str, text: str, base: str) -> Change | None:
        """`base` is the text that the edit began from."""
        if (wanted := changes.change_between(base, text)) is None:
            return None
        return changes.recorded(studio, project, lambda: apply(project, wanted))

    def apply(project: str, change: Change) -> None:
        changes.apply_change(studio, project, change)

    def replace_text(
        context: Context, project: str, upload: str, name: str, include: tuple[Part, ...] = ()
    ) -> View:
        with page.uploads.use_once(upload) as path:
            script = editing.read_for(
                studio, path, project, name=name, include=include, context=context
            )
        change = changes.recorded(
            studio, project, lambda: editing.replace_script(studio, project, script)
        )
        return {"change": change, "notices": context.notices}

    def edit(project: str, texts: dict[int, str]) -> Change | None:
        def work() -> None:
            for line in texts:
                _row(projects, project, line)
            editing.edit_lines(studio, project, texts)

        return changes.recorded(studio, project, work)

    def set_times(
        project: str, line: int, times: editing.Times, seen: editing.Times
    ) -> Change | None:
        return on_line(project, line, lambda _: editing.set_times(studio, line, times, seen))

    def start_chapter(project: str, line: int | None, title: str) -> Change | None:
        """With no line, the chapter is added at the end."""
        if line is None:
            return changes.recorded(
                studio, project, lambda: editing.append_chapter(studio, project, title)
            )
        return on_line(
            project, line, lambda row: arranging.start_chapter(studio, project, row.position, title)
        )

    def rename_chapter(project: str, line: int, title: str) -> Change | None:
        return on_line(
            project,
            line,
            lambda row: arranging.rename_chapter(studio, project, row.position, title),
        )

    def join_chapter(project: str, line: int) -> Change | None:
        return on_line(
            project, line, lambda row: arranging.join_chapter(studio, project, row.position)
        )

    page.answer("script", whole_text, edit_whole_text, apply, replace_text, edit)
    page.answer("script", set_times, start_chapter, rename_chapter, join_chapter)


def answer_takes(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def details(line: int) -> View | None:
        try:
            return views.details(projects, projects.row(line))
        except NotFound:
            return None

    def redo(context: Context, project: str, line: int) -> list[Notice]:
        editing.redo(studio, _row(projects, project, line).id, context)
        return context.notices

    def perform(context: Context, project: str, line: int, upload: str, name: str) -> list[Notice]:
        with page.uploads.use_once(upload) as clip:
            editing.perform_line(studio, _row(projects, project, line).id, clip, name, context)
        return context.notices

    def pick(project: str, line: int, take: str) -> None:
        editing.pick(studio, _row(projects, project, line).id, take)

    def accept(project: str, take: str) -> None:
        projects.takes.accept(take)

    page.answer("script", details, redo, perform, pick, accept)


def answer_cast(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def set_voice(project: str, speaker: str, voice: str, seen: str) -> None:
        with projects.editing:
            check_seen("That voice", member(project, speaker)["voice"], [seen, voice])
            voices = projects.get(project).voices
            if voice == (old := role(studio, voices, speaker).options).voice:
                return
            new = SpeechOptions(
                voice=voice, normalise=old.normalise, seed=old.seed, speed=old.speed
            )
            card = role(studio, voices | {speaker: new.to_dict()}, speaker).card
            if card and card.instructions != "no":
                new = replace(new, instructions=old.instructions)
            editing.set_voice(studio, project, speaker, new)

    def set_delivery(
        project: str, speaker: str, speed: float, instructions: str, seen: tuple[float, str | None]
    ) -> None:
        with projects.editing:
            stored = member(project, speaker)
            check_seen("That voice", (stored["speed"], stored["instructions"]), [seen])
            old = SpeechOptions(**projects.get(project).voices[speaker])
            new = replace(old, speed=speed, instructions=instructions)
            editing.set_voice(studio, project, speaker, new)

    def member(project: str, speaker: str) -> View:
        if speaker not in (found := projects.get(project)).voices:
            raise StaleEdit("That speaker")
        return views.cast_member(studio, found, speaker)

    def assign(project: str, seen: dict[int, str], speaker: str) -> Change | None:
        """`seen` gives the lines, each with the speaker that the window shows for it."""

        def work() -> None:
            stored = {line: _row(projects, project, line).line.speaker for line in seen}
            check_seen("That sentence", stored, [seen])
            arranging.set_speaker(studio, seen, speaker)

        return changes.recorded(studio, project, work)

    def add_speaker(project: str, name: str) -> str:
        return arranging.add_speaker(studio, project, name)

    def rename_speaker(project: str, speaker: str, name: str) -> None:
        arranging.rename_speaker(studio, project, speaker, name)

    def remove_speaker(project: str, speaker: str, into: str = "") -> View:
        """Its lines go to `into`, or the narrator. Returns the values for `restore_speaker`."""
        with projects.editing:
            member(project, speaker)
            found = projects.get(project)
            lines = [row.id for row in projects.rows(found) if row.line.speaker == speaker]
            arranging.merge_speakers(studio, project, speaker, into)
        return {"speaker": speaker, "voice": found.voices[speaker], "lines": lines, "into": into}

    def restore_speaker(
        project: str, speaker: str, voice: SpeechOptions, lines: set[int], into: str
    ) -> None:
        """A line that has been changed or given to someone else since stays as it is."""
        with projects.editing:
            name = arranging.add_speaker(studio, project, speaker)
            editing.set_voice(studio, project, name, voice)
            rows = projects.rows(projects.get(project))
            unchanged = [row.id for row in rows if row.id in lines and row.line.speaker == into]
            arranging.set_speaker(studio, unchanged, name)

    page.answer("script", set_voice, set_delivery, assign)
    page.answer("script", add_speaker, rename_speaker, remove_speaker, restore_speaker)
