"""Jobs as the page sees them. assets/js/kit/job.js is the other side."""

from collections.abc import Callable
from typing import Any, TypeVar

from studio.context import Notice
from studio.jobs import Job
from studio.ui.page import Page

T = TypeVar("T")


def job_view(
    job: Job[T] | None, describe: Callable[[T], object] = lambda result: result
) -> dict[str, Any] | None:
    """`describe` turns a finished job's result into what the page gets."""
    if job is None:
        return None
    # Read first, so that a job which ends meanwhile is not shown as done without its notices.
    state, context = job.state, job.context
    return {
        "id": job.id,
        "state": state,
        "message": "Stopping" if context.cancelled else context.message,
        "fraction": context.fraction,
        "left": str(context.pace) if state == "running" else "",
        "notices": context.notices,
        "error": Notice.of_error(job.error) if job.error and state == "failed" else None,
        "result": describe(job.wait()) if state == "done" else None,
    }


def answer_jobs(page: Page) -> None:
    jobs = page.studio.jobs
    models = page.studio.models

    def stop(job: str) -> None:
        if found := jobs.get(job):
            found.cancel()

    def download(model: str) -> None:
        models.pull(models.card(model))

    def downloading(model: str) -> dict[str, Any] | None:
        return job_view(models.pulling(models.card(model)))

    page.answer("studio", stop, download, downloading)
