"""`dictate`: one utterance, to the clipboard or the cursor."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import progress, tell
from studio.cli.listening import (
    Device,
    Language,
    Model,
    Preset,
    Prompt,
    Verbatim,
    stop_on_interrupt,
)
from studio.context import Context
from studio.errors import StudioError

if TYPE_CHECKING:
    from studio.tasks.studio import Studio


def register(app: typer.Typer) -> None:
    app.command()(dictate)


def dictate(
    typed: Annotated[bool, typer.Option("--type", help="Type it at the cursor.")] = False,
    pause: Annotated[
        float, typer.Option(min=0.2, max=20, help="Stop after this many silent seconds.")
    ] = 1.5,
    literal: Annotated[
        bool, typer.Option("--literal", help="Do not turn words such as 'comma' into marks.")
    ] = False,
    device: Device = "",
    language: Language = None,
    model: Model = None,
    preset: Preset = None,
    prompt: Prompt = None,
    verbatim: Verbatim = None,
) -> None:
    """Listen until a pause, and put the text on the clipboard. Nothing is stored."""
    from studio.audio.devices import Recorder, find_microphone

    recorder = Recorder(find_microphone(device))
    hints: dict[str, object] = {
        "language": language,
        "model": model,
        "preset": preset,
        "prompt": prompt,
        "verbatim": verbatim,
    }
    # Open the microphone before the slow imports. Speech is buffered until the model is ready.
    with recorder.begun() as blocks:
        tell(f"Listening to {recorder.device.name}. A pause or Ctrl-C ends it.")
        stop_on_interrupt(recorder.stop)

        from studio.bridges import desktop
        from studio.bridges.studio_locator import StudioLocator
        from studio.bridges.utterance import transcribe_utterance
        from studio.text.transcript.dictation import ENGLISH_HINT, punctuate

        if not (literal or preset) and (language or "en").casefold().startswith("en"):
            hints["keywords"] = ENGLISH_HINT

        def prepare(studio: "Studio") -> None:
            """Show a download's progress. The server reports any error or notice afterwards."""
            from studio.tasks.listen.options import ListenOptions, set_up

            with suppress(StudioError):
                set_up(studio, "live", ListenOptions(preset, model, language), Context(progress))

        with StudioLocator(prepare) as locator:
            utterance = transcribe_utterance(locator.address(), recorder, blocks, pause, hints)
            text = utterance.text if literal else punctuate(utterance.text, utterance.language)
            tell(*utterance.notices)
            # Print first, so that the text is not lost if the clipboard or typing fails.
            print(text, flush=True)
            if typed:
                desktop.type_at_cursor(text)
            else:
                desktop.copy(text)
