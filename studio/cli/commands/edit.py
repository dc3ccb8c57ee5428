"""`edit`: a recording cut through its transcript, and cleaned up."""

from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import as_typed, forwardable, open_studio, tell, terminal_context
from studio.cli.listening import Language, Model, Prompt

_LISTED = 50


def register(app: typer.Typer) -> None:
    app.command()(edit)


@forwardable
def edit(
    recording: Annotated[Path, typer.Argument(help="An audio or video file. It is not changed.")],
    out: Annotated[
        Path, typer.Option("--out", "--output", "-o", help="An audio file, or MP4, MKV or WebM.")
    ],
    text: Annotated[
        Path | None, typer.Option(help="The transcript, with the words to cut deleted from it.")
    ] = None,
    remove_fillers: Annotated[
        bool, typer.Option("--remove-fillers", help="Cut fillers such as um.")
    ] = False,
    max_pause: Annotated[
        float | None, typer.Option(metavar="S", help="Shorten longer pauses to this many seconds.")
    ] = None,
    denoise: Annotated[bool, typer.Option("--denoise", help="Reduce hiss and hum.")] = False,
    level: Annotated[
        bool, typer.Option("--level", help="Bring the speakers to one loudness.")
    ] = False,
    loudness: Annotated[
        float | None, typer.Option(help="Level to this many LUFS. With --level alone, -16.")
    ] = None,
    subtitles: Annotated[
        Path | None, typer.Option(help="Also write SRT or VTT, with the new times.")
    ] = None,
    transcript: Annotated[
        Path | None, typer.Option(help="Also write TXT, JSON or DOCX, with the new times.")
    ] = None,
    rate: Annotated[
        int | None, typer.Option(help="Sample rate in Hz. By default, the recording's.")
    ] = None,
    bit_rate: Annotated[int | None, typer.Option(help="In kbps, for MP3, M4B and Opus.")] = None,
    speakers: Annotated[
        str | None,
        typer.Option(metavar="auto|N", help="Label speakers, and level by speaker, not by line."),
    ] = None,
    language: Language = None,
    model: Model = None,
    prompt: Prompt = None,
    track: Annotated[int | None, typer.Option(help="Another audio track, counted from 1.")] = None,
) -> None:
    """Cut a recording by deleting words from its transcript, and clean it up."""
    from textwrap import shorten

    from studio.audio.timestamps import clock_time
    from studio.tasks.listen.options import ListenOptions
    from studio.tasks.projects.exporting import Encoding
    from studio.tasks.recordings.files import EditOptions, edit_file

    options = EditOptions(
        text=text,
        remove_fillers=remove_fillers,
        max_pause_s=max_pause,
        denoise=denoise,
        level=level,
        loudness=loudness,
        transcripts=[path for path in (subtitles, transcript) if path],
        encoding=Encoding(rate, bit_rate),
        listening=ListenOptions(
            model=model, language=language, prompt=prompt, track=track, speakers=speakers
        ),
    )
    with open_studio() as studio:
        done = edit_file(studio, recording, out, options, terminal_context())
    for start_s, words in done.passages[:_LISTED]:
        tell(f"Cut at {clock_time(start_s)}: {shorten(words, 70, placeholder=' …')}")
    if text:
        tell(f"Passages cut: {len(done.passages)}")
    if remove_fillers:
        tell(f"Fillers removed: {done.n_fillers}")
    if max_pause is not None:
        tell(f"Pauses shortened: {done.n_pauses}")
    tell(f"Length: {clock_time(done.seconds)}, from {clock_time(done.original_s)}")
    print(as_typed(out))
