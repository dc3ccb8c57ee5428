"""Finding the dialogue in a book's prose, and undoing that."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

from studio.context import Context, Notice
from studio.documents.dialogue import paragraphs, split_dialogue
from studio.documents.script import Chapter, Line, Script
from studio.errors import BadInput
from studio.library.projects import LinePlan, Project, SpokenFrom
from studio.tasks.projects.casting import NARRATOR, cast_voices, casting_notices, digest, role
from studio.tasks.projects.manuscript import joined
from studio.tasks.projects.planning import plan
from studio.tasks.studio import Studio
from studio.text.dialogue.attribution import UNKNOWN
from studio.text.dialogue.quotes import find_quotes

# Enough of a book to show whether it has dialogue.
_SAMPLE_LINES = 1500


def has_unassigned_dialogue(studio: Studio, project_id: str) -> bool:
    """Whether the project is prose with speech in it, all read by the narrator."""
    projects = studio.library.projects
    lines = [row.line for row in projects.page(project_id, 0, _SAMPLE_LINES)[0]]
    if any(line.speaker or line.start_s is not None for line in lines):
        return False
    return len(find_quotes([joined(one) for one in paragraphs(lines)])) > 1


def with_dialogue(script: Script, context: Context | None = None) -> Script:
    """A script with its quotations given to characters, ready for `create_project`."""
    context = context or Context()
    context.report(0.0, "Finding the dialogue")
    split = split_dialogue(script, context.check)
    if split.lines == script.lines:
        message = "No dialogue was found that does not already have a speaker."
        context.notify(Notice("no_dialogue", message))
    return split


def dialogue_notices(script: Script) -> list[Notice]:
    """What the user should check, once the dialogue has been found."""
    if script.speakers == [UNKNOWN.name]:
        message = (
            f"Characters are told apart only by English speech tags, so all the speech went to "
            f"one speaker, {UNKNOWN.name}. A chat server can tell them apart."
        )
        return [Notice("dialogue_unattributed", message)]
    if n_unsure := sum(line.unsure for line in script.lines):
        n_spoken = sum(bool(line.speaker) for line in script.lines)
        message = (
            f"The speaker is unsure in {n_unsure:,} of the {n_spoken:,} sentences of dialogue. "
            "In a project, the page marks them for review."
        )
        return [Notice("speakers_unsure", message)]
    return []


def find_dialogue(studio: Studio, project_id: str, context: Context | None = None) -> bool:
    """Returns whether there was any. Lines that stay with the narrator keep their takes."""
    projects, context = studio.library.projects, context or Context()
    project = plan(studio, project_id, context)
    old, narrator = projects.script(project), role(studio, project.voices, NARRATOR)
    new = with_dialogue(replace(old, language=narrator.options.language), context)
    if new.lines == old.lines:
        return False
    with projects.editing, projects.planning, projects.locked(project_id) as project:
        if projects.script(project) != old:
            raise BadInput("The project was edited meanwhile. Find the dialogue again.")
        largest_first = (name for name, _ in Counter(x.speaker for x in new.lines).most_common())
        speakers = list(filter(None, dict.fromkeys([*project.voices, *largest_first])))
        voices = cast_voices(studio, project.voices, speakers, script=new)
        before = {
            "text": _text_digest(old),
            "voices": project.voices,
            "rows": [asdict(row) for row in projects.rows(project)],
        }
        studio.library.project_records.put(project_id, "before dialogue", before)
        projects.replace_script(project_id, new)
        projects.configure(replace(project, voices=voices, source=None))
    unattributed = dialogue_notices(new) if new.speakers == [UNKNOWN.name] else []
    context.notify(*unattributed, *casting_notices(studio, voices))
    plan(studio, project_id)
    return True


def job_key(project_id: str) -> str:
    """Finding and reviewing share it, so that only one of them runs at a time."""
    return f"dialogue {project_id}"


def can_undo_dialogue(studio: Studio, project_id: str) -> bool:
    return _undoable(studio, studio.library.projects.get(project_id)) is not None


def undo_dialogue(studio: Studio, project_id: str) -> None:
    """Restore the lines, speakers and takes from before the last `find_dialogue`."""
    projects = studio.library.projects
    with projects.editing, projects.planning, projects.locked(project_id) as project:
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
