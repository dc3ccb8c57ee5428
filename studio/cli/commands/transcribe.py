"""`transcribe`: files to text or subtitles."""

import glob
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from studio.cli.common import open_studio, progress, tell, terminal_context
from studio.cli.listening import Chinese, Language, Model, Preset, Prompt, Translate, Verbatim
from studio.context import Context
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.listen.options import ListenOptions
    from studio.tasks.studio import Studio
    from studio.text.transcript import Transcript

Format = Literal["txt", "srt", "vtt", "json", "docx"]


def register(app: typer.Typer) -> None:
    app.command()(transcribe)


def transcribe(
    files: Annotated[list[Path], typer.Argument(help="Audio or video files.", metavar="FILE...")],
    format: Annotated[
        Format | None, typer.Option(help="Default: the extension of -o, or txt.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, or a folder for several.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace transcripts already in the -o folder.")
    ] = False,
    language: Language = None,
    model: Model = None,
    preset: Preset = None,
    prompt: Prompt = None,
    translate: Translate = None,
    chinese: Chinese = None,
    verbatim: Verbatim = None,
    track: Annotated[int | None, typer.Option(help="Another audio track, counted from 1.")] = None,
    speakers: Annotated[
        str | None, typer.Option(metavar="auto|N", help="Label speakers. Give N if you know it.")
    ] = None,
) -> None:
    """Transcribe audio or video files. A file that fails does not stop the others."""
    from studio.files import atomic_write, protect_source
    from studio.tasks.listen.options import ListenOptions, set_up
    from studio.tasks.listen.speakers import speaker_count
    from studio.text.transcript import export, subtitles

    files = [match for file in files for match in _matches(file)]
    to_file = output is not None and len(files) == 1 and bool(output.suffix) and not output.is_dir()
    kind = format or (export.format_of(output) if output and to_file else "txt")
    targets = [output] if to_file else _targets(files, output, kind)
    for file, target in zip(files, targets, strict=True):
        protect_source(file, file.name, target)
    if kind == "docx" and output is None:
        raise BadInput("A Word document cannot be printed. Name a file with -o.")
    options = ListenOptions(preset, model, language, prompt, translate, chinese)
    options = replace(options, track=track, speakers=speakers, verbatim=verbatim)
    if speakers is not None:
        speaker_count(speakers)
    failed, may_replace = False, overwrite or to_file
    with open_studio() as studio:
        set_up(studio, "transcribe", options, Context(progress))
        for file, target in zip(files, targets, strict=True):
            if not may_replace and _skip_existing(file, target):
                continue
            try:
                transcript = _listen(studio, file, options, words=kind != "txt")
            except BadInput as error:
                tell(f"Error: {error}")
                failed = True
                continue
            # Checked again, since the file may have been created during a long transcription.
            if not may_replace and _skip_existing(file, target):
                continue
            if target:
                with atomic_write(target) as temporary:
                    temporary.write_bytes(export.content(transcript, kind, file.stem))
                tell(f"Wrote {target}")
            else:
                if len(files) > 1:
                    tell(f"{file}:")
                print(subtitles.render(transcript, kind), end="", flush=True)
    if failed:
        raise typer.Exit(1)


def _skip_existing(file: Path, target: Path | None) -> bool:
    """Report a target that exists, which may hold the user's corrections."""
    if target is None or not os.path.lexists(target):
        return False
    tell(f"Skipped {file.name}: {target} already exists. Add --overwrite to replace it.")
    return True


def _matches(file: Path) -> list[Path]:
    """Expand `*` and `?`, which Windows shells do not. Brackets are literal."""
    pattern = str(file).replace("[", "[[]")
    found = [] if file.exists() else sorted(glob.glob(pattern))  # noqa: PTH207
    return [Path(name) for name in found] or [file]


def _targets(files: list[Path], folder: Path | None, kind: str) -> list[Path | None]:
    """Files that share a name are numbered, so that no result replaces another."""
    if folder is None:
        return [None] * len(files)
    names: list[str] = []
    for file in files:
        name, number = file.stem, 1
        while name.casefold() in map(str.casefold, names):
            number += 1
            name = f"{file.stem}-{number}"
        names.append(name)
    return [folder / f"{name}.{kind}" for name in names]


def _listen(studio: "Studio", file: Path, options: "ListenOptions", words: bool) -> "Transcript":
    from studio.tasks.listen.offers import offer_once
    from studio.tasks.listen.transcribe import start_transcription

    work = start_transcription(studio, file, options, terminal_context(), words=words)
    transcript = work.collect()
    language = transcript.language if transcript.segments else ""
    if offer := offer_once(studio.models, studio.settings.home, work.plan, language):
        work.context.notify(offer)
    tell(*(f"{who} sounds like your voice '{name}'." for who, name in work.voice_matches.items()))
    if not transcript.segments:
        tell(f"No speech was found in {file.name}.")
    return transcript
