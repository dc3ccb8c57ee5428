"""`speakers`: list, remember and forget the people whose names are offered in new recordings."""

from typing import Annotated

import typer

from studio.cli.common import AsJson, forwardable, open_studio, print_json, tell, terminal_context

app = typer.Typer(help="List, remember and forget speakers, whose names are offered in recordings.")


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="speakers")


@app.callback(invoke_without_command=True)
@forwardable
def speakers(context: typer.Context, as_json: AsJson = False) -> None:
    if not context.invoked_subcommand:
        list_(as_json)


@app.command("list")
@forwardable
def list_(as_json: AsJson = False) -> None:
    """Print one name on each line."""
    with open_studio() as studio:
        names = studio.library.remembered_speakers.names()
    if as_json:
        print_json(names)
    elif names:
        print(*names, sep="\n")
    else:
        tell("No speaker is remembered.")


@app.command()
@forwardable
def remember(
    transcript: Annotated[str, typer.Argument(help="A stored transcript's id.")],
    speaker: Annotated[str, typer.Argument(help="Their label in it, such as 'Speaker 2'.")],
    name: Annotated[str, typer.Option(help="The name to offer. By default, their label.")] = "",
) -> None:
    """Store a speaker embedding under a name. It holds no audio and makes no clone."""
    from studio.tasks.listen.remembering import remember_speaker

    with open_studio() as studio:
        name = remember_speaker(studio, transcript, speaker, terminal_context(), name)
    print(f"Remembered {name}.")


@app.command()
@forwardable
def forget(name: str) -> None:
    """Delete a speaker's embeddings. Transcripts keep the name."""
    with open_studio() as studio:
        studio.library.remembered_speakers.forget(name)
    print(f"Forgot {name}.")
