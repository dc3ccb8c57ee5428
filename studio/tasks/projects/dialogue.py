"""Finding the dialogue in a book's prose, and undoing that."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from studio.context import Context, Notice
from studio.documents.dialogue import split_dialogue
from studio.documents.script import Chapter, Line, Script
from studio.errors import BadInput
from studio.library.projects import LinePlan, Project, SpokenFrom
from studio.tasks.projects.casting import NARRATOR, cast_voices, casting_notices, digest, role
from studio.tasks.projects.planning import plan
from studio.tasks.studio import Studio
from studio.text.dialogue.attribution import UNKNOWN


@dataclass(frozen=True)
class Found:
    """The speakers that were added, and counts of the lines that they and the others gained."""

    speakers: list[str]
    n_lines: int
    n_unsure: int


def with_dialogue(script: Script, context: Context | None = None) -> Script:
    """A script with its quotations given to characters, ready for `create_project`."""
    context = context or Context()
    context.report(0.0, "Finding the dialogue")
    split = split_dialogue(script, context.check)
    if split.lines == script.lines:
        message = "No dialogue was found that does not already have a speaker."
        context.notify(Notice("no_dialogue", message))
    elif set(split.speakers) - set(script.speakers) == {UNKNOWN.name}:
        message = (
            f"Characters are told apart only by English speech tags, so all the speech went to "
            f"one speaker, {UNKNOWN.name}. A chat server can tell them apart."
        )
        context.notify(Notice("dialogue_unattributed", message))
    return split


def find_dialogue(studio: Studio, project_id: str, context: Context | None = None) -> Found:
    """Split a stored project. Lines that stay with the narrator keep their takes."""
    projects, context = studio.library.projects, context or Context()
    project = plan(studio, project_id, context)
    old, narrator = projects.script(project), role(studio, project.voices, NARRATOR)
    new = with_dialogue(replace(old, language=narrator.options.language), context)
    if new.lines == old.lines:
        return Found([], 0, 0)
    with projects.planning, projects.locked(project_id) as project:
        if projects.script(project) != old:
            raise BadInput("The project was edited meanwhile. Find the dialogue again.")
        speakers = list(dict.fromkeys([*filter(None, project.voices), *new.speakers]))
        voices = cast_voices(studio, project.voices, speakers, script=new)
        before = {
            "text": _text_digest(old),
            "voices": project.voices,
            "rows": [asdict(row) for row in projects.rows(project)],
        }
        studio.library.project_records.put(project_id, "before dialogue", before)
        projects.replace_script(project_id, new)
        projects.configure(replace(project, voices=voices, source=None))
    context.notify(*casting_notices(studio, voices))
    plan(studio, project_id)

    def gained(field: str) -> int:
        now, then = (sum(bool(getattr(line, field)) for line in x.lines) for x in (new, old))
        return now - then

    return Found(
        [x for x in voices if x not in project.voices], gained("speaker"), gained("unsure")
    )


def can_undo_dialogue(studio: Studio, project_id: str) -> bool:
    return _undoable(studio, studio.library.projects.get(project_id)) is not None


def undo_dialogue(studio: Studio, project_id: str) -> None:
    """Restore the lines, speakers and takes from before the last `find_dialogue`."""
    projects = studio.library.projects
    with projects.planning, projects.locked(project_id) as project:
        if (before := _undoable(studio, project)) is None:
            raise BadInput(
                "Undo is possible only until the text is edited. To give a character's lines back "
                "to the narrator, remove that speaker."
            )
        chapters = [Chapter(title, []) for title in project.chapters]
        for old in before["rows"]:
            chapters[old["chapter"]].lines.append(Line(**old["line"]))
        projects.replace_script(project_id, Script(project.title, chapters))
        voices = {name: project.voices.get(name, was) for name, was in before["voices"].items()}
        projects.configure(replace(project, voices=voices))
        pairs = list(zip(projects.rows(project), before["rows"], strict=True))
        plans = [
            LinePlan(row.id, old["spoken"], old["take_key"], SpokenFrom(**old["spoken_from"]))
            for row, old in pairs
        ]
        projects.plan(project_id, "", plans)
        projects.takes.restore((row.id, old["take"]) for row, old in pairs)
        studio.library.project_records.put(project_id, "before dialogue", None)
    plan(studio, project_id)


def _undoable(studio: Studio, project: Project) -> dict[str, Any] | None:
    before: dict[str, Any] | None
    before = studio.library.project_records.get(project.id, "before dialogue")
    unedited = before and before["text"] == _text_digest(studio.library.projects.script(project))
    return before if unedited else None


def _text_digest(script: Script) -> str:
    """A digest of the words, pauses and structure, whoever speaks and wherever lines divide."""

    def text(line: Line) -> str:
        after = line.typed_pause_s, line.ends, line.heading
        words = "".join(line.written.split())
        return f"{line.lead_s or ''}{words}{after if after != (None, '', 0) else ''}"

    return digest(["".join(map(text, chapter.lines)) for chapter in script.chapters])
