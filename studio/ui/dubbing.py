"""The functions that the page calls to start a voice-over, check it and export its video."""

from typing import Any

from studio.audio.video import Video
from studio.errors import BadInput
from studio.tasks.projects.dub import mixing
from studio.tasks.projects.dub.pipeline import voice_over_outlook
from studio.ui.page import Page
from studio.ui.script.views import export_view

_HOW = {
    None: "The transcript is spoken as it is written, with your corrections.",
    "recording": "Whisper translates the recording into English.",
    "text": "Your chat model translates the transcript, with your corrections.",
}


def answer_dubbing(page: Page) -> None:
    studio = page.studio

    def outlook(transcript: str, to: str, from_recording: bool) -> dict[str, Any]:
        found = voice_over_outlook(studio, transcript, to, from_recording)
        return vars(found) | {"how": _HOW[found.source]}

    def original(project: str) -> dict[str, Any] | None:
        """The transcript that a voice-over was made from, if the library still has it."""
        transcripts = studio.library.transcripts
        if (transcript := transcripts.voiced_by(project)) is None:
            return None
        return {
            "id": transcript,
            "recorded": transcripts.get(transcript).recording is not None,
            "picture": mixing.stored_video(transcripts, transcript) is not None,
            "lines": transcripts.lines(transcript),
        }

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

    page.answer("dubbing", outlook, original, video, export, exporting)
