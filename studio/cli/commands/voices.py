"""`clone`, and `voices`: listing voices, and making, refining and managing your own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import (
    AsJson,
    forwardable,
    open_studio,
    print_json,
    print_table,
    tell,
    terminal_context,
)
from studio.errors import BadInput
from studio.paths import COMMAND

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

app = typer.Typer(help="List voices, and manage your own.")
Name = Annotated[str, typer.Argument(metavar="NAME")]
Speaker = Annotated[
    int | None, typer.Option(help="Whom to learn from in the first clip, if several people speak.")
]
_RESULTS = "quick, extended or previous, as `voices compare` lists them."


def register(root: typer.Typer) -> None:
    root.command("clone")(clone_voice)
    root.add_typer(app, name="voices")


def clone_voice(
    clips: Annotated[
        list[Path],
        typer.Argument(metavar="CLIP...", help="Audio or video files of the person talking."),
    ],
    name: Annotated[str, typer.Option(help="What to call the voice.")],
    consent: Annotated[
        bool, typer.Option("--consent", help="The voice is yours, or its owner has agreed.")
    ] = False,
    extended: Annotated[
        bool, typer.Option("--extended", help="Learn from up to ten minutes. Closer, and slower.")
    ] = False,
    speaker: Speaker = None,
    start: Annotated[float | None, typer.Option(help="Keep the part from this second.")] = None,
    text: Annotated[str, typer.Option(help="The words of the clip, or of the kept part.")] = "",
    language: Annotated[str, typer.Option(help="The clip's language, if misheard.")] = "",
    model: Annotated[str, typer.Option(help="The model to make it ready for.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Clone a voice from the cleanest 8 s of a recording, or from all of it with --extended."""
    from studio.tasks.voices.clips import sources_of
    from studio.tasks.voices.clone import CONSENT, CloneOptions, clone_files
    from studio.tasks.voices.recording import duration_text
    from studio.tasks.voices.reference import Draft

    def show(draft: Draft) -> None:
        tell(f"Keeping {draft.audio.seconds:.1f} s from {draft.start_s:.1f} s: {draft.transcript}")

    options = CloneOptions(start, speaker, text, language, model, extended)
    agreed, context = CONSENT if consent else "", terminal_context()
    with open_studio() as studio, _how_to_continue(studio, name):
        made = clone_files(studio, sources_of(clips), name, agreed, options, context, show)
        path = studio.library.voices.reference_path(voice := made.voice)
    if not as_json:
        used = f" It was learnt from {duration_text(made.learnt_s)} of speech." if extended else ""
        return print(f"{voice.name} is ready.{used}")
    print_json(
        {
            "name": voice.name,
            "reference": path,
            "seconds": round(voice.seconds, 3),
            "start": round(made.draft.start_s, 3),
            "transcript": voice.transcript,
            "language": voice.language,
            "warnings": list(map(str, voice.warnings)),
            "learnt_seconds": round(made.learnt_s, 3),
            "notices": list(map(str, context.notices)),
            "notice_details": list(map(asdict, context.notices)),
        }
    )


@contextmanager
def _how_to_continue(studio: "Studio", name: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        voices = studio.library.voices
        if (voice := voices.find(name)) and voices.results.refinement(voice.id):
            tell(
                f"The learning of {voice.name} has not finished. `{COMMAND} voices refine NAME` "
                "continues it, and `voices discard NAME` gives it up."
            )
        raise


@app.callback(invoke_without_command=True)
@forwardable
def voices(
    context: typer.Context,
    language: Annotated[str, typer.Option(help="Only this language, such as es.")] = "",
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    from studio.tasks.speak.language_support import with_advice
    from studio.tasks.voices.collection import list_voices
    from studio.text.language.codes import language_code

    with open_studio() as studio:
        listed = list_voices(studio, language)
        if language and not listed:
            problem = "No voice here is in that language."
            tell(with_advice(studio.models, problem, language_code(language)))
    if as_json:
        return print_json([{"id": voice.name, **asdict(voice)} for voice in listed])
    rows = ((v.name, v.model or v.kind, v.language, v.description) for v in listed)
    print_table(("Voice", "From", "Language", "Description"), rows)


@app.command()
def blend(
    name: Name, parts: Annotated[list[str], typer.Argument(metavar="VOICE[=WEIGHT]...")]
) -> None:
    """Mix Kokoro's stock voices, as in: blend Duet af_heart=2 bf_emma."""
    from studio.tasks.voices import collection

    weights: dict[str, float] = {}
    for voice, _, weight in (part.partition("=") for part in parts):
        try:
            weights[voice] = weights.get(voice, 0) + float(weight or 1)
        except ValueError:
            raise BadInput(f"'{weight}' is not a weight. Write it like {voice}=2.") from None
    with open_studio() as studio:
        made = collection.blend(studio, name, weights)
        print(f"{made.name} is {collection.describe(studio.library.voices, made)}.")


@app.command()
def design(
    name: Name,
    description: Annotated[str, typer.Argument(help="Such as its age, accent, pitch and mood.")],
    seed: Annotated[int | None, typer.Option(help="Another seed gives another voice.")] = None,
) -> None:
    """Make a voice from a description, with a model such as Qwen3-TTS VoiceDesign."""
    from studio.tasks.voices import design
    from studio.tasks.voices.clone import check_request, clone

    with open_studio() as studio:
        check_request(studio, name, origin := design.provenance(description))
        draft = design.design(
            studio, description, seed=seed, context=(context := terminal_context())
        )
        voice = clone(studio, draft, name, origin, context=context)
    print(f"{voice.name} is ready.")


@app.command()
def refine(
    name: Name,
    clips: Annotated[list[Path] | None, typer.Argument(metavar="[CLIP]...")] = None,
    speaker: Speaker = None,
) -> None:
    """Add recordings to a clone and learn it again, or continue unfinished learning."""
    from studio.tasks.voices import refine
    from studio.tasks.voices.clips import sources_of
    from studio.tasks.voices.recording import duration_text

    with open_studio() as studio, _how_to_continue(studio, name):
        voice, sources = studio.library.voices.get(name), sources_of(clips or [], speaker)
        done = refine.refine(studio, voice, sources, terminal_context())
    print(f"{voice.name} is refined, from {duration_text(done.result.seconds)} of speech.")


@app.command()
def compare(
    name: Name,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A folder for a sample of each result.")
    ] = None,
    text: Annotated[str, typer.Option(help="What they say. By default, the reference.")] = "",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace samples.")] = False,
) -> None:
    """List a clone's results, and with -o write a sample of each."""
    from studio.files import atomic_write, safe_name
    from studio.tasks.voices.results import list_results, sample

    with open_studio() as studio:
        voice = studio.library.voices.get(name)
        listed, stem = list_results(studio.library.voices, voice), safe_name(voice.name, "voice")
        paths = {one.name: out / f"{stem}-{one.name}.wav" for one in listed if out}
        if not overwrite and (taken := [path for path in paths.values() if path.exists()]):
            raise BadInput(f"{taken[0]} exists. Name another folder, or add --overwrite.")
        for result, path in paths.items():
            made = sample(studio, voice, result, terminal_context(), text)
            with atomic_write(path) as temporary:
                shutil.copyfile(made, temporary)
    rows = (
        (one.name, "yes" if one.in_use else "", one.description, str(paths.get(one.name, "")))
        for one in listed
    )
    print_table(("Result", "In use", "Description", "Sample"), rows)


@app.command()
def keep(name: Name, result: Annotated[str, typer.Argument(help=_RESULTS)]) -> None:
    """Choose the result that a clone speaks with."""
    from studio.tasks.voices.results import keep_result

    with open_studio() as studio:
        voice = studio.library.voices.get(name)
        kept = keep_result(studio.library.voices, voice, result, terminal_context())
    print(f"{voice.name} speaks with its {kept.name} result.")


@app.command()
def discard(name: Name, result: Annotated[str, typer.Argument(help=_RESULTS)] = "") -> None:
    """Delete an extended result and its recordings. With no result, give up unfinished learning."""
    from studio.tasks.voices import refine
    from studio.tasks.voices.results import delete_result

    with open_studio() as studio:
        voices = studio.library.voices
        voice = voices.get(name)
        if result:
            delete_result(voices, voice, result)
        elif voices.results.refinement(voice.id):
            refine.discard(studio, voice)
        else:
            raise BadInput(f"'{voice.name}' has no unfinished learning. Name a result to delete.")
    print(f"The {f'{result} result' if result else 'learning'} of {voice.name} is discarded.")


@app.command()
def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")]) -> None:
    """Rename one of your voices."""
    from studio.tasks.voices import collection

    with open_studio() as studio:
        print(f"{name} is now {collection.rename(studio, name, new_name).name}.")


@app.command()
def delete(name: Name) -> None:
    """Delete one of your voices, with its recordings."""
    with open_studio() as studio:
        voice = studio.library.voices.get(name)
        studio.library.voices.delete(voice)
        print(f"{voice.name} is deleted.")


@app.command()
def export(
    name: Name,
    file: Annotated[Path | None, typer.Argument()] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace NAME.voice.")] = False,
) -> None:
    """Write a voice as one file, by default NAME.voice."""
    from studio.files import safe_name
    from studio.tasks.voices.exchange import SUFFIX, export_voice

    with open_studio() as studio:
        voice = studio.library.voices.get(name)
        path = file or Path(safe_name(voice.name, "voice") + SUFFIX)
        if not (file or overwrite) and path.exists():
            raise BadInput(f"{path} exists. Name another file, or add --overwrite to replace it.")
        export_voice(studio, voice, path)
        print(path)


@app.command("import")
def import_(
    file: Path, name: Annotated[str, typer.Option(help="Another name for it.")] = ""
) -> None:
    """Add an exported voice. A clone is enrolled when it first speaks."""
    from studio.tasks.voices.exchange import import_voice

    with open_studio() as studio:
        print(f"{import_voice(studio, file, name).name} is imported.")
