"""Starting a project and changing it. Takes stay for every line that sounds the same."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from studio.errors import BadInput, TooLarge
from studio.library.projects import Project
from studio.tasks.narrate.casting import NARRATOR, cast_voices, read_script, role, stored
from studio.tasks.narrate.line_takes import TakeMaker
from studio.tasks.narrate.planning import plan
from studio.tasks.narrate.rendering import pause
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.studio import Studio
from studio.text.documents.script import Line, Script, split_lines
from studio.text.lines import clean, glue

MAX_TITLE_CHARS = 120
MAX_EDIT_CHARS = 10_000
_TITLE_WORDS = 6


def create_project(
    studio: Studio,
    script: Script,
    options: SpeechOptions | None = None,
    *,
    cast: Mapping[str, str] | None = None,
    source: str | None = None,
) -> Project:
    """`options` are the narrator's, and `cast` names voices for speakers. No model is loaded."""
    options = options or SpeechOptions()
    voices = cast_voices(studio, {NARRATOR: stored(studio, options)}, script.speakers, cast)
    opening = script.chapters[0].title or script.chapters[0].lines[0].written
    title = _title(script.title) or _title(" ".join(opening.split()[:_TITLE_WORDS]).rstrip(".,;:"))
    projects = studio.library.projects
    proof = proofs(studio, options)
    return plan(studio, projects.create(replace(script, title=title), voices, proof, source))


def proofs(studio: Studio, options: SpeechOptions) -> bool:
    return with_preset(studio, options).proof is not False


def read_for(studio: Studio, source: Path | str, project_id: str | None = None) -> Script:
    """Read a file or a pasted text for a project as it is cast, or else for a new one."""
    voices = studio.library.projects.get(project_id).voices if project_id else {NARRATOR: {}}
    return read_script(studio, source, voices, [name for name in voices if name])


def replace_script(studio: Studio, project_id: str, script: Script) -> Project:
    """Put a new version of the whole text in. The speakers keep their voices."""
    projects = studio.library.projects
    project = projects.get(project_id)
    voices = cast_voices(studio, project.voices, script.speakers)
    with studio.library.store.write():
        projects.replace_script(project_id, script)
        projects.configure(replace(project, voices=voices, source=None))
    return plan(studio, project_id)


def configure(studio: Studio, project_id: str, title: str, proof: bool) -> None:
    projects = studio.library.projects
    if not (title := _title(title)):
        raise BadInput("The project needs a title.")
    projects.configure(replace(projects.get(project_id), title=title, proof=proof))


def set_voice(studio: Studio, project_id: str, speaker: str, options: SpeechOptions) -> None:
    projects = studio.library.projects
    project = projects.get(project_id)
    voices = project.voices | {speaker: stored(studio, options)}
    projects.configure(replace(project, voices=voices, source=None))
    plan(studio, project_id)


def edit_line(studio: Studio, line_id: int, text: str, speaker: str) -> None:
    """Reword a line. Several sentences become several lines, and no words at all remove it."""
    projects = studio.library.projects
    row = projects.row(line_id)
    project = projects.get(row.project)
    if len(text) > MAX_EDIT_CHARS:
        raise TooLarge(
            f"One edit may have {MAX_EDIT_CHARS:,} characters. Use Replace text for more."
        )
    language = role(studio, project.voices, speaker).language
    lines = _in_place_of(row.line, split_lines(clean(text), language, speaker))
    if not lines and projects.tally(project).n_lines == 1:
        raise BadInput("A project needs one sentence at least. Delete the project instead.")
    with studio.library.store.write():
        projects.replace_line(line_id, lines)
        # From now on the project is no copy of its file, so `say -f` must not overwrite it.
        projects.configure(replace(project, source=None))
    plan(studio, project.id)


def redo(studio: Studio, line_id: int) -> None:
    """Make a new take of a line, and use it."""
    projects = studio.library.projects
    maker = TakeMaker(studio, projects.row(line_id).project)
    maker.prepare()
    maker.make(projects.row(line_id), again=True)


def pick(studio: Studio, line_id: int, take_id: str) -> None:
    if not studio.library.projects.takes.pick(line_id, take_id):
        raise BadInput("That take is of other words or another voice. Reload the page.")


def delete_project(studio: Studio, project_id: str) -> None:
    pause(studio, project_id)
    studio.library.projects.delete(project_id)


def editable(line: Line) -> str:
    """A line's text with its pauses, as `edit_line` would read it back."""
    lead, rest = (f"[pause {s:g}s]" if s else "" for s in (line.lead_s, line.pause_s))
    return f"{lead} {line.written} {rest}".strip()


def _in_place_of(old: Line, lines: list[Line]) -> list[Line]:
    if old.start_s is None or not lines:
        return lines
    written = ""
    for line in lines:
        written += glue(written, line.written) + line.written
    return [replace(old, written=written, speaker=lines[0].speaker)]


def _title(text: str) -> str:
    return " ".join(clean(text).split())[:MAX_TITLE_CHARS]
