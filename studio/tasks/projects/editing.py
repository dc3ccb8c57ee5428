"""Creating and editing a project. A line keeps its take unless its words or its voice change."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from studio.context import Context
from studio.documents.cover import read_cover
from studio.documents.script import (
    CHAPTER_TITLE,
    Chapter,
    Line,
    Script,
    as_paragraph,
    split_lines,
    with_chapter_ends,
)
from studio.documents.structure import Part
from studio.errors import BadInput, TooLarge
from studio.library.conflicts import check_seen
from studio.library.projects import Project
from studio.tasks.perform.performance import perform_source
from studio.tasks.projects import export_job, manuscript
from studio.tasks.projects.casting import (
    NARRATOR,
    cast_voices,
    casting_notices,
    narrator_voice,
    read_script,
    role,
    stored_options,
)
from studio.tasks.projects.line_takes import prepare_voices
from studio.tasks.projects.planning import plan
from studio.tasks.projects.rendering import pause
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.studio import Studio
from studio.text.lines import clean

MAX_TITLE_CHARS = 120
MAX_EDIT_CHARS = 10_000
MAX_CUE_S = 24 * 3600
_TITLE_WORDS = 6

# A subtitle's start and end, in seconds.
Times = tuple[float, float]


def create_project(
    studio: Studio,
    script: Script,
    options: SpeechOptions | None = None,
    *,
    cast: Mapping[str, str] | None = None,
    source: str | None = None,
    temporary: bool = False,
    context: Context | None = None,
) -> Project:
    """`options` are the narrator's, and `cast` names voices for speakers. No model is loaded.

    A `temporary` project is not listed, and does not outlast the studio, even after a crash.
    """
    options = options or SpeechOptions()
    voices = cast_voices(
        studio, narrator_voice(studio, options, script), script.speakers, cast, script=script
    )
    (context or Context()).notify(*casting_notices(studio, voices))
    opening = script.chapters[0].title or script.chapters[0].lines[0].written
    title = tidy_title(script.title) or tidy_title(
        " ".join(opening.split()[:_TITLE_WORDS]).rstrip(".,;:")
    )
    projects = studio.library.projects
    proof = wants_verification(studio, options)
    script = replace(script, title=title, author=tidy_title(script.author))
    scratch = studio.scratch.id if temporary else ""
    project_id = projects.create(script, voices, proof, source, scratch)
    try:
        return plan(studio, project_id, context)
    except BaseException:
        projects.delete(project_id)
        raise


def wants_verification(studio: Studio, options: SpeechOptions) -> bool:
    return with_preset(studio, options).proof is not False


def read_for(
    studio: Studio,
    source: Path | str,
    project_id: str | None = None,
    *,
    name: str = "",
    include: Collection[Part] = (),
    context: Context | None = None,
) -> Script:
    """Read a file or a pasted text, with an existing project's speakers and language if given."""
    voices = studio.library.projects.get(project_id).voices if project_id else {NARRATOR: {}}
    return read_script(studio, source, voices, list(filter(None, voices)), name, include, context)


def replace_script(studio: Studio, project_id: str, script: Script) -> Project:
    """Replace the whole text. The speakers keep their voices."""
    projects = studio.library.projects
    known = projects.get(project_id).voices
    speakers = list(dict.fromkeys([*filter(None, known), *script.speakers]))
    voices = cast_voices(studio, known, speakers, script=script)
    with projects.planning, projects.locked(project_id):
        projects.replace_script(project_id, script)
        project = projects.get(project_id)
        author = project.author or tidy_title(script.author)
        projects.configure(replace(project, voices=voices, source=None, author=author))
        if not projects.cover_digest(project_id):
            projects.set_cover(project_id, script.cover)
    return plan(studio, project_id)


def whole_text(studio: Studio, project_id: str) -> str:
    project = studio.library.projects.get(project_id)
    return manuscript.write(studio.library.projects.script(project), project.voices)


def edit_whole_text(studio: Studio, project_id: str, text: str) -> None:
    """Store an edited version of what `whole_text` returned."""
    project = studio.library.projects.get(project_id)
    old, language = (
        studio.library.projects.script(project),
        role(studio, project.voices, NARRATOR).language,
    )
    replace_script(studio, project_id, manuscript.read(text, old, project.voices, language))


def configure(
    studio: Studio, project_id: str, title: str | None = None, proof: bool | None = None
) -> None:
    projects = studio.library.projects
    with projects.locked(project_id) as project:
        if not (title := project.title if title is None else tidy_title(title)):
            raise BadInput("The project needs a title.")
        proof = project.proof if proof is None else proof
        projects.configure(replace(project, title=title, proof=proof))


def rename(studio: Studio, project_id: str, title: str, seen: str) -> None:
    """It is refused unless `seen` is still the project's title."""
    with studio.library.projects.locked(project_id) as project:
        check_seen("The name", project.title, [seen, tidy_title(title)])
        configure(studio, project_id, title)


def set_credit(
    studio: Studio,
    project_id: str,
    field: Literal["author", "narrator"],
    value: str,
    seen: Collection[str] | None = None,
) -> None:
    projects = studio.library.projects
    with projects.locked(project_id) as project:
        if seen is not None:
            check_seen(f"The {field}", getattr(project, field), [*map(tidy_title, [*seen, value])])
        credits = {"author": project.author, "narrator": project.narrator, field: tidy_title(value)}
        projects.configure(replace(project, author=credits["author"], narrator=credits["narrator"]))


def set_cover(studio: Studio, project_id: str, picture: Path | None, name: str = "") -> None:
    projects = studio.library.projects
    projects.set_cover(projects.get(project_id).id, read_cover(picture, name) if picture else b"")


def set_voice(studio: Studio, project_id: str, speaker: str, options: SpeechOptions) -> None:
    projects = studio.library.projects
    project = projects.get(project_id)
    voices = project.voices | {speaker: stored_options(studio, options)}
    projects.configure(replace(project, voices=voices, source=None))
    plan(studio, project_id)


def edit_line(studio: Studio, line_id: int, text: str, speaker: str) -> None:
    """Reword a line. Several sentences become several lines. A text with no words removes it."""
    plan(studio, _reword(studio, line_id, text, speaker))


def edit_lines(studio: Studio, project_id: str, texts: Mapping[int, str]) -> None:
    """Reword a project's lines, given by id: all of them, or none."""
    projects = studio.library.projects
    with projects.locked(project_id):
        for line_id, text in texts.items():
            _reword(studio, line_id, text, projects.row(line_id).line.speaker)
    plan(studio, project_id)


def _reword(studio: Studio, line_id: int, text: str, speaker: str) -> str:
    """Returns the project's id, for the caller to plan."""
    projects = studio.library.projects
    row = projects.row(line_id)
    project = projects.get(row.project)
    if len(text) > MAX_EDIT_CHARS:
        raise TooLarge(
            f"A sentence can have at most {MAX_EDIT_CHARS:,} characters. "
            "For more, use Edit the whole text."
        )
    named, text = manuscript.typed_speaker(text, row.line, project.voices)
    if named is not None:
        speakers = list(dict.fromkeys(filter(None, [*project.voices, speaker := named])))
        project = replace(project, voices=cast_voices(studio, project.voices, speakers))
    language = role(studio, project.voices, speaker).language
    lines = _in_place_of(row.line, manuscript.read_lines(clean(text), language, speaker))
    _, n_lines = projects.page(project.id, 0, 0)
    if not lines and n_lines == 1:
        raise BadInput("A project needs at least one sentence. Delete the project instead.")
    with projects.locked(project.id):
        if not lines and row.line.ends and 0 < row.position < n_lines - 1:
            # The line before now ends the paragraph or the chapter.
            (before,), _ = projects.page(project.id, row.position - 1, 1)
            if before.line.ends != "chapter":
                projects.update_line(before.id, replace(before.line, ends=row.line.ends))
        projects.replace_line(line_id, lines)
        if row.line.heading == CHAPTER_TITLE:
            titles = list(project.chapters)
            said = manuscript.joined(projects.title_lines(project.id, row.chapter))
            titles[row.chapter] = said or titles[row.chapter]
            projects.name_chapters(project.id, titles)
        # The project now differs from its file, so `say -f` must not overwrite it.
        projects.configure(replace(project, source=None))
    return project.id


def append_chapter(studio: Studio, project_id: str, title: str) -> None:
    """Add a chapter that holds only its heading."""
    project = studio.library.projects.get(project_id)
    chapters = studio.library.projects.script(project).chapters
    if chapters[0].lines[0].start_s is not None:
        raise BadInput("A project made from subtitles cannot have chapters.")
    if not (
        lines := split_lines(tidy_title(title), role(studio, project.voices, NARRATOR).language)
    ):
        raise BadInput("A chapter's title needs a word or a number.")
    chapters.append(Chapter(manuscript.joined(lines), as_paragraph(lines, CHAPTER_TITLE)))
    replace_script(studio, project_id, Script(project.title, with_chapter_ends(chapters)))


def set_times(studio: Studio, line_id: int, times: Times, seen: Times) -> None:
    """Move a subtitle, which must stay in order. It is refused unless its times are `seen`."""
    projects, (start_s, end_s) = studio.library.projects, times
    with projects.locked(projects.row(line_id).project) as project:
        row = projects.row(line_id)
        check_seen("That subtitle", (row.line.start_s, row.line.end_s), [seen])
        if not 0 <= start_s < end_s <= MAX_CUE_S:
            raise BadInput("A subtitle must end after it starts, and within 24 hours.")
        for other in projects.page(project.id, max(0, row.position - 1), 3)[0]:
            if (other.position - row.position) * ((other.line.start_s or 0) - start_s) < 0:
                raise BadInput(
                    "A subtitle must start between the one before it and the one after it. "
                    "To change their order, use Edit the whole text."
                )
        projects.update_line(line_id, replace(row.line, start_s=start_s, end_s=end_s))
        projects.configure(replace(project, source=None))


def redo(studio: Studio, line_id: int, context: Context | None = None) -> None:
    """Make a new take of a line, and use it."""
    projects = studio.library.projects
    maker = prepare_voices(studio, projects.row(line_id).project, context or Context())
    maker.make(projects.row(line_id), again=True)


def perform_line(studio: Studio, line_id: int, clip: Path, name: str, context: Context) -> None:
    """Make a new take of a line from a clip of someone acting it, and use it."""
    projects = studio.library.projects
    maker = prepare_voices(studio, projects.row(line_id).project, context)
    row = projects.row(line_id)
    done = perform_source(studio, clip, maker.options(row), row.line.written, context, name)
    maker.add_performed(row, done.audio)


def pick(studio: Studio, line_id: int, take_id: str) -> None:
    if not studio.library.projects.takes.pick(line_id, take_id, by_user=True):
        raise BadInput("That take has different words or a different voice. Reload the page.")


def delete_project(studio: Studio, project_id: str) -> None:
    pause(studio, project_id)
    export_job.discard_all(studio.jobs, project_id)
    studio.library.projects.delete(project_id)


def _in_place_of(old: Line, lines: list[Line]) -> list[Line]:
    """Give new lines the old line's times, or its place in the paragraph or heading."""
    if not lines:
        return []
    if old.start_s is not None:
        return [replace(old, written=manuscript.joined(lines), speaker=lines[0].speaker)]
    lines = [replace(x, unsure=old.unsure and x.speaker == old.speaker) for x in lines]
    if old.heading and not lines[0].speaker:
        lines = [replace(line, heading=old.heading, ends="") for line in lines]
    return [*lines[:-1], replace(lines[-1], ends=old.ends)]


def tidy_title(text: str) -> str:
    return " ".join(clean(text).split())[:MAX_TITLE_CHARS]
