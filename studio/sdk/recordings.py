"""The SDK's method for editing a recording."""

from pathlib import Path
from typing import Literal

from studio.sdk.base import AnyPath, StudioBase, warning_context
from studio.tasks.listen.options import ListenOptions
from studio.tasks.projects.exporting import Encoding
from studio.tasks.recordings.files import Edited, EditOptions, edit_file


class Recordings(StudioBase):
    def edit(
        self,
        recording: AnyPath,
        out: AnyPath,
        *,
        text: AnyPath | None = None,
        remove_fillers: bool = False,
        max_pause: float | None = None,
        denoise: bool = False,
        level: bool = False,
        loudness: float | None = None,
        subtitles: AnyPath | None = None,
        transcript: AnyPath | None = None,
        rate: int | None = None,
        bit_rate: int | None = None,
        speakers: int | Literal["auto"] | None = None,
        language: str = "",
        model: str = "auto",
        prompt: str = "",
        track: int | None = None,
    ) -> Edited:
        """Cut and clean up an audio or video file. Each option is as in the `edit` command.

        `text` is a file with the recording's transcript, from which words were deleted.
        """
        options = EditOptions(
            text=None if text is None else Path(text),
            remove_fillers=remove_fillers,
            max_pause_s=max_pause,
            denoise=denoise,
            level=level,
            loudness=loudness,
            transcripts=[Path(path) for path in (subtitles, transcript) if path],
            encoding=Encoding(rate, bit_rate),
            listening=ListenOptions(
                model=model, language=language, prompt=prompt, track=track, speakers=speakers
            ),
        )
        with warning_context() as context:
            return edit_file(self._studio, Path(recording), Path(out), options, context)
