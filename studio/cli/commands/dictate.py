"""`dictate`: one utterance to the clipboard or the cursor, or phrase after phrase."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from studio.paths import default_home

if TYPE_CHECKING:
    from studio.audio.clip import Audio
    from studio.audio.devices import Recorder
    from studio.bridges.dictation.session import Session
    from studio.bridges.dictation.tones import Tones
    from studio.tasks.studio import Studio

_UTTERANCE_PAUSE_S = 1.5


def register(app: typer.Typer) -> None:
    app.command()(dictate)


def dictate(
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Type phrase after phrase. Run it again to stop.")
    ] = False,
    typed: Annotated[
        bool | None,
        typer.Option("--type/--no-type", help="Type at the cursor. Default: with --continuous."),
    ] = None,
    pause: Annotated[
        float | None,
        typer.Option(
            min=0.2, max=20, help="Seconds of silence that end it: 1.5, or a phrase: 0.5."
        ),
    ] = None,
    literal: Annotated[
        bool, typer.Option("--literal", help="Take no words, such as 'comma', as commands.")
    ] = False,
    tones: Annotated[bool, typer.Option(help="Sound a tone on starting and stopping.")] = True,
    device: Device = "",
    language: Language = None,
    model: Model = None,
    preset: Preset = None,
    prompt: Prompt = None,
    verbatim: Verbatim = None,
    home: Annotated[
        Path | None, typer.Option(help="STUDIO_HOME, for a shortcut that cannot set it.")
    ] = None,
) -> None:
    """Dictate to the clipboard, or into any program. Nothing is stored."""
    from studio.bridges.dictation.tones import Tones

    if home:
        os.environ["STUDIO_HOME"] = str(home)
    hints: dict[str, Any] = {"language": language, "model": model, "preset": preset}
    hints |= {"prompt": prompt, "verbatim": verbatim}
    typed = continuous if typed is None else typed
    with closing(Tones(tones, tell)) as sounds, ExitStack() as stack:
        try:
            should_stop: Callable[[], bool] | None = None
            if continuous:
                from studio.bridges.dictation.switch import toggled

                if not (should_stop := stack.enter_context(toggled(default_home()))):
                    return tell("Stopped the dictation that was running.")
            how_to_end = (
                "Run this again, say “stop dictation” or press Ctrl-C to end it."
                if continuous
                else "A pause or Ctrl-C ends it."
            )
            # Before the slow imports. Speech is buffered until the model is ready.
            recorder, blocks = _listen(stack, device, sounds, how_to_end)

            from studio.text.transcript.dictation import PHRASE_PAUSE_S, punctuation_hints

            hints |= {} if literal or preset else punctuation_hints(language)
            session = _session(stack, recorder, sounds, hints, typed, literal, continuous)
            if should_stop:
                _dictate_phrases(session, blocks, pause or PHRASE_PAUSE_S, hints, should_stop)
            else:
                _dictate_once(session, blocks, pause or _UTTERANCE_PAUSE_S, hints)
        except Exception:
            sounds.play("problem")
            raise


def _listen(
    stack: ExitStack, device: str, sounds: "Tones", how_to_end: str
) -> tuple["Recorder", Iterator["Audio"]]:
    from studio.audio.devices import Recorder, find_microphone

    recorder = Recorder(find_microphone(device))
    blocks = stack.enter_context(recorder.begun())
    stop_on_interrupt(recorder.stop)
    # The tone waits for the first audio, so that nothing said after it can be lost.
    first = list(islice(blocks, 1))
    sounds.play("start")
    tell(f"Listening to {recorder.device.name}. {how_to_end}")
    return recorder, chain(first, blocks)


def _session(
    stack: ExitStack,
    recorder: "Recorder",
    sounds: "Tones",
    hints: dict[str, Any],
    typed: bool,
    literal: bool,
    continuous: bool,
) -> "Session":
    from studio.bridges.desktop import find_desktop
    from studio.bridges.desktop.typist import Typist
    from studio.bridges.dictation.session import Session
    from studio.bridges.studio_locator import StudioLocator
    from studio.text.transcript.dictated_text import DictatedText

    typist = None
    if typed:
        typist = stack.enter_context(closing(Typist(desktop := find_desktop())))
        # A single utterance is still printed if it cannot be typed.
        if continuous:
            desktop.check()
    address = stack.enter_context(StudioLocator(partial(_download, hints))).address()

    def show(text: str) -> None:
        if not (typed and _prints_to_a_log()):
            print(text.rstrip(" ") if continuous or not typed else text, flush=True)

    text = DictatedText(literal, continuous)
    return Session(address, recorder, text, typist, show, tell, sounds.play)


def _download(hints: dict[str, Any], studio: "Studio") -> None:
    """Show a download's progress. The server reports any error or notice afterwards."""
    from studio.tasks.listen.options import ListenOptions, set_up

    options = ListenOptions(hints["preset"], hints["model"], hints["language"])
    with suppress(StudioError):
        set_up(studio, "live", options, Context(progress))


def _prints_to_a_log() -> bool:
    """A desktop sends both of a shortcut's streams to its journal or log, which would keep them."""
    try:
        out, error = (os.fstat(stream.fileno()) for stream in (sys.stdout, sys.stderr))
    except OSError:
        return False
    is_kept = stat.S_ISSOCK(out.st_mode) or stat.S_ISREG(out.st_mode)
    return is_kept and os.path.samestat(out, error)


def _dictate_phrases(
    session: "Session",
    blocks: Iterator["Audio"],
    pause_s: float,
    hints: dict[str, Any],
    should_stop: Callable[[], bool],
) -> None:
    from studio.bridges.turn_stream import turn_stream

    with turn_stream(session.address, session.recorder, blocks, pause_s, hints) as stream:
        session.run(stream, should_stop)
    if stream.failure:
        raise stream.failure
    session.play("stop")


def _dictate_once(
    session: "Session", blocks: Iterator["Audio"], pause_s: float, hints: dict[str, Any]
) -> None:
    from studio.bridges.utterance import transcribe_utterance

    utterance = transcribe_utterance(session.address, session.recorder, blocks, pause_s, hints)
    session.play("stop")
    tell(*utterance.notices)
    try:
        session.hear(utterance.text, utterance.language)
    except StudioError:
        # A shortcut prints nothing, so the words would be lost.
        with suppress(StudioError):
            _copy(session)
            tell("The text is on the clipboard.")
        raise
    if not session.typist:
        _copy(session)


def _copy(session: "Session") -> None:
    from studio.bridges.desktop import copy

    if text := session.text.typed().rstrip(" "):
        copy(text)
