"""`perform`: prosody transfer from a clip to another voice."""

from pathlib import Path
from typing import Annotated

import typer

from studio.cli.common import as_typed, forwardable, open_studio, tell, terminal_context


def register(app: typer.Typer) -> None:
    app.command()(perform)


@forwardable
def perform(
    clip: Annotated[Path, typer.Argument(help="Audio or video of one person talking.")],
    out: Annotated[Path, typer.Option("--out", "--output", "-o", help="WAV, MP3, FLAC or Opus.")],
    voice: Annotated[str, typer.Option(help="A Kokoro voice, a blend or a clone.")] = "",
    text: Annotated[str, typer.Option(help="The clip's words. By default, transcribed.")] = "",
    language: Annotated[str, typer.Option(help="The clip's language, if misdetected.")] = "",
) -> None:
    """Say a clip's words in another voice, with its timing, stress and melody."""
    from studio.tasks.perform.performance import perform_file
    from studio.tasks.speak.options import SpeechOptions

    options = SpeechOptions(voice=voice, language=language)
    with open_studio() as studio:
        done = perform_file(studio, clip, out, options, text, terminal_context())
    if not text:
        tell(f"Heard: {done.text}")
    print(as_typed(out))
