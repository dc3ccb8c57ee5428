"""The SDK's methods for documents and voice-overs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

from studio.audio.video import Video
from studio.documents.structure import Part
from studio.sdk.base import AnyPath, SpeakOptions, StudioBase, warning_context
from studio.tasks.projects.dub.mixing import Mix
from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
from studio.tasks.projects.file_project import with_default_proof
from studio.tasks.projects.narration import Book, narrate_file, preview_file
from studio.tasks.speak.options import SpeechOptions


class Projects(StudioBase):
    def narrate(
        self,
        document: AnyPath,
        out: AnyPath,
        *,
        include: Collection[Part] = (),
        cast: Mapping[str, str] | None = None,
        **options: Unpack[SpeakOptions],
    ) -> float:
        """Read a document into an audio file, as `say -f` does, and return its length in seconds.

        `include` adds parts that are otherwise left out, and `cast` gives speakers their voices.
        """
        wanted = with_default_proof(self._studio, SpeechOptions(**options))
        with warning_context() as context:
            done = narrate_file(
                self._studio,
                Path(document),
                wanted,
                Path(out),
                cast=cast,
                book=Book(include),
                context=context,
            )
        return done.seconds

    def read(
        self, document: AnyPath, *, include: Collection[Part] = (), **options: Unpack[SpeakOptions]
    ) -> dict[str, Any]:
        """What `narrate` would say, by chapter and sentence. It loads no model."""
        wanted, book = SpeechOptions(**options), Book(include)
        return preview_file(self._studio, Path(document), wanted, book=book).to_dict()

    def dub(
        self,
        video: AnyPath,
        out: AnyPath,
        *,
        subtitles: AnyPath | None = None,
        voice: str = "",
        cast: Mapping[str, str] | None = None,
        to: str = "",
        language: str = "",
        speakers: int | Literal["auto"] | None = None,
        original: Literal["duck", "drop"] = "duck",
        subtitle_track: bool = False,
        track: int | None = None,
    ) -> None:
        """Write the video with a new voice, as MP4, MKV or WebM.

        Each option means the same as in the `dub` command. Models are chosen automatically.
        """
        options = DubOptions(
            subtitles=(Path(subtitles), Path(subtitles).name) if subtitles else None,
            to=to,
            language=language,
            speakers=speakers,
            speech=SpeechOptions(voice=voice),
            cast=cast or {},
            mix=Mix(original, subtitle_track),
        )
        source = Video(Path(video), Path(video).name, track)
        with warning_context() as context:
            dub_file(self._studio, source, Path(out), options, context)
