"""`vocabulary`: list, add, remove and import the names and terms that recognition expects."""

from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import AsJson, forwardable, open_studio, print_json, tell

app = typer.Typer(help="List and edit the names and terms that speech recognition expects.")
Terms = Annotated[list[str], typer.Argument(metavar="TERM...", help="Quote one that has spaces.")]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="vocabulary")


@app.callback(invoke_without_command=True)
@forwardable
def vocabulary(context: typer.Context, as_json: AsJson = False) -> None:
    if not context.invoked_subcommand:
        list_(as_json)


@app.command("list")
@forwardable
def list_(as_json: AsJson = False) -> None:
    """Print one term on each line, newest first."""
    with open_studio() as studio:
        terms = studio.library.vocabulary.terms()
    if as_json:
        print_json(terms)
    elif terms:
        print(*terms, sep="\n")
    else:
        tell("The vocabulary is empty.")


@app.command()
@forwardable
def add(terms: Terms) -> None:
    """Add terms, spelled as they should be written."""
    with open_studio() as studio:
        print(studio.library.vocabulary.add(terms).describe())


@app.command()
@forwardable
def remove(terms: Terms) -> None:
    """Remove terms."""
    with open_studio() as studio:
        studio.library.vocabulary.remove(terms)
    print(f"Removed {', '.join(terms)}.")


@app.command("import")
@forwardable
def import_(file: Path) -> None:
    """Add the terms of a text file with one on each line, or of a CSV file's Term column."""
    with open_studio() as studio:
        print(studio.library.vocabulary.import_file(file).describe())
