"""`models`: list, show, download and remove."""

from dataclasses import asdict
from typing import Annotated

import typer

from studio.cli.common import (
    AsJson,
    forwardable,
    open_studio,
    print_json,
    print_table,
    progress,
    tell,
    terminal_context,
)

app = typer.Typer(help="List, download and remove models.")
ModelId = Annotated[str, typer.Argument(metavar="ID", help="Such as whisper-small.")]


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="models")


@app.callback(invoke_without_command=True)
@forwardable
def models(
    context: typer.Context,
    language: Annotated[str, typer.Option(help="List TTS models for this language.")] = "",
    everything: Annotated[
        bool, typer.Option("--all", help="Also those that cannot run on this computer.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    from studio.models.installed import size_text
    from studio.tasks.speak.language_support import offered

    with open_studio() as studio:
        tell(*studio.catalog.problems())
        cards = offered(studio.models, language) if language else studio.models.all()
        infos = list(map(studio.models.info, cards))
    if as_json:
        return print_json([asdict(info) for info in infos])
    experimental = {card.id for card in cards if card.experimental}
    shown = [info for info in infos if everything or info.state != "unavailable"]
    shown.sort(key=lambda info: (info.state == "unavailable", info.id in experimental))
    rows = []
    for info in shown:
        facts = (", ".join(info.jobs), size_text(info.size_mb), info.licence, info.state)
        rows.append((info.id, *facts, "experimental" if info.id in experimental else ""))
    print_table(("Model", "Jobs", "Size", "Licence", "State", "Note"), rows)
    if hidden := len(infos) - len(shown):
        tell(f"{hidden} more need other hardware, or a server. `models --all` lists them too.")


@app.command()
def pull(model: ModelId) -> None:
    """Download a model, or repair its damaged files."""
    with open_studio() as studio:
        card = studio.models.card(model)
        if not studio.models.obstacle(card) and (note := studio.models.download_note(card)):
            tell(note)
        studio.models.pull(card).wait(terminal_context())
        progress.clear()
        print(f"{card.id} is downloaded.")


@app.command()
def remove(model: ModelId) -> None:
    """Delete a model's files. Voices and takes stay."""
    with open_studio() as studio:
        card = studio.models.card(model)
        studio.models.remove(card)
        print(f"{card.id} is removed.")


@app.command()
@forwardable
def show(
    model: ModelId,
    assume: Annotated[str | None, typer.Option(help="Another machine, like cuda:12.0.")] = None,
    as_json: AsJson = False,
) -> None:
    """Describe a model and, if vLLM serves it, the server's command. Installs nothing."""
    with open_studio() as studio:
        facts = studio.models.describe(studio.models.card(model), assume)
    if as_json:
        return print_json(facts)
    for key, value in facts.items():
        if isinstance(value, dict) and value:
            print(f"{key}: ", end="")
            print_json(value)
        elif value:
            joiner = " " if key == "command" else ", "
            print(f"{key}: {joiner.join(map(str, value)) if isinstance(value, list) else value}")
