"""`say`: speak a text or a table of prompts, or narrate a document."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studio.cli.common import (
    as_typed,
    forwardable,
    open_studio,
    pairs,
    piped_text,
    print_table,
    progress,
    tell,
    terminal_context,
)
from studio.cli.terminal import STANDARD_STREAM, terminal
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.speak.options import SpeechOptions
    from studio.tasks.studio import Studio

_DOCUMENTS = "With -f"


@dataclass(frozen=True)
class _Output:
    """Where the speech goes. With no `path`, it is played."""

    path: Path | None
    format: str | None
    rate: int | None

    @property
    def is_piped(self) -> bool:
        return self.path == STANDARD_STREAM

    def resolved_format(self) -> str:
        from studio.audio.encode import check_encoding, format_of

        if self.path is None:
            return ""
        format = format_of(self.path, self.format or ("wav" if self.is_piped else None))
        check_encoding(format, self.rate, None)
        return format


def register(app: typer.Typer) -> None:
    app.command()(say)


def _for_documents(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=_DOCUMENTS)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel=_DOCUMENTS)


@forwardable
def say(
    text: Annotated[str | None, typer.Argument(help="The text. Or pipe it in, or use -f.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--file", "-f", help="Text, Markdown, EPUB, DOCX, PDF, HTML, MHTML, SRT or VTT."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="WAV, MP3, FLAC, Opus or M4B; with -f, ZIP for audiobook shops. - is standard "
            "output. Without it, play.",
        ),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="Such as mp3, pcm, mulaw or alaw. Default: from -o, or wav.")
    ] = None,
    rate: Annotated[
        int | None, typer.Option(help="Sample rate in Hz. By default, the voice's.")
    ] = None,
    batch: Annotated[
        Path | None, typer.Option(help="A CSV table of file, text and voice. -o is then a folder.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="With --batch, replace files that it did not make.")
    ] = False,
    voice: Annotated[str, typer.Option(help="A voice that `voices` lists.")] = "",
    model: Annotated[str, typer.Option(help="A model that `models` lists.")] = "",
    preset: Annotated[str, typer.Option(help="Fills in the options left out.")] = "",
    speed: Annotated[float | None, typer.Option(help="From 0.25 to 4.")] = None,
    seed: Annotated[int | None, typer.Option(help="Makes a sampling model repeatable.")] = None,
    language: Annotated[
        str, typer.Option(help="A code such as de. By default, detected from the text.")
    ] = "",
    instructions: Annotated[str, typer.Option(help="How to say it, or a voice to design.")] = "",
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=NUMBER", help="Such as temperature=0.7.")
    ] = None,
    subtitles: Annotated[Path | None, typer.Option(help="Also write SRT or VTT.")] = None,
    proof: Annotated[
        bool | None, typer.Option(help="Verify sentences by ASR, and redo failures.")
    ] = None,
    normalise: Annotated[bool | None, typer.Option(help="Spell out numbers and dates.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the words.")] = False,
    phonemes: Annotated[
        bool, typer.Option("--phonemes", help="Only print the phonemes that the model would get.")
    ] = False,
    cast: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VOICE", help="A speaker's voice.", rich_help_panel=_DOCUMENTS),
    ] = None,
    loudness: Annotated[
        float | None, typer.Option(help="In LUFS; -16 unless set.", rich_help_panel=_DOCUMENTS)
    ] = None,
    include: Annotated[
        list[str] | None, _for_documents("Also read: notes, front-matter or whole-page.", "PART")
    ] = None,
    title: Annotated[str, _for_documents("Overrides the document's own.")] = "",
    author: Annotated[str, _for_documents("Overrides the document's own.")] = "",
    narrator: Annotated[str, _for_documents("For the tags. By default, the voice's name.")] = "",
    cover: Annotated[
        Path | None, _for_documents("A picture. Overrides the document's own.")
    ] = None,
    bit_rate: Annotated[int | None, _for_documents("In kbps, for MP3, M4B and Opus.")] = None,
    chapters: Annotated[str, _for_documents("Only these, such as 2 or 1-3,5.", "LIST")] = "",
    dialogue: Annotated[bool, _flag("--dialogue", "Give each quotation to its character.")] = False,
    ask_chat: Annotated[
        bool, _flag("--ask-chat", "Find the dialogue, and ask the chat server about unsure lines.")
    ] = False,
    credits: Annotated[
        bool, _flag("--credits", "Add opening and closing credits to a ZIP.")
    ] = False,
    opening: Annotated[str, _for_documents("Your own opening credits, for a ZIP.", "TEXT")] = "",
    closing: Annotated[str, _for_documents("Your own closing credits, for a ZIP.", "TEXT")] = "",
    sample: Annotated[bool, _flag("--sample", "Add a retail sample to a ZIP.")] = False,
) -> None:
    """Speak a text, or narrate a document."""
    from studio.tasks.speak.options import SpeechOptions
    from studio.tasks.speak.plan import plan_speech
    from studio.tasks.speak.speech import preview

    if sum(source is not None for source in (text, file, batch)) > 1:
        raise BadInput("Give a text, -f FILE or --batch TABLE, and only one of them.")
    about: dict[str, Any] = {"title": title, "author": author, "narrator": narrator, "cover": cover}
    about["include"] = [part.strip() for parts in include or () for part in parts.split(",")]
    about |= {"chapters": chapters, "dialogue": dialogue, "ask_chat": ask_chat}
    extras = {"credits": credits, "opening": opening, "closing": closing, "sample": sample}
    given = (
        about
        | extras
        | {"cast": cast, "loudness": loudness is not None, "bit_rate": bit_rate is not None}
    )
    if not file and (flags := [key.replace("_", "-") for key, value in given.items() if value]):
        raise BadInput(f"--{flags[0]} is for documents. Put the text in a file, and use -f.")
    if batch and (out in (None, STANDARD_STREAM) or subtitles or phonemes):
        raise BadInput("--batch needs a folder after -o, and takes no --subtitles or --phonemes.")
    if not out and (format or (rate and not file)):
        raise BadInput("--format and --rate are for a file. Name one with -o.")
    if (output := _Output(out, format, rate)).is_piped and sys.stdout.isatty():
        raise BadInput("`-o -` writes audio to standard output. Pipe or redirect it.")
    options = SpeechOptions(
        preset=preset,
        model=model,
        voice=voice,
        language=language,
        speed=speed,
        instructions=instructions,
        seed=seed,
        normalise=normalise,
        proof=proof,
        options=pairs(option, float, "--option temperature=0.7"),
    )
    if file and file.suffix.lower() in (".csv", ".tsv"):
        tell(f"{file.name} is read as one text. To make a file for each row, use --batch.")
    voices = pairs(cast, str, "--cast Ann=af_bella")
    with open_studio() as studio:
        if batch:
            return _speak_table(studio, batch, options, output, overwrite, dry_run)
        if phonemes:
            _print_phonemes(studio, file or _given(text), options, voices, about)
        elif file and dry_run:
            from studio.tasks.projects.narration import Book, preview_file

            context = terminal_context()
            shown = preview_file(
                studio, file, options, cast=voices, book=Book(**about), context=context
            )
            progress.clear()
            print(*(shown.labelled if dialogue or ask_chat else shown.pieces), sep="\n")
            words = " ".join(line.written for line in shown.script.lines)
            plan = plan_speech(studio, options, words, stated_language=shown.script.language)
            context.notify(*plan.warnings)
        elif file:
            _narrate(
                studio, file, options, output, subtitles, voices, loudness, bit_rate, about, extras
            )
        elif dry_run:
            pieces, notices = preview(studio, options, _given(text))
            print(*(piece.spoken for piece in pieces), sep="\n")
            tell(*notices)
        else:
            _speak(studio, text, options, output, subtitles)
    if out and not (dry_run or phonemes or output.is_piped):
        print(as_typed(out))


def _given(text: str | None) -> str:
    return piped_text() if _is_piped(text) else text or ""


def _is_piped(text: str | None) -> bool:
    if text is None and terminal().input_is_typed:
        raise BadInput('Nothing to say. Give a text, as in `say "Hello"`, or -f FILE.')
    return text in (None, "-")


def _print_phonemes(
    studio: "Studio",
    source: Path | str,
    options: "SpeechOptions",
    cast: dict[str, str],
    about: dict[str, Any],
) -> None:
    from studio.tasks.projects.narration import Book, phoneme_lines
    from studio.tasks.speak.phonemes import text_phonemes

    context = terminal_context()
    if isinstance(source, Path):
        lines = list(
            phoneme_lines(studio, source, options, cast=cast, book=Book(**about), context=context)
        )
    else:
        lines = text_phonemes(studio, options, source, context)
    progress.clear()
    print(*lines, sep="\n")


def _speak(
    studio: "Studio",
    text: str | None,
    options: "SpeechOptions",
    out: _Output,
    captions: Path | None,
) -> None:
    from studio.audio.encode import encode_stream, write_audio
    from studio.cli.piped import text_or_stream
    from studio.files import write_text
    from studio.tasks.speak.incremental import IncrementalSpeech
    from studio.tasks.speak.output import encoded, states_length
    from studio.tasks.speak.speech import Speech, speak
    from studio.text.transcript import Transcript, subtitles

    format, captions_format = (
        out.resolved_format(),
        subtitles.format_of(captions) if captions else "",
    )
    # Nobody hears a file before it is finished, so for one the whole text is read first.
    to_file = format == "m4b" or (out.path is not None and not out.is_piped)
    source = text_or_stream() if _is_piped(text) and not to_file else _given(text)
    speech: Speech | IncrementalSpeech
    if isinstance(source, str):
        whole = to_file or (out.is_piped and states_length(format))
        speech = speak(studio, options, source, terminal_context(), keep=True, whole=whole)
    else:
        speech = IncrementalSpeech(studio, options, source, terminal_context(), keep=True)
    rate = out.rate or speech.rate
    if out.path is None:
        terminal().play(speech)
    elif not out.is_piped:
        write_audio(out.path, speech, format, rate)
    elif isinstance(source, str):
        _write_out(encoded(studio.scratch, speech, format, rate))
    else:
        _write_out(encode_stream(speech, format, rate))
    if captions:
        transcript = Transcript(tuple(speech.cues), speech.setup.options.language, speech.seconds)
        write_text(captions, subtitles.render(transcript, captions_format))


def _write_out(blocks: Iterator[bytes]) -> None:
    for block in blocks:
        terminal().write(block)


def _speak_table(
    studio: "Studio",
    table: Path,
    options: "SpeechOptions",
    out: _Output,
    overwrite: bool,
    dry_run: bool,
) -> None:
    from studio.tasks.speak.batch import Batch, BatchOptions

    assert out.path
    wanted = BatchOptions(out.format, out.rate, overwrite)
    batch = Batch(studio, table, out.path, options, wanted, terminal_context())
    if dry_run:
        return print(
            "".join(f"{as_typed(one.path)}\n" for one in batch.items if not one.is_current), end=""
        )
    counts = Counter[str]()
    for result in batch:
        counts[result.state] += 1
        if result.state == "written":
            progress.clear()
            print(as_typed(result.path), flush=True)
        elif result.state == "failed":
            tell(f"Error: {result.error}")
    tell(f"{counts['written']} made, {counts['skipped']} up to date, {counts['failed']} failed.")
    if counts["failed"]:
        raise typer.Exit(1)


def _narrate(
    studio: "Studio",
    file: Path,
    options: "SpeechOptions",
    out: _Output,
    subtitles: Path | None,
    cast: dict[str, str],
    loudness: float | None,
    bit_rate: int | None,
    about: dict[str, Any],
    for_shops: dict[str, Any],
) -> None:
    from studio.audio import mastering
    from studio.audio.encode import format_of
    from studio.tasks.projects import narrate_file, play_file
    from studio.tasks.projects.credits import Extras
    from studio.tasks.projects.exporting import LOUDNESS, Encoding, check_targets
    from studio.tasks.projects.file_project import with_default_proof
    from studio.tasks.projects.narration import Book
    from studio.tasks.speak.output import blocks_of

    options, book = with_default_proof(studio, options), Book(**about)
    extras = Extras(**for_shops)
    if out.path is None:
        check_targets(None, subtitles, LOUDNESS, extras=extras)
        sound = play_file(
            studio,
            file,
            options,
            subtitles=subtitles,
            cast=cast,
            book=book,
            context=terminal_context(),
        )
        return terminal().play(sound)
    format = out.resolved_format() if out.format or out.is_piped else ""
    if format and not out.is_piped and format != format_of(out.path):
        raise BadInput(f"With -f, the file's name gives its format. End it with .{format}.")
    with studio.scratch.file(f".{format}") if out.is_piped else nullcontext(out.path) as path:
        done = narrate_file(
            studio,
            file,
            options,
            path,
            subtitles=subtitles,
            loudness=LOUDNESS if loudness is None else loudness,
            encoding=Encoding(out.rate, bit_rate),
            extras=extras,
            cast=cast,
            book=book,
            context=terminal_context(),
        )
        progress.clear()
        if out.is_piped:
            _write_out(blocks_of(path))
        elif done.checks:
            print_table(mastering.HEADINGS, done.checks)
