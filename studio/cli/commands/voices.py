"""`clone`, and `voices`: list, blend, design, refine, rename, delete, export and import."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import (
    AsJson,
    open_studio,
    print_json,
    print_table,
    tell,
    terminal_context,
)
from studio.errors import BadInput

app = typer.Typer(help="List voices, and manage your own.")
Name = Annotated[str, typer.Argument(metavar="NAME")]


def register(root: typer.Typer) -> None:
    root.command("clone")(clone_voice)
    root.add_typer(app, name="voices")


def clone_voice(
    clip: Annotated[Path, typer.Argument(help="Any audio or video file of one person talking.")],
    name: Annotated[str, typer.Option(help="What to call the voice.")],
    consent: Annotated[
        bool, typer.Option("--consent", help="The voice is yours, or its owner has agreed.")
    ] = False,
    start: Annotated[float | None, typer.Option(help="Keep the part from this second.")] = None,
    text: Annotated[str, typer.Option(help="The words of the clip, or of the kept part.")] = "",
    language: Annotated[str, typer.Option(help="The clip's language, if misheard.")] = "",
    model: Annotated[str, typer.Option(help="The model to make it ready for.")] = "auto",
    as_json: AsJson = False,
) -> None:
    """Clone a voice from the cleanest 8 s of a recording."""
    from studio.tasks.voices.clone import CONSENT, clone_file
    from studio.tasks.voices.reference import Draft

    drafts: list[Draft] = []

    def show(draft: Draft) -> None:
        drafts.append(draft)
        tell(f"Keeping {draft.audio.seconds:.1f} s from {draft.start_s:.1f} s: {draft.transcript}")

    with open_studio() as studio:
        voice = clone_file(
            studio,
            clip,
            name,
            CONSENT if consent else "",
            start_s=start,
            text=text,
            language=language,
            model=model,
            on_draft=show,
            context=terminal_context(),
        )
        (draft,) = drafts
        path = studio.library.voices.reference_path(voice)
    if not as_json:
        return print(f"{voice.name} is ready.")
    kept = {"reference": path, "seconds": round(voice.seconds, 3), "start": round(draft.start_s, 3)}
    said = {
        "transcript": voice.transcript,
        "language": voice.language,
        "warnings": list(map(str, voice.warnings)),
    }
    print_json({"name": voice.name, **kept, **said})


@app.callback(invoke_without_command=True)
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
        print(f"{made.name} is {collection.describe(made)}.")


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
def refine(name: Name) -> None:
    """Adapt Kokoro to a clone for longer, for a closer likeness."""
    from studio.tasks.voices import clone

    with open_studio() as studio:
        clone.refine(studio, voice := studio.library.voices.get(name), terminal_context())
    print(f"{voice.name} is refined.")


@app.command()
def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")]) -> None:
    """Rename one of your voices."""
    from studio.tasks.voices import collection

    with open_studio() as studio:
        print(f"{name} is now {collection.rename(studio, name, new_name).name}.")


@app.command()
def delete(name: Name) -> None:
    """Delete one of your voices, with its recording."""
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
