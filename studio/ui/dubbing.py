"""The functions that the page calls to export a voice-over as a video."""

from typing import Any

from studio.audio.video import Video
from studio.errors import BadInput
from studio.tasks.projects.dub import mixing
from studio.ui.page import Page
from studio.ui.script.views import export_view


def answer_dubbing(page: Page) -> None:
    studio = page.studio

    def video(project: str) -> str | None:
        found = mixing.project_video(studio.library.transcripts, project)
        return found.name if found else None

    def export(
        project: str, format: str, mix: mixing.Mix, upload: str = "", name: str = ""
    ) -> None:
        source = mixing.project_video(studio.library.transcripts, project)
        if upload:
            source = Video(page.uploads.hold(upload, f"video {project}"), name)
        if source is None:
            raise BadInput("The library does not have this project's video. Add the file above.")
        mixing.start_video_export(studio, project, source, format, mix)

    def exporting(project: str) -> dict[str, Any] | None:
        return export_view(studio, project, "video")

    page.answer("dubbing", video, export, exporting)
