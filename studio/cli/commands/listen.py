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
from studio.errors import StudioError

if TYPE_CHECKING:
    from studio.audio.devices import Recorder
    from studio.tasks.listen.meeting import Meeting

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
    computer_sound: Annotated[
        bool,
        typer.Option("--computer-sound", help="Also hear what this computer plays, as in a call."),
    ] = False,
    speakers: Annotated[
        str | None,
        typer.Option(metavar="auto|N", help="Keep the recording, and label speakers at the end."),
    ] = None,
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
    from studio.tasks.listen.meeting import Meeting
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
    options = ListenOptions(
        preset, model, language, prompt, translate, chinese, speakers=speakers, verbatim=verbatim
    )
    with open_studio() as studio:
        meeting = Meeting(
            studio,
            options,
            context := terminal_context(),
            store=True,
            keep_recording=keep_recording,
            far_end="computer" if computer_sound else None,
        )
        stop_on_interrupt(recorder.stop)
        heard = recorder.device.name + (" and this computer's sound" if computer_sound else "")
        tell(f"Listening to {heard} with {meeting.captioner.plan.card.name}. Ctrl-C stops.")
        if (labels := meeting.captioner.plan.speakers is not None) and not computer_sound:
            tell("To hear the other end of a call too, add --computer-sound.")
        transcript = None
        try:
            try:
                _caption(meeting, recorder, seconds)
            except StudioError:
                # An unplugged microphone ends the meeting, but what was heard is still labelled.
                transcript = meeting.transcript(context)
                raise
            transcript = meeting.transcript(context)
        finally:
            transcript = transcript or meeting.captioner.written.transcript
            if output:
                write_text(output, subtitles.render(transcript, format))
            if labels:
                print(subtitles.render(transcript, "txt"), end="")
        if meeting.labelling and (stored := meeting.captioner.written.transcript_id):
            matches = studio.library.transcripts.get(stored).notes.get("likenesses", [])
            tell(*(f"{who} sounds like {name}." for who, name in matches))
            tell(f"Stored as {stored}.")


def _caption(meeting: "Meeting", recorder: "Recorder", seconds: float | None) -> None:
    from studio.audio.devices import MUTED

    def record() -> None:
        warned, heard_s = False, 0.0
        try:
            for block in recorder:
                if not (warned or recorder.has_sound) and heard_s > _MUTED_S:
                    tell(MUTED)
                    warned = True
                if seconds is not None and heard_s >= seconds:
                    break
                meeting.send(block)
                heard_s += block.seconds
        finally:
            meeting.finish()

    with ThreadPoolExecutor(1) as pool:
        recording = pool.submit(record)
        try:
            _show(meeting)
        finally:
            recorder.stop()
    recording.result()
    if recorder.overflows:
        tell(f"Microphone audio was lost {recorder.overflows} times: the computer was too busy.")


def _show(meeting: "Meeting") -> None:
    """Print finished lines. A terminal also shows the partial line.

    If speakers are to be labelled, standard output is kept for the labelled transcript.
    """
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from studio.text.transcript.segments import ends_sentence

    def show(text: str) -> None:
        labels = meeting.captioner.plan.speakers is not None
        print(text.strip(), file=sys.stderr if labels else sys.stdout, flush=True)

    line = ""
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    live = Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    )
    with live:
        for output in meeting:
            line += output.final
            if line.strip() and (output.pause or ends_sentence(line.split()[-1])):
                show(line)
                line = ""
            live.update(Text.assemble(line.lstrip(), (output.partial, "dim")), refresh=True)
    if line.strip():
        show(line)
