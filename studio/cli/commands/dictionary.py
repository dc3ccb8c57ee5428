"""`dictionary`: list, add, remove, import and export pronunciations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import AsJson, forwardable, open_studio, print_json, print_table
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

app = typer.Typer(help="List and edit the pronunciation dictionary.")
Written = Annotated[str, typer.Argument(metavar="WORD")]
InProject = Annotated[
    str, typer.Option(metavar="TITLE", help="Use the entries of this project alone.")
]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="dictionary")


@app.callback(invoke_without_command=True)
@forwardable
def dictionary(context: typer.Context, project: InProject = "", as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        if project:
            raise BadInput(f"Put --project after '{context.invoked_subcommand}'.")
        return
    with open_studio() as studio:
        entries = studio.library.dictionary.own(_project_id(studio, project))
    if as_json:
        return print_json([entry.to_dict() for entry in entries])
    rows = [(one.written, one.spoken, "yes" if one.match_case else "") for one in entries]
    print_table(("Written", "Spoken", "Match case"), rows)


@app.command()
@forwardable
def add(
    written: Written,
    spoken: Annotated[str, typer.Argument(help="A respelling, or phonemes as in /ʃɪvˈɔːn/.")],
    match_case: Annotated[
        bool | None,
        typer.Option(
            "--match-case/--any-case",
            help="By default, only a name that is also a common word, such as Will, matches case.",
        ),
    ] = None,
    project: InProject = "",
) -> None:
    """Set how a word or phrase is pronounced, in all speech or in one project."""
    with open_studio() as studio:
        entry = studio.library.dictionary.put(
            written, spoken, match_case, _project_id(studio, project)
        )
    case = ", where its case matches" if entry.match_case else ""
    print(f"{entry.written} is now pronounced {entry.spoken}{case}.")


@app.command()
@forwardable
def remove(written: Written, project: InProject = "") -> None:
    """Delete an entry."""
    with open_studio() as studio:
        studio.library.dictionary.delete(written, _project_id(studio, project))
    print(f"Removed {written}.")


@app.command()
@forwardable
def names(project: Annotated[str, typer.Argument(metavar="TITLE")]) -> None:
    """List a project's names and rare words, most frequent first."""
    from studio.tasks.projects.pronouncing import find_project, names_in_book

    with open_studio() as studio:
        found = names_in_book(studio, find_project(studio, project).id)
    rows = [(x.written, str(x.count), x.said_as if x.said_as != x.written else "") for x in found]
    print_table(("Written", "Count", "Said as"), rows)


@app.command("import")
@forwardable
def import_(file: Path, project: InProject = "") -> None:
    """Import a CSV or TSV file. Its entries replace existing ones for the same words."""
    with open_studio() as studio:
        print(studio.library.dictionary.import_file(file, _project_id(studio, project)).describe())


@app.command()
def export(file: Annotated[Path | None, typer.Argument()] = None, project: InProject = "") -> None:
    """Write every entry as CSV, by default to a new dictionary.csv."""
    path = file or Path("dictionary.csv")
    if file is None and path.exists():
        raise BadInput(f"{path} exists. Give another file name, or give this name to overwrite it.")
    with open_studio() as studio:
        studio.library.dictionary.export_file(path, _project_id(studio, project))
    print(path)


def _project_id(studio: "Studio", name: str) -> str:
    from studio.tasks.projects.pronouncing import find_project

    return find_project(studio, name).id if name else ""
