"""Narrating a document in one go, as `say -f` does.

The file gets a project, so a second run synthesises only what is new or was not finished.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from studio.audio.clip import Audio
from studio.context import Context
from studio.documents.cover import read_cover
from studio.documents.script import Script
from studio.documents.structure import Part
from studio.errors import BadInput
from studio.files import protect_source
from studio.jobs import Job
from studio.library.projects import Project, Projects, Row
from studio.tasks.projects.casting import (
    NARRATOR,
    cast_voices,
    narrator_voice,
    read_script,
    stored_options,
)
from studio.tasks.projects.chapters import Chapters, includes, parse_chapters
from studio.tasks.projects.credits import NO_EXTRAS, Extras
from studio.tasks.projects.dialogue import dialogue_notices, with_dialogue
from studio.tasks.projects.dialogue_review import reviewed_script
from studio.tasks.projects.editing import tidy_title
from studio.tasks.projects.exporting import (
    DEFAULT_ENCODING,
    LOUDNESS,
    Encoding,
    check_targets,
    export,
)
from studio.tasks.projects.file_project import flagged_notices, rendering_file, source_key
from studio.tasks.projects.planning import Planner, planner_for
from studio.tasks.projects.shops import Table
from studio.tasks.projects.timeline import place, silence
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import phonemes
from studio.tasks.speak.prepare import set_up
from studio.tasks.studio import Studio

Cast = Mapping[str, str]


@dataclass(frozen=True)
class Book:
    """Which parts of a file to read and how, and metadata that overrides the file's own."""

    include: Collection[Part] = ()
    title: str = ""
    author: str = ""
    narrator: str = ""
    cover: Path | None = None
    # For an upload, the name that the file had on the user's computer.
    name: str = ""
    # Whether to give its quotations to characters, and to ask the chat server about unsure ones.
    dialogue: bool = False
    ask_chat: bool = False
    # The chapters to read, as in "1-3,5". Empty for all.
    chapters: str = ""


_NO_OVERRIDES = Book()


@dataclass(frozen=True)
class Narration:
    project: str
    seconds: float

    checks: Table = ()


@dataclass(frozen=True)
class Preview:
    """A script, and the words that will be said for each of its lines."""

    script: Script
    spoken: list[str]

    @property
    def pieces(self) -> list[str]:
        return [piece for words in self.spoken for piece in words.splitlines()]

    @property
    def labelled(self) -> list[str]:
        """Each line's words after its speaker, who is followed by `?` if unsure."""
        return [
            f"{line.speaker or 'Narrator'}{'?' if line.unsure else ''}: {' '.join(words.split())}"
            for line, words in zip(self.script.lines, self.spoken, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        script, spoken = self.script, (" ".join(words.split()) for words in self.spoken)
        chapters = [
            {
                "title": chapter.title,
                "lines": [
                    {"speaker": line.speaker, "written": line.written, "spoken": next(spoken)}
                    | ({"unsure": True} if line.unsure else {})
                    for line in chapter.lines
                ],
            }
            for chapter in script.chapters
        ]
        about = {"title": script.title, "author": script.author, "language": script.language}
        return about | {"chapters": chapters, "notices": list(map(str, script.notices))}


def preview_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    cast: Cast | None = None,
    book: Book = _NO_OVERRIDES,
    context: Context | None = None,
) -> Preview:
    """No model is loaded and nothing is stored."""
    script, chapters = _read(studio, path, options, cast, book, context := context or Context())
    planner, spoken = _planner(studio, path, script, options, cast), []
    script = _only(script, chapters)
    for line in script.lines:
        context.check()
        spoken.append(planner.spoken(line))
    return Preview(script, spoken)


def phoneme_lines(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    cast: Cast | None = None,
    book: Book = _NO_OVERRIDES,
    context: Context,
) -> Iterator[str]:
    """The phonemes of each sentence, from the voice that will say it."""
    script, chapters = _read(studio, path, options, cast, book, context)
    planner, setups = _planner(studio, path, script, options, cast), {}
    for line in _only(script, chapters).lines:
        if (wanted := planner.role(line)).voice_key not in setups:
            setups[wanted.voice_key] = set_up(studio, wanted.options, context)
        yield from phonemes(
            studio.models, setups[wanted.voice_key], planner.spoken(line).splitlines(), context
        )


def narrate_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    out: Path,
    *,
    subtitles: Path | None = None,
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
    extras: Extras = NO_EXTRAS,
    cast: Cast | None = None,
    book: Book = _NO_OVERRIDES,
    keep: bool = True,
    context: Context | None = None,
) -> Narration:
    """`cast` gives speakers their voices by name. Those that it leaves out get unused voices.

    Without `keep`, the project is temporary.
    """
    check_targets(out, subtitles, loudness, encoding, extras)
    protect_source(path, path.name, out, subtitles)
    script, chapters = _read(studio, path, options, cast, book, context := context or Context())
    source = source_key(path) if keep else None
    with rendering_file(
        studio,
        source,
        script,
        options,
        cast,
        title=book.title,
        narrator=book.narrator,
        chapters=chapters,
        context=context,
    ) as (project, job):
        job.wait(context)
        done = export(
            studio,
            project.id,
            out,
            subtitles_out=subtitles,
            loudness=loudness,
            encoding=encoding,
            chapters=chapters,
            extras=extras,
            context=context,
        )
        context.notify(*flagged_notices(studio.library.projects, project, chapters))
    return Narration(project.id, done.seconds, done.checks)


def play_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    subtitles: Path | None = None,
    cast: Cast | None = None,
    book: Book = _NO_OVERRIDES,
    context: Context | None = None,
) -> Iterator[Audio]:
    """The audio as it is made, all at the rate of its first chunk."""
    check_targets(None, subtitles, LOUDNESS)
    protect_source(path, path.name, subtitles)
    projects, rate, done_s, free_s = studio.library.projects, 0, 0.0, 0.0
    script, chapters = _read(studio, path, options, cast, book, context := context or Context())
    with rendering_file(
        studio,
        source_key(path),
        script,
        options,
        cast,
        title=book.title,
        narrator=book.narrator,
        chapters=chapters,
        context=context,
    ) as (project, job):
        rows = (row for row in projects.rows(project) if includes(chapters, row.chapter))
        flows = False
        for row, following in pairwise(chain(rows, [None])):
            assert row is not None
            take = projects.takes.get(_wait_for_take(projects, project, row, job, context))
            placed = place(take, row.line, free_s, following.line if following else None, flows)
            rate = rate or take.rate
            yield from silence(done_s, placed.start_s, rate)
            yield placed.shaped(projects.takes.audio(take), rate)
            done_s, free_s, flows = placed.end_s, placed.next_s, placed.flows
        yield from silence(done_s, free_s, rate)
        job.wait(context)
        export(
            studio, project.id, None, subtitles_out=subtitles, chapters=chapters, context=context
        )
    context.notify(*flagged_notices(projects, project, chapters))


def _wait_for_take(
    projects: Projects, project: Project, row: Row, job: Job[None], context: Context
) -> str:
    """Wait until the line's take has been made and, if required, verified."""
    while True:
        over, row = job.finished.is_set(), projects.row(row.id)
        if row.take and (not project.proof or projects.takes.get(row.take).verdict):
            return row.take
        if over:
            job.wait(context)
            raise BadInput("The project was changed while it was being played.")
        context.report(job.context.fraction, job.context.message)
        job.finished.wait(0.02)


def _read(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    cast: Cast | None,
    book: Book,
    context: Context,
) -> tuple[Script, Chapters]:
    """The whole script, since a character must have the same voice in any choice of chapters."""
    given = {NARRATOR: stored_options(studio, options)}
    script = read_script(studio, path, given, list(cast or ()), book.name, book.include, context)
    chapters = parse_chapters(book.chapters, len(script.chapters))
    if book.dialogue or book.ask_chat:
        script = with_dialogue(script, context)
        script = reviewed_script(studio, script, context, chapters) if book.ask_chat else script
        context.notify(*dialogue_notices(_only(script, chapters)))
    script = replace(
        script,
        title=tidy_title(book.title or script.title),
        author=tidy_title(book.author or script.author),
        cover=read_cover(book.cover) if book.cover else script.cover,
    )
    return script, chapters


def _only(script: Script, chapters: Chapters) -> Script:
    chosen = [one for at, one in enumerate(script.chapters) if includes(chapters, at)]
    return replace(script, chapters=chosen)


def _planner(
    studio: Studio, path: Path, script: Script, options: SpeechOptions, cast: Cast | None
) -> Planner:
    voices = cast_voices(
        studio, narrator_voice(studio, options, script), script.speakers, cast, script=script
    )
    # The file's project, if it has one, may have pronunciations of its own.
    project = studio.library.projects.from_source(source_key(path))
    return planner_for(studio, voices, script.lines, project.id if project else "")
