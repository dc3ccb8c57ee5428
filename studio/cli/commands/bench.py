"""`bench`: how fast models are on this machine."""

from typing import Annotated

import typer

from studio.cli.common import AsJson, open_studio, print_json, print_table, progress
from studio.context import Context


def register(root: typer.Typer) -> None:
    root.command()(bench)


def bench(
    models: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="By default, `auto`'s models.")
    ] = None,
    voice: Annotated[str, typer.Option(help="Needed for a model that only clones.")] = "",
    as_json: AsJson = False,
) -> None:
    """Measure start-up time, time to first audio, speed and memory on this machine."""
    from studio.tasks.system.bench import default_cards, measure

    results: dict[str, dict[str, float]] = {}
    with open_studio() as studio:
        context, named = Context(progress), [studio.models.card(model) for model in models or ()]
        for card in named or default_cards(studio.models, context):
            progress(0.0, f"Measuring {card.name}")
            studio.models.unload(card)
            results[card.id] = {
                key: round(value, 1) for key, value in measure(studio, card, context, voice)
            }
    if as_json:
        return print_json([{"id": model, **figures} for model, figures in results.items()])
    rows = (
        (m, key, f"{value:g}") for m, figures in results.items() for key, value in figures.items()
    )
    print_table(("Model", "Measure", "Value"), rows)
