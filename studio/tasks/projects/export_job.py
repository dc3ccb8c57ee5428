"""Exporting a project in the background, to a file that the page downloads.

The file lasts until the next export of its kind, the project's deletion or the studio's exit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal, get_args

from studio.context import Context
from studio.errors import NotFound
from studio.files import discard
from studio.jobs import Job, Jobs
from studio.tasks.projects.casting import digest
from studio.tasks.projects.planning import plan
from studio.tasks.projects.shops import Table
from studio.tasks.studio import Studio

Kind = Literal["audio", "video"]


@dataclass(frozen=True)
class Exported:
    seconds: float

    # For a ZIP for audiobook shops: one row for each file, under `mastering.HEADINGS`.
    checks: Table = ()


@dataclass(frozen=True)
class Download:
    path: Path
    name: str
    exported: Exported
    # A digest of the project at the time of the export.
    version: str


def start(
    studio: Studio,
    project_id: str,
    kind: Kind,
    name: str,
    write: Callable[[Path, Context], Exported],
) -> Job[Download]:
    """`write` is given a path with the same suffix as `name`."""
    path = studio.scratch.path(PurePath(name).suffix)
    _discard_file(latest(studio.jobs, project_id, kind))

    def work(context: Context) -> Download:
        version = _version(studio, project_id, kind)
        return Download(path, name, write(path, context), version)

    return studio.jobs.start(f"Exporting {name}", work, f"export {kind} {project_id}")


def latest(jobs: Jobs, project_id: str, kind: Kind) -> Job[Download] | None:
    return jobs.latest(f"export {kind} {project_id}")


def is_current(studio: Studio, project_id: str, kind: Kind, download: Download) -> bool:
    """Whether exporting now would give the same file."""
    return download.version == _version(studio, project_id, kind)


def current_download(studio: Studio, project_id: str, kind: Kind) -> Download:
    job = latest(studio.jobs, project_id, kind)
    if job is None or job.state != "done":
        raise NotFound("That export is no longer available. Export the project again.")
    if not is_current(studio, project_id, kind, download := job.wait()):
        raise NotFound("The project has changed since that export. Export it again.")
    return download


def discard_all(jobs: Jobs, project_id: str) -> None:
    """Cancel a project's exports, and delete the files of those that have finished."""
    for kind in get_args(Kind):
        if job := latest(jobs, project_id, kind):
            job.cancel()
            _discard_file(job)


def _discard_file(job: Job[Download] | None) -> None:
    if job and job.state == "done":
        discard(job.wait().path, wait=False)


def _version(studio: Studio, project_id: str, kind: Kind) -> str:
    projects, project = studio.library.projects, plan(studio, project_id)
    if kind == "video":
        return digest(projects.contents(project_id))
    tags = project.title, project.author, project.narrator, projects.cover_digest(project_id)
    return digest(tags, project.chapters, projects.contents(project_id))
