"""`dictionary`: list, add, remove, import and export pronunciations."""

from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import AsJson, open_studio, print_json, print_table
from studio.errors import BadInput

app = typer.Typer(help="List and edit the pronunciation dictionary.")
Written = Annotated[str, typer.Argument(metavar="WORD")]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="dictionary")


@app.callback(invoke_without_command=True)
def dictionary(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    with open_studio() as studio:
        entries = studio.library.dictionary.entries()
    if as_json:
        return print_json([entry._asdict() for entry in entries])
    print_table(("Written", "Spoken"), entries)


@app.command()
def add(
    written: Written,
    spoken: Annotated[str, typer.Argument(help="A respelling, or phonemes as in /ʃɪvˈɔːn/.")],
) -> None:
    """Set how a word or phrase is pronounced in all speech."""
    with open_studio() as studio:
        entry = studio.library.dictionary.put(written, spoken)
    print(f"{entry.written} is now pronounced {entry.spoken}.")


@app.command()
def remove(written: Written) -> None:
    """Delete an entry."""
    with open_studio() as studio:
        studio.library.dictionary.delete(written)
    print(f"Removed {written}.")


@app.command("import")
def import_(file: Path) -> None:
    """Import a CSV or TSV file. Its entries replace existing ones for the same words."""
    with open_studio() as studio:
        print(studio.library.dictionary.import_file(file).describe())


@app.command()
def export(file: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Write every entry as CSV, by default to a new dictionary.csv."""
    path = file or Path("dictionary.csv")
    if file is None and path.exists():
        raise BadInput(f"{path} exists. Give another file name, or give this name to overwrite it.")
    with open_studio() as studio:
        studio.library.dictionary.export_file(path)
    print(path)
