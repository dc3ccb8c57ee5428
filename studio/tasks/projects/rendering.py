"""Rendering a project in the background. Stopping it, in any way, loses no finished sentence."""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from filelock import FileLock, Timeout

from studio.context import Context
from studio.errors import BadInput, BadTake, Cancelled, NotFound, StudioError, WorkerCrashed
from studio.files import private_folder
from studio.jobs import Job, Jobs
from studio.library.projects import Project, Projects, Row
from studio.tasks.projects.chapters import Chapters, check_chapters, includes
from studio.tasks.projects.line_takes import TakeMaker, prepare_voices
from studio.tasks.projects.planning import plan
from studio.tasks.studio import Studio

# If this many lines fail in a row, the cause is not their text, so the render stops.
_GIVE_UP_AFTER = 5
_RECOUNT_S = 1.0


def render(studio: Studio, project_id: str, chapters: Chapters = None) -> Job[None]:
    """Make every missing take, in a background job. A render of other chapters is stopped first."""
    projects, records = studio.library.projects, studio.library.project_records
    check_chapters(chapters, len(projects.get(project_id).chapters))
    if (chosen := chapters and sorted(chapters)) != records.get(project_id, "chapters"):
        pause(studio, project_id)
        records.put(project_id, "chapters", chosen)

    def work(context: Context) -> None:
        try:
            with render_lock(projects, project_id):
                make_missing(studio, project_id, context, chapters)
        except Cancelled:
            raise
        except Exception:
            projects.set_rendering(project_id, False)
            raise
        projects.set_rendering(project_id, False)

    title = f"Making the audio for {projects.get(project_id).title}"
    projects.set_rendering(project_id, True)
    return studio.jobs.start(title, work, job_key(project_id))


def latest_render(jobs: Jobs, project_id: str) -> Job[None] | None:
    """The latest render since the studio started, running or not."""
    return jobs.latest(job_key(project_id))


def pause(studio: Studio, project_id: str) -> None:
    studio.library.projects.set_rendering(project_id, False)
    if job := latest_render(studio.jobs, project_id):
        job.cancel()
        job.finished.wait(5)


def resume_interrupted(studio: Studio) -> list[Job[None]]:
    """Resume the renders that were running when the studio last stopped."""
    jobs = []
    for project in studio.library.projects.all():
        if project.rendering:
            chosen = studio.library.project_records.get(project.id, "chapters") or ()
            left = [index for index in chosen if index < len(project.chapters)]
            jobs.append(render(studio, project.id, left or None))
    return jobs


def job_key(project_id: str) -> str:
    return f"render {project_id}"


@contextmanager
def render_lock(projects: Projects, project_id: str) -> Iterator[None]:
    """Keep other processes that share this home from rendering the project."""
    title = projects.get(project_id).title
    lock = FileLock(private_folder(projects.takes.folder(project_id)) / "lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise BadInput(f"'{title}' is already being made. Wait for that, or stop it.") from None
    try:
        yield
    finally:
        lock.release()


def make_missing(
    studio: Studio, project_id: str, context: Context, chapters: Chapters = None
) -> None:
    """The work of a render, for a caller that holds the project's `render_lock`."""
    projects, context = studio.library.projects, context.child()
    projects.takes.forget_lost(project_id)
    context.report(0.0, "Getting the voices ready")
    run = _Run(projects, prepare_voices(studio, project_id, context), context, chapters)
    # A line that a pass has already dealt with may be edited, so repeat until nothing is left.
    while run.one_pass(plan(studio, project_id, context)):
        pass
    if run.errors:
        raise StudioError(f"{len(run.errors)} of the sentences could not be made. {run.errors[0]}")


class _Run:
    def __init__(
        self, projects: Projects, maker: TakeMaker, context: Context, chapters: Chapters
    ) -> None:
        self._chapters = chapters
        self.errors: list[str] = []
        self._projects, self._maker, self._context = projects, maker, context
        self._project: Project
        self._in_progress: dict[Future[None], Row] = {}
        self._failed: set[int] = set()
        self._failed_in_a_row = 0
        # The time estimate starts at the first finished line, to leave out loading the models.
        self._paced, self._counted_at = False, 0.0

    def one_pass(self, project: Project) -> bool:
        """Make the lines that lack a take. Returns whether there were any."""
        self._project = project
        # Twice the model's batch size keeps its batch full while other takes are being verified.
        window, found = 2 * self._maker.concurrency, False
        self._report()
        with ThreadPoolExecutor(window) as pool:
            try:
                for row in self._projects.rows(self._project, to_do=True):
                    wanted = includes(self._chapters, row.chapter)
                    if wanted and row.id not in self._failed and row.take_key:
                        found = True
                        while len(self._in_progress) >= window or self._same_take_in_progress(row):
                            self._collect()
                        self._in_progress[pool.submit(self._make, row.id)] = row
                while self._in_progress:
                    self._collect()
            except BaseException:
                # Stop the lines in progress, since leaving the block waits for them.
                self._context.cancel()
                raise
        return found

    def _same_take_in_progress(self, row: Row) -> bool:
        return any(other.take_key == row.take_key for other in self._in_progress.values())

    def _make(self, line_id: int) -> None:
        """The line is read again, since it may have been edited or made while it waited."""
        try:
            row = self._projects.row(line_id)
        except NotFound:
            return
        self._maker.make(row)

    def _collect(self) -> None:
        for future in wait(self._in_progress, return_when=FIRST_COMPLETED).done:
            row = self._in_progress.pop(future)
            try:
                future.result()
            except StudioError as error:
                self._fail(row, error)
            else:
                self._failed_in_a_row = 0
                if not self._paced:
                    self._context.restart_pace()
                    self._paced = True
        self._report()

    def _fail(self, row: Row, error: StudioError) -> None:
        self._failed_in_a_row += 1
        only_this_line = type(error) in (BadTake, BadInput, WorkerCrashed)
        if not only_this_line or self._failed_in_a_row >= _GIVE_UP_AFTER:
            raise error
        self._projects.set_error(row.id, error.message)
        self._failed.add(row.id)
        self.errors.append(error.message)

    def _report(self) -> None:
        now = time.monotonic()
        if now - self._counted_at < _RECOUNT_S:
            self._context.check()
            return
        self._counted_at, tally = now, self._projects.tally(self._project, self._chapters)
        message = f"Made {tally.n_lines - tally.n_to_do:,} of {tally.n_lines:,} sentences"
        self._context.report(1 - tally.chars_to_do / max(1, tally.n_chars), message)
