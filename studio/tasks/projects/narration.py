"""Narrating a document in one go, as `say -f` does.

The file gets a project, so a second run makes only what is new or was not finished.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from studio.audio.clip import Audio
from studio.documents.cover import read_cover
from studio.documents.script import Script
from studio.documents.structure import Part
from studio.errors import BadInput
from studio.files import spare_source
from studio.jobs import Job, OnProgress, ignore_progress
from studio.library.projects import Project, Row, Voices
from studio.tasks.projects.casting import (
    NARRATOR,
    cast_voices,
    narrating,
    read_script,
    role,
    stored,
)
from studio.tasks.projects.editing import create_project, proofs, tidy_title
from studio.tasks.projects.exporting import (
    LOUDNESS,
    USUAL_ENCODING,
    Encoding,
    check_targets,
    export,
)
from studio.tasks.projects.planning import Planner, plan
from studio.tasks.projects.rendering import held, job_key, make_missing
from studio.tasks.projects.shops import Table
from studio.tasks.projects.timeline import place, silence
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.phonemes import phonemes
from studio.tasks.speak.prepare import set_up
from studio.tasks.studio import Studio

Cast = Mapping[str, str]


@dataclass(frozen=True)
class Book:
    """Which parts of a file to read, and what to say of it in place of what it says itself."""

    include: Collection[Part] = ()
    title: str = ""
    author: str = ""
    narrator: str = ""
    cover: Path | None = None
    # Its owner's name for the file, if that is an upload.
    name: str = ""


_AS_IT_IS = Book()


@dataclass(frozen=True)
class Narration:
    """`notices` include a line for each sentence that proofing left flagged."""

    project: str
    seconds: float
    notices: tuple[str, ...]
    checks: Table = ()


@dataclass(frozen=True)
class Preview:
    """A script, and the words that will be said for each of its lines."""

    script: Script
    spoken: list[str]

    @property
    def pieces(self) -> list[str]:
        return [piece for words in self.spoken for piece in words.splitlines()]

    def to_dict(self) -> dict[str, Any]:
        script, spoken = self.script, (" ".join(words.split()) for words in self.spoken)
        chapters = [
            {
                "title": chapter.title,
                "lines": [
                    {"speaker": line.speaker, "written": line.written, "spoken": next(spoken)}
                    for line in chapter.lines
                ],
            }
            for chapter in script.chapters
        ]
        about = {"title": script.title, "author": script.author, "language": script.language}
        return about | {"chapters": chapters, "notices": list(script.notices)}


def preview_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    cast: Cast | None = None,
    book: Book = _AS_IT_IS,
) -> Preview:
    """No model is loaded and nothing is stored."""
    script, voices = _read(studio, path, options, cast, book)
    planner = Planner(studio, voices, script.lines)
    return Preview(script, [planner.spoken(line) for line in script.lines])


def spoken_lines(
    studio: Studio, path: Path, options: SpeechOptions, *, cast: Cast | None = None
) -> list[str]:
    """What will be said, a sentence a line."""
    return preview_file(studio, path, options, cast=cast).pieces


def phoneme_lines(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    cast: Cast | None = None,
    book: Book = _AS_IT_IS,
) -> Iterator[str]:
    """The phonemes of `spoken_lines`, each line's by its own voice."""
    script, voices = _read(studio, path, options, cast, book)
    planner, setups = Planner(studio, voices, script.lines), {}
    for line in script.lines:
        if (wanted := planner.role(line)).sound not in setups:
            setups[wanted.sound] = set_up(studio, wanted.options)
        yield from phonemes(studio.models, setups[wanted.sound], planner.spoken(line).splitlines())


def proofed_as_a_take(studio: Studio, options: SpeechOptions) -> SpeechOptions:
    """A project is proofed unless told not to be. This leaves that to the model, as a take does."""
    if with_preset(studio, options).proof is not None:
        return options
    card = role(studio, {NARRATOR: stored(studio, options)}, NARRATOR).card
    return replace(options, proof=bool(card and card.proof_by_default))


def narrate_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    out: Path,
    *,
    subtitles: Path | None = None,
    loudness: float = LOUDNESS,
    encoding: Encoding = USUAL_ENCODING,
    cast: Cast | None = None,
    book: Book = _AS_IT_IS,
    keep: bool = True,
    on_progress: OnProgress = ignore_progress,
) -> Narration:
    """`cast` gives speakers their voices by name. Those that it leaves out get unused ones."""
    check_targets(out, subtitles, loudness, encoding)
    spare_source(path, path.name, out, subtitles)
    with _rendering(studio, path, options, cast, book, keep) as (project, job, notices):
        notices += job.wait(on_progress)
        done = export(
            studio,
            project.id,
            out,
            subtitles_out=subtitles,
            loudness=loudness,
            encoding=encoding,
            on_progress=on_progress,
        )
        notices += (*done.notices, *flags(studio, project))
    return Narration(project.id, done.seconds, tuple(notices), done.checks)


def play_file(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    *,
    subtitles: Path | None = None,
    cast: Cast | None = None,
    book: Book = _AS_IT_IS,
    tell: Callable[[str], None],
) -> Iterator[Audio]:
    """The audio as it is made, all at the rate of its first chunk. Notices go to `tell`."""
    check_targets(None, subtitles, LOUDNESS)
    spare_source(path, path.name, subtitles)
    projects, rate, done_s, free_s = studio.library.projects, 0, 0.0, 0.0
    with _rendering(studio, path, options, cast, book) as (project, job, notices):
        for row, following in pairwise(chain(projects.rows(project), [None])):
            assert row is not None
            take = projects.takes.get(_awaited(studio, project, row, job))
            placed = place(take, row.line, free_s, following.line if following else None)
            rate = rate or take.rate
            yield from silence(done_s, placed.start_s, rate)
            yield placed.shaped(projects.takes.audio(take), rate)
            done_s, free_s = placed.end_s, placed.next_s
        yield from silence(done_s, free_s, rate)
        notices += job.wait()
        notices += export(studio, project.id, None, subtitles_out=subtitles).notices
    for notice in (*notices, *flags(studio, project)):
        tell(notice)


def _awaited(studio: Studio, project: Project, row: Row, job: Job[list[str]]) -> str:
    """The line's take, once it is made and checked."""
    projects = studio.library.projects
    while True:
        over, row = job.finished.is_set(), projects.row(row.id)
        if row.take and (not project.proof or projects.takes.get(row.take).verdict):
            return row.take
        if over:
            raise job.error or BadInput("The project was changed while it was being played.")
        job.finished.wait(0.02)


def _read(
    studio: Studio, path: Path, options: SpeechOptions, cast: Cast | None, book: Book
) -> tuple[Script, Voices]:
    given = {NARRATOR: stored(studio, options)}
    script = read_script(studio, path, given, list(cast or ()), book.name, book.include)
    script = replace(
        script,
        title=tidy_title(book.title or script.title),
        author=tidy_title(book.author or script.author),
        cover=read_cover(book.cover) if book.cover else script.cover,
    )
    return script, cast_voices(studio, narrating(studio, options, script), script.speakers, cast)


@contextmanager
def _rendering(
    studio: Studio,
    path: Path,
    options: SpeechOptions,
    cast: Cast | None,
    book: Book,
    keep: bool = True,
) -> Iterator[tuple[Project, Job[list[str]], list[str]]]:
    projects, source = studio.library.projects, ascii(str(path.resolve()))
    script, voices = _read(studio, path, options, cast, book)
    known, proof = projects.from_source(source), proofs(studio, options)
    project = known or create_project(studio, script, options, cast=cast, source=source)
    try:
        with held(studio, project.id):
            # What was typed on the page stays, unless the file or the command has its own.
            project = replace(
                project,
                title=tidy_title(book.title) or project.title,
                author=script.author or project.author,
                narrator=tidy_title(book.narrator) or project.narrator,
            )
            projects.configure(project)
            if known:
                with projects.planning, studio.library.store.write():
                    projects.replace_script(project.id, script)
                    projects.configure(replace(project, voices=voices, proof=proof))
                    projects.set_cover(project.id, script.cover or projects.cover(project.id))
                # Before anything plays, since the lines still hold the last run's takes.
                project = plan(studio, project.id)
            job: Job[list[str]] = studio.jobs.start(
                f"Making the audio for {project.title}",
                lambda job: make_missing(studio, project.id, job),
                job_key(project.id),
            )
            try:
                yield project, job, list(script.notices)
            finally:
                job.cancel()
                job.finished.wait(5)
            projects.takes.prune(project.id)
    finally:
        # A run that failed before its first take leaves nothing in the library.
        if not known and not (keep and projects.takes.any(project.id)):
            projects.delete(project.id)


def flags(studio: Studio, project: Project) -> Iterator[str]:
    projects = studio.library.projects
    for row in projects.page(project.id, 0, -1, to_check=True)[0] if project.proof else ():
        if row.take and (verdict := projects.takes.get(row.take).verdict):
            yield verdict.describe()
