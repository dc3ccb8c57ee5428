"""The functions that the page calls to export a voice-over as a video."""

from typing import Any

from studio.audio.video import Video
from studio.errors import BadInput
from studio.jobs import Job
from studio.tasks.projects import export_job
from studio.tasks.projects.dub import mixing
from studio.ui.page import Page


def job_view(job: Job[Any] | None, stop: bool) -> dict[str, Any] | None:
    """A job's state, for `jobBar` in assets/js/kit/job.js. `stop` also cancels the job."""
    if job is None:
        return None
    if stop:
        job.cancel()
    state = job.state
    return {
        "id": job.id,
        "state": state,
        "message": str(job.error or job.message),
        "fraction": job.fraction,
        "result": job.wait() if state == "done" else None,
    }


def answer_dubbing(page: Page) -> None:
    studio = page.studio

    def video(project: str) -> str | None:
        found = mixing.project_video(studio, project)
        return found.name if found else None

    def export(
        project: str, format: str, mix: mixing.Mix, upload: str = "", name: str = ""
    ) -> None:
        source = mixing.project_video(studio, project)
        if upload:
            source = Video(page.uploads.hold(upload, f"video {project}"), name)
        if source is None:
            raise BadInput("The library does not have this project's video. Add the file above.")
        mixing.start_video_export(studio, project, source, format, mix)

    def exporting(project: str, stop: bool = False) -> dict[str, Any] | None:
        view = job_view(export_job.latest(studio, project, "video"), stop)
        if view and (file := view["result"]):
            current = export_job.is_current(studio, project, "video", file)
            result = {"name": file.name, "notices": file.exported.notices}
            view["result"] = result if current else None
        return view

    page.answer("dubbing", video, export, exporting)
