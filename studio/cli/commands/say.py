"""`say`: speak a text, or narrate a document."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studio.cli.common import (
    open_studio,
    pairs,
    piped_text,
    print_table,
    progress,
    tell,
    terminal_context,
)
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.speak.options import SpeechOptions
    from studio.tasks.studio import Studio

_DOCUMENTS = "With -f"


def register(app: typer.Typer) -> None:
    app.command()(say)


def _for_documents(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=_DOCUMENTS)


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
            help="WAV, MP3, FLAC, Opus or M4B; with -f, ZIP for audiobook shops. Without it, play.",
        ),
    ] = None,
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
    rate: Annotated[
        int | None, _for_documents("Sample rate in Hz. By default, the voice's.")
    ] = None,
    bit_rate: Annotated[int | None, _for_documents("In kbps, for MP3, M4B and Opus.")] = None,
) -> None:
    """Speak a text, or narrate a document."""
    from studio.tasks.speak.options import SpeechOptions
    from studio.tasks.speak.plan import plan_speech
    from studio.tasks.speak.speech import preview

    if file and text is not None:
        raise BadInput("Give a text or -f FILE, not both.")
    about: dict[str, Any] = {"title": title, "author": author, "narrator": narrator, "cover": cover}
    about["include"] = [part.strip() for parts in include or () for part in parts.split(",")]
    given = about | {"cast": cast, "loudness": loudness, "rate": rate, "bit-rate": bit_rate}
    if not file and (flags := [key for key, value in given.items() if value not in (None, "", [])]):
        raise BadInput(f"--{flags[0]} is for documents. Put the text in a file, and use -f.")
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
    voices = pairs(cast, str, "--cast Ann=af_bella")
    with open_studio() as studio:
        if phonemes:
            _print_phonemes(studio, file or _given(text), options, voices, about)
        elif file and dry_run:
            from studio.tasks.projects.narration import Book, preview_file

            context = terminal_context()
            shown = preview_file(
                studio, file, options, cast=voices, book=Book(**about), context=context
            )
            print(*shown.pieces, sep="\n")
            words = " ".join(line.written for line in shown.script.lines)
            plan = plan_speech(studio, options, words, stated_language=shown.script.language)
            context.notify(*plan.warnings)
        elif file:
            _narrate(
                studio, file, options, out, subtitles, voices, loudness, (rate, bit_rate), about
            )
        elif dry_run:
            pieces, notices = preview(studio, options, _given(text))
            print(*(piece.spoken for piece in pieces), sep="\n")
            tell(*notices)
        else:
            _speak(studio, _given(text), options, out, subtitles)
    if out and not (dry_run or phonemes):
        print(out)


def _given(text: str | None) -> str:

    if text not in (None, "-"):
        return text or ""
    if text is None and sys.stdin.isatty():
        raise BadInput('Nothing to say. Give a text, as in `say "Hello"`, or -f FILE.')
    return piped_text()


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
    studio: "Studio", text: str, options: "SpeechOptions", out: Path | None, captions: Path | None
) -> None:
    from studio.audio.devices import play
    from studio.audio.encode import format_of, write_audio
    from studio.files import write_text
    from studio.tasks.speak.speech import speak
    from studio.text.transcript import Transcript, subtitles

    format = format_of(out) if out else ""
    captions_format = subtitles.format_of(captions) if captions else ""
    speech = speak(studio, options, text, terminal_context(), keep=True, whole=out is not None)
    if out:
        write_audio(out, speech, format, speech.rate)
    else:
        play(speech)
    if captions:
        transcript = Transcript(tuple(speech.cues), speech.setup.options.language, speech.seconds)
        write_text(captions, subtitles.render(transcript, captions_format))


def _narrate(
    studio: "Studio",
    file: Path,
    options: "SpeechOptions",
    out: Path | None,
    subtitles: Path | None,
    cast: dict[str, str],
    loudness: float | None,
    rates: tuple[int | None, int | None],
    about: dict[str, Any],
) -> None:
    from studio.audio import mastering
    from studio.audio.devices import play
    from studio.tasks.projects import narrate_file, play_file
    from studio.tasks.projects.exporting import LOUDNESS, Encoding
    from studio.tasks.projects.file_project import with_default_proof
    from studio.tasks.projects.narration import Book

    options, book = with_default_proof(studio, options), Book(**about)
    if out is None:
        sound = play_file(
            studio,
            file,
            options,
            subtitles=subtitles,
            cast=cast,
            book=book,
            context=terminal_context(),
        )
        return play(sound)
    level = LOUDNESS if loudness is None else loudness
    done = narrate_file(
        studio,
        file,
        options,
        out,
        subtitles=subtitles,
        loudness=level,
        encoding=Encoding(*rates),
        cast=cast,
        book=book,
        context=terminal_context(),
    )
    progress.clear()
    if done.checks:
        print_table(mastering.HEADINGS, done.checks)
