"""`dub`: a video with a new voice."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from studio.cli.common import as_typed, forwardable, open_studio, pairs, terminal_context


def register(app: typer.Typer) -> None:
    app.command()(dub)


@forwardable
def dub(
    video: Annotated[Path, typer.Argument(help="A video with sound.")],
    out: Annotated[Path, typer.Option("--out", "--output", "-o", help="MP4, MKV or WebM.")],
    subtitles: Annotated[
        Path | None, typer.Option(help="SRT or VTT to speak. Without it, transcribe first.")
    ] = None,
    voice: Annotated[str, typer.Option(help="One voice for everyone. By default, one each.")] = "",
    cast: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VOICE", help="One speaker's voice.")
    ] = None,
    to: Annotated[
        str, typer.Option(help="The language to translate into, or that the subtitles are in.")
    ] = "",
    translate: Annotated[bool, typer.Option("--translate", help="The same as --to en.")] = False,
    language: Annotated[str, typer.Option(help="The language spoken. By default, detected.")] = "",
    speakers: Annotated[
        str | None, typer.Option(metavar="auto|N", help="How many people speak.")
    ] = None,
    original: Annotated[
        Literal["duck", "drop"], typer.Option(help="Lower the original sound, or remove it.")
    ] = "duck",
    subtitle_track: Annotated[
        bool, typer.Option("--subtitle-track", help="Add subtitles of what the voice says.")
    ] = False,
    model: Annotated[str, typer.Option(help="The text-to-speech model.")] = "",
    listener: Annotated[str, typer.Option(help="The speech recognition model.")] = "",
    proof: Annotated[
        bool | None, typer.Option(help="Verify sentences by ASR, and redo failures.")
    ] = None,
    track: Annotated[int | None, typer.Option(help="Another audio track, counted from 1.")] = None,
) -> None:
    """Give a video a new voice. Its picture is copied untouched."""
    from studio.audio.video import Video
    from studio.tasks.projects.dub.mixing import Mix
    from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
    from studio.tasks.speak.options import SpeechOptions

    options = DubOptions(
        subtitles=(subtitles, subtitles.name) if subtitles else None,
        to=to or ("en" if translate else ""),
        language=language,
        speakers=speakers,
        listener=listener,
        speech=SpeechOptions(model=model, voice=voice, proof=proof),
        cast=pairs(cast, str, '--cast "Speaker 1=af_bella"'),
        mix=Mix(original, subtitle_track),
    )
    with open_studio() as studio:
        source = Video(video, video.name, track)
        dub_file(studio, source, out, options, terminal_context(), keep=True)
    print(as_typed(out))
