"""The project that stands for a file, which `say -f`, `dub` and their routes render in one go."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from studio.context import Context, Notice
from studio.documents.script import Script
from studio.jobs import Job
from studio.library.projects import Project, Projects
from studio.tasks.projects.casting import (
    NARRATOR,
    cast_voices,
    narrator_voice,
    role,
    stored_options,
)
from studio.tasks.projects.chapters import Chapters, includes
from studio.tasks.projects.editing import create_project, tidy_title, wants_verification
from studio.tasks.projects.planning import plan
from studio.tasks.projects.rendering import job_key, make_missing, render_lock
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.studio import Studio


def source_key(path: Path, *, video: bool = False) -> str:
    """The `Project.source` by which a later run on the same file finds its project."""
    return ascii(f"dub {path.resolve()}" if video else str(path.resolve()))


@contextmanager
def rendering_file(
    studio: Studio,
    source: str | None,
    script: Script,
    options: SpeechOptions,
    cast: Mapping[str, str] | None,
    *,
    title: str = "",
    narrator: str = "",
    chapters: Chapters = None,
    context: Context,
) -> Iterator[tuple[Project, Job[None]]]:
    """Create or update a file's project, and render it for as long as the block lasts.

    With no `source`, the project is temporary and is deleted when the block ends. `title` and
    `narrator`, if given, replace what was typed on the page.
    """
    projects = studio.library.projects
    known = projects.from_source(source) if source else None
    project = known or create_project(
        studio, script, options, cast=cast, source=source, temporary=not source, context=context
    )
    try:
        with render_lock(projects, project.id):
            project = replace(
                project,
                title=tidy_title(title) or project.title,
                author=script.author or project.author,
                narrator=tidy_title(narrator) or project.narrator,
            )
            projects.configure(project)
            if known:
                project = _update(studio, project, script, options, cast)
            job = studio.jobs.start(
                f"Making the audio for {project.title}",
                partial(make_missing, studio, project.id, chapters=chapters),
                job_key(project.id),
            )
            try:
                yield project, job
            finally:
                job.cancel()
                job.finished.wait(5)
            projects.takes.prune(project.id)
    finally:
        # A first run that failed before its first take leaves nothing in the library either.
        if not known and not (source and projects.takes.any(project.id)):
            projects.delete(project.id)


def _update(
    studio: Studio,
    project: Project,
    script: Script,
    options: SpeechOptions,
    cast: Mapping[str, str] | None,
) -> Project:
    projects, proof = studio.library.projects, wants_verification(studio, options)
    voices = cast_voices(
        studio, narrator_voice(studio, options, script), script.speakers, cast, script=script
    )
    with projects.planning, projects.locked(project.id):
        projects.replace_script(project.id, script)
        projects.configure(replace(project, voices=voices, proof=proof))
        projects.set_cover(project.id, script.cover or projects.cover(project.id))
    # The lines still hold the last run's takes, which must not be played.
    return plan(studio, project.id)


def with_default_proof(studio: Studio, options: SpeechOptions) -> SpeechOptions:
    """Verify by ASR only where the model's card asks for it, unless the options say otherwise.

    That is the rule for a single take. A project made on the page is verified by default.
    """
    if with_preset(studio, options).proof is not None:
        return options
    card = role(studio, {NARRATOR: stored_options(studio, options)}, NARRATOR).card
    return replace(options, proof=bool(card and card.proof_by_default))


def flagged_notices(
    projects: Projects, project: Project, chapters: Chapters = None
) -> Iterator[Notice]:
    """One notice for each line whose take failed ASR verification."""
    for row in projects.page(project.id, 0, -1, to_check=True)[0] if project.proof else ():
        take = projects.takes.get(row.take) if row.take else None
        if take and take.flagged and take.verdict and includes(chapters, row.chapter):
            yield take.verdict.notice()
