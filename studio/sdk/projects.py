"""The SDK's methods for documents and voice-overs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

from studio.audio.video import Video
from studio.context import Context
from studio.documents.structure import Part
from studio.sdk.base import AnyPath, SpeakOptions, StudioBase, warning_context
from studio.tasks.projects.credits import Extras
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
        chapters: str | int = "",
        dialogue: bool = False,
        ask_chat: bool = False,
        credits: bool = False,
        opening: str = "",
        closing: str = "",
        sample: bool = False,
        **options: Unpack[SpeakOptions],
    ) -> float:
        """Read a document into an audio file, as `say -f` does, and return its length in seconds.

        `include` adds parts that are otherwise left out, and `cast` gives speakers their voices.
        `chapters` is a number or a list such as "1-3,5". `dialogue` gives quotations to characters,
        and `ask_chat` also asks the chat server about unsure ones. The rest are for a shop's ZIP.
        """
        book = Book(include, dialogue=dialogue, ask_chat=ask_chat, chapters=str(chapters))
        wanted = with_default_proof(self._studio, SpeechOptions(**options))
        with warning_context() as context:
            done = narrate_file(
                self._studio,
                Path(document),
                wanted,
                Path(out),
                extras=Extras(opening, closing, sample, credits),
                cast=cast,
                book=book,
                context=context,
            )
        return done.seconds

    def read(
        self,
        document: AnyPath,
        *,
        include: Collection[Part] = (),
        chapters: str | int = "",
        dialogue: bool = False,
        ask_chat: bool = False,
        **options: Unpack[SpeakOptions],
    ) -> dict[str, Any]:
        """What `narrate` would say, by chapter and sentence. It loads no model."""
        wanted, context = SpeechOptions(**options), Context()
        book = Book(include, dialogue=dialogue, ask_chat=ask_chat, chapters=str(chapters))
        preview = preview_file(self._studio, Path(document), wanted, book=book, context=context)
        return preview.to_dict() | {"notices": list(map(str, context.notices))}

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
