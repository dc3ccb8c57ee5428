"""`notes`: a summary, decisions and action items, or the answer to a question."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import AsJson, as_typed, forwardable, open_studio, tell, terminal_context
from studio.cli.terminal import STANDARD_STREAM, terminal
from studio.errors import BadInput


def register(app: typer.Typer) -> None:
    app.command()(notes)


@forwardable
def notes(
    transcript: Annotated[
        str, typer.Argument(help="A stored transcript's title or id, a transcript or a recording.")
    ],
    ask: Annotated[
        str, typer.Option(metavar="QUESTION", help="Answer this in place of the notes.")
    ] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .md or .json file to write.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Do not reuse stored notes.")] = False,
    model: Annotated[str, typer.Option(help="A chat or omni model, or `url`.")] = "auto",
    speakers: Annotated[
        str | None, typer.Option(metavar="auto|N", help="Label the speakers of a recording.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a transcript's summary, decisions and action items, each with its supporting line."""
    from studio.files import protect_source, write_text
    from studio.tasks.notes.sources import notes_on

    output = None if output == STANDARD_STREAM else output
    if output and (output.suffix.lower() not in (".md", ".txt", ".json") or output.is_dir()):
        raise BadInput(f"Cannot write notes as '{output.name}'. Name a .md or .json file.")
    path, context = terminal().absolute(Path(transcript)), terminal_context()
    if output and output.exists():
        protect_source(path, path.name, output)
    with open_studio() as studio:
        written = notes_on(
            studio,
            transcript,
            path,
            context,
            question=ask,
            model=model,
            again=again,
            speakers=speakers,
        )
    if as_json or (output and output.suffix.lower() == ".json"):
        text = json.dumps(asdict(written), indent=2, ensure_ascii=False) + "\n"
    else:
        text = written.markdown()
    if output:
        write_text(output, text)
        tell(*written.caveats, f"Wrote {as_typed(output)}")
    else:
        print(text, end="")
