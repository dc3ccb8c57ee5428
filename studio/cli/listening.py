"""Options that the speech recognition commands share."""

import signal
from collections.abc import Callable
from typing import Annotated, Literal

import typer

Format = Literal["txt", "srt", "vtt", "json"]

Device = Annotated[str, typer.Option(help="A microphone's number, or part of its name.")]
Model = Annotated[str | None, typer.Option(help="A model id. By default, the best downloaded.")]
Preset = Annotated[str | None, typer.Option(help="A listening preset. Other options override it.")]
Language = Annotated[str | None, typer.Option(help="A code such as de. By default, detected.")]
Prompt = Annotated[
    str | None, typer.Option(help="Names and terms to expect, besides your vocabulary.")
]
Translate = Annotated[
    bool | None, typer.Option("--translate/--no-translate", help="Translate into English.")
]
Verbatim = Annotated[
    bool | None, typer.Option("--verbatim/--no-verbatim", help="Keep fillers such as um.")
]
Chinese = Annotated[
    Literal["simplified", "traditional"] | None,
    typer.Option(help="The characters for Chinese text."),
]


def stop_on_interrupt(stop: Callable[[], None]) -> None:
    """The first Ctrl-C calls `stop`, so the last words are transcribed. A second exits at once."""

    def stopping(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop()

    signal.signal(signal.SIGINT, stopping)
    signal.signal(signal.SIGTERM, stopping)
