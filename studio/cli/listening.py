"""The options that `transcribe` and `listen` share."""

from typing import Annotated, Literal

import typer

Format = Literal["txt", "srt", "vtt", "json"]

Model = Annotated[str | None, typer.Option(help="A model id. By default, the best one here.")]
Preset = Annotated[str | None, typer.Option(help="A listening preset; other options win over it.")]
Language = Annotated[str | None, typer.Option(help="A code such as de. By default, detected.")]
Prompt = Annotated[str | None, typer.Option(help="Names and terms to expect.")]
Translate = Annotated[
    bool | None, typer.Option("--translate/--no-translate", help="Write English.")
]
Chinese = Annotated[
    Literal["simplified", "traditional"] | None, typer.Option(help="How Chinese is written.")
]
