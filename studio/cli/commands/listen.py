"""`listen`: live captions in a terminal."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import open_studio, print_table, tell, terminal_context
from studio.cli.listening import (
    Chinese,
    Device,
    Language,
    Model,
    Preset,
    Prompt,
    Translate,
    Verbatim,
    stop_on_interrupt,
)

if TYPE_CHECKING:
    from studio.audio.devices import Recorder
    from studio.tasks.listen.live import Captioner

_MUTED_S = 5


def register(app: typer.Typer) -> None:
    app.command()(listen)


def listen(
    device: Device = "",
    list_devices: Annotated[bool, typer.Option("--list-devices", help="List microphones.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write .txt, .srt, .vtt or .json.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    keep_recording: Annotated[
        bool, typer.Option("--keep-recording", help="Store the audio with the transcript.")
    ] = False,
    language: Language = None,
    model: Model = None,
    preset: Preset = None,
    prompt: Prompt = None,
    translate: Translate = None,
    chinese: Chinese = None,
    verbatim: Verbatim = None,
) -> None:
    """Caption a microphone until Ctrl-C. The transcript is kept in the library."""
    from studio.audio import devices
    from studio.files import write_text
    from studio.tasks.listen.live import start_captions
    from studio.tasks.listen.options import ListenOptions
    from studio.text.transcript import subtitles

    if list_devices:
        default = devices.find_microphone()
        rows = [
            (str(d.index), d.name, "yes" if d == default else "") for d in devices.microphones()
        ]
        return print_table(["Number", "Microphone", "Default"], rows)
    format = subtitles.format_of(output) if output else ""
    recorder = devices.Recorder(devices.find_microphone(device))
    options = ListenOptions(preset, model, language, prompt, translate, chinese, verbatim=verbatim)
    with open_studio() as studio:
        captioner = start_captions(
            studio, options, terminal_context(), keep_recording=keep_recording
        )
        try:
            _caption(captioner, recorder, seconds)
        finally:
            if output:
                write_text(output, subtitles.render(captioner.written.transcript, format))


def _caption(captioner: "Captioner", recorder: "Recorder", seconds: float | None) -> None:
    from studio.audio.devices import MUTED

    def record() -> None:
        warned = False
        try:
            for block in recorder:
                if not (warned or recorder.has_sound) and captioner.seconds > _MUTED_S:
                    tell(MUTED)
                    warned = True
                if seconds is None or captioner.seconds < seconds:
                    captioner.send(block)
                else:
                    break
        finally:
            captioner.finish()

    stop_on_interrupt(recorder.stop)
    tell(f"Listening to {recorder.device.name} with {captioner.plan.card.name}. Ctrl-C stops.")
    with ThreadPoolExecutor(1) as pool:
        recording = pool.submit(record)
        try:
            _show(captioner)
        finally:
            recorder.stop()
    recording.result()
    if recorder.overflows:
        tell(f"Microphone audio was lost {recorder.overflows} times: the computer was too busy.")


def _show(captioner: "Captioner") -> None:
    """Print finished lines to standard output. A terminal also shows the partial line."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from studio.text.transcript.segments import ends_sentence

    line = ""
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    live = Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    )
    with live:
        for output in captioner:
            line += output.final
            if line.strip() and (output.pause or ends_sentence(line.split()[-1])):
                print(line.strip(), flush=True)
                line = ""
            live.update(Text.assemble(line.lstrip(), (output.partial, "dim")), refresh=True)
    if line.strip():
        print(line.strip(), flush=True)
