"""Adding, renaming and removing a project's chapters and speakers."""

from collections.abc import Collection
from dataclasses import replace

from studio.documents.script import (
    CHAPTER_TITLE,
    SUBHEADING,
    Chapter,
    Line,
    Script,
    as_paragraph,
    split_lines,
    with_chapter_ends,
)
from studio.errors import BadInput, NotFound
from studio.library.projects import Project, Projects
from studio.tasks.projects.casting import NARRATOR, cast_voices, role
from studio.tasks.projects.editing import replace_script, tidy_title
from studio.tasks.projects.manuscript import joined
from studio.tasks.projects.planning import plan, plan_rows
from studio.tasks.studio import Studio

MAX_NAME_CHARS = 40


def start_chapter(studio: Studio, project_id: str, position: int, title: str) -> None:
    """Begin a chapter at a line. The title is read aloud, unless the line already says it."""
    project, chapters, index, at = _locate(studio.library.projects, project_id, position)
    if chapters[0].lines[0].start_s is not None:
        raise BadInput("A project made from subtitles cannot have chapters.")
    old, heading = chapters[index], _heading(studio, project, title)
    if old.lines[at].heading == CHAPTER_TITLE:
        raise BadInput("That is already a chapter's heading. Rename the chapter instead.")
    before, after, title = old.lines[:at], old.lines[at:], joined(heading)
    after = _as_subheadings(after[_n_lines_saying(title, after) :])
    new = Chapter(title, heading + after)
    chapters[index : index + 1] = [Chapter(old.title, before), new]
    replace_script(studio, project.id, Script(project.title, with_chapter_ends(chapters)))


def rename_chapter(studio: Studio, project_id: str, start: int, title: str) -> None:
    """`start` is the position of its first line. A title that is read aloud changes too."""
    project, chapters, index, _ = _locate(studio.library.projects, project_id, start)
    lines, heading = chapters[index].lines, _heading(studio, project, title)
    places = [at for at, line in enumerate(lines) if line.heading == CHAPTER_TITLE]
    if old := [lines[at] for at in places]:
        heading[0] = replace(heading[0], lead_s=old[0].lead_s)
        heading[-1] = replace(old[-1], written=heading[-1].written, lead_s=heading[-1].lead_s)
        lines = lines[: places[0]] + heading + lines[places[-1] + 1 :]
    chapters[index] = Chapter(joined(heading), lines)
    replace_script(studio, project_id, Script(project.title, chapters))


def join_chapter(studio: Studio, project_id: str, start: int) -> None:
    """Make a chapter part of the one before it. Its title becomes a subheading."""
    project, chapters, index, _ = _locate(studio.library.projects, project_id, start)
    if not index:
        raise BadInput("No chapter comes before this one.")
    lines = as_paragraph(chapters[index - 1].lines) + _as_subheadings(chapters.pop(index).lines)
    chapters[index - 1] = Chapter(chapters[index - 1].title, lines)
    replace_script(studio, project_id, Script(project.title, chapters))


def add_speaker(studio: Studio, project_id: str, name: str) -> str:
    """Give a new speaker an unused voice, and return the name as it is stored."""
    project = studio.library.projects.get(project_id)
    name = _free_name(project, name)
    voices = cast_voices(
        studio,
        project.voices,
        [*filter(None, project.voices), name],
        script=studio.library.projects.script(project),
    )
    voices.setdefault(name, voices[NARRATOR])
    studio.library.projects.configure(replace(project, voices=voices, source=None))
    plan(studio, project_id)
    return name


def rename_speaker(studio: Studio, project_id: str, speaker: str, name: str) -> None:
    project = studio.library.projects.get(project_id)
    _reassign(studio, project, speaker, _free_name(project, name, speaker))


def merge_speakers(studio: Studio, project_id: str, speaker: str, into: str) -> None:
    """Remove a speaker, and give the lines to another or to the narrator, in that one's voice."""
    project = studio.library.projects.get(project_id)
    if into == speaker:
        raise BadInput("Choose two different speakers to merge.")
    _require_speaker(project, into)
    _reassign(studio, project, speaker, into)


def set_speaker(studio: Studio, line_ids: Collection[int], speaker: str) -> None:
    """Give lines of one project to a speaker, or confirm theirs. They are no longer unsure."""
    projects = studio.library.projects
    if not (rows := list(map(projects.row, line_ids))):
        return
    with projects.planning, projects.locked(rows[0].project) as project:
        if any(row.project != project.id for row in rows):
            raise BadInput("Those sentences are in different projects.")
        _require_speaker(project, speaker)
        for row in map(projects.row, line_ids):
            projects.update_line(row.id, replace(row.line, speaker=speaker, unsure=False))
        projects.configure(replace(project, source=None))
        plan_rows(studio, project, map(projects.row, line_ids))


def _reassign(studio: Studio, project: Project, speaker: str, new_name: str) -> None:
    """Give a speaker's lines to a name. A new one keeps the voice, and so each line's take."""
    projects = studio.library.projects
    with projects.planning, projects.locked(project.id) as project:
        _require_speaker(project, speaker or None)
        voices = {
            new_name if name == speaker else name: voice
            for name, voice in project.voices.items()
            if name != speaker or new_name == speaker or new_name not in project.voices
        }
        for row in projects.rows(project):
            if row.line.speaker == speaker:
                unsure = row.line.unsure and bool(new_name)
                projects.update_line(row.id, replace(row.line, speaker=new_name, unsure=unsure))
        projects.configure(replace(project, voices=voices, source=None))
    plan(studio, project.id)


def _require_speaker(project: Project, speaker: str | None) -> None:
    if speaker not in project.voices:
        raise NotFound("That speaker is no longer in the project.")


def _as_subheadings(lines: list[Line]) -> list[Line]:
    return [replace(line, heading=SUBHEADING) if line.heading else line for line in lines]


def _free_name(project: Project, name: str, own: str = "") -> str:
    name = tidy_title(name)
    if not name[:1].isalpha() or len(name) > MAX_NAME_CHARS or set(name) & set(":："):
        raise BadInput(
            f"A speaker's name must start with a letter, have no colon, and be at most "
            f"{MAX_NAME_CHARS} characters long."
        )
    if name.casefold() in {"narrator", *(one.casefold() for one in project.voices if one != own)}:
        raise BadInput(f"There is already a speaker called {name}. Choose another name.")
    return name


def _heading(studio: Studio, project: Project, title: str) -> list[Line]:
    language = role(studio, project.voices, NARRATOR).language
    if not (lines := split_lines(tidy_title(title), language)):
        raise BadInput("A chapter's title needs a word or a number.")
    return as_paragraph(lines, CHAPTER_TITLE)


def _n_lines_saying(title: str, lines: list[Line]) -> int:
    """How many of the first lines together say exactly this title, in the narrator's voice."""
    for count, line in enumerate(lines, 1):
        said = joined(lines[:count])
        if line.speaker or not title.startswith(said):
            break
        if said == title:
            return count
    return 0


def _locate(
    projects: Projects, project_id: str, position: int
) -> tuple[Project, list[Chapter], int, int]:
    """The project, its chapters, and a line's chapter index and its index within that chapter."""
    project = projects.get(project_id)
    chapters = projects.script(project).chapters
    for index, chapter in enumerate(chapters):
        if position < len(chapter.lines):
            return project, chapters, index, position
        position -= len(chapter.lines)
    raise NotFound("That chapter is no longer in the project.")
