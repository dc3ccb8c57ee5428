"""`transcribe`: files to text or subtitles."""

import glob
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from studio.cli.common import as_typed, forwardable, open_studio, tell, terminal_context
from studio.cli.listening import Chinese, Language, Model, Preset, Prompt, Translate, Verbatim
from studio.cli.terminal import STANDARD_STREAM
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.file_results import FileResult
    from studio.tasks.listen.batch import BatchTranscriber, Recording
    from studio.tasks.listen.transcribe import Transcription
    from studio.tasks.studio import Studio

Format = Literal["txt", "srt", "vtt", "json", "docx"]


def register(app: typer.Typer) -> None:
    app.command()(transcribe)


@forwardable
def transcribe(
    files: Annotated[
        list[Path],
        typer.Argument(help="Audio or video files, or folders of them.", metavar="FILE..."),
    ],
    format: Annotated[
        Format | None, typer.Option(help="Default: the extension of -o, or txt.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, or a folder for several.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace transcripts already in the -o folder.")
    ] = False,
    store: Annotated[bool, typer.Option("--store", help="Also keep them in the Library.")] = False,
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
    from studio.tasks.listen.batch import BatchTranscriber, find_recordings
    from studio.tasks.listen.options import ListenOptions
    from studio.tasks.listen.speakers import speaker_count
    from studio.text.transcript import export

    files = [match for file in files for match in _matches(file)]
    output = None if output == STANDARD_STREAM else output
    one_file = len(files) == 1 and not files[0].is_dir()
    to_file = output is not None and one_file and bool(output.suffix) and not output.is_dir()
    kind = format or (export.format_of(output) if output and to_file else "txt")
    if kind == "docx" and output is None:
        raise BadInput("A Word document cannot be printed. Name a file with -o.")
    options = ListenOptions(preset, model, language, prompt, translate, chinese)
    options = replace(options, track=track, speakers=speakers, verbatim=verbatim)
    if speakers is not None:
        speaker_count(speakers)
    recordings = find_recordings(files, context := terminal_context())
    with open_studio() as studio:
        batch = BatchTranscriber(
            studio, options, context, kind, overwrite or to_file, store, partial(_remark, studio)
        )
        if output is None:
            succeeded = _print_all(batch, recordings)
        elif to_file:
            succeeded = _report(batch.into_files([(files[0], output)]))
        else:
            succeeded = _report(batch.into_folder(recordings, output))
    if not succeeded:
        raise typer.Exit(1)


def _matches(file: Path) -> list[Path]:
    """Expand `*` and `?`, which Windows shells do not. Brackets are literal."""
    pattern = str(file).replace("[", "[[]")
    found = [] if file.exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    return [Path(name) for name in found] or [file]


def _print_all(batch: "BatchTranscriber", recordings: Sequence["Recording"]) -> bool:
    from studio.tasks.listen.batch import FILE_ERRORS
    from studio.text.transcript import subtitles

    batch.check()
    succeeded = True
    for recording in recordings:
        try:
            transcript = batch.transcribe(recording.path, terminal_context()).transcript
        except FILE_ERRORS as error:
            tell(f"Error: {error}")
            succeeded = False
            continue
        tell(*([f"{as_typed(recording.path)}:"] if len(recordings) > 1 else []))
        print(subtitles.render(transcript, batch.format), end="", flush=True)
    return succeeded


def _report(results: Iterable[tuple[Path, "FileResult"]]) -> bool:
    counts, failed = Counter[str](), []
    for source, result in results:
        counts[result.state] += 1
        target = as_typed(result.path)
        if result.state == "written":
            tell(f"Wrote {target}")
        elif result.state == "skipped":
            tell(f"Skipped {source.name}: {target} already exists. Add --overwrite to replace it.")
        else:
            tell(f"Error: {result.error}")
            failed.append(f"  {as_typed(source)}")
    if counts.total() > 1:
        summary = f"{counts['written']} written, {counts['skipped']} skipped, {len(failed)} failed"
        tell(summary + (":" if failed else "."), *failed)
    return not failed


def _remark(studio: "Studio", file: Path, work: "Transcription") -> None:
    from studio.tasks.listen.offers import offer_once

    language = work.transcript.language if work.transcript.segments else ""
    if offer := offer_once(studio.models, studio.settings.home, work.plan, language):
        work.context.notify(offer)
    tell(*(f"{who} sounds like {name}." for who, name in work.voice_matches.items()))
    if not work.transcript.segments:
        tell(f"No speech was found in {file.name}.")
