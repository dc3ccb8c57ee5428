"""`ask`: one question, or a conversation in the terminal."""

import queue
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import open_studio, piped_text, progress, tell
from studio.errors import StudioError

if TYPE_CHECKING:
    from studio.audio.clip import Audio
    from studio.tasks.converse import Answer, Attachment, Conversation, ConverseOptions

_INTRO = "Type a question, or press Enter to say one. Ctrl+C interrupts an answer, or else exits."


def register(app: typer.Typer) -> None:
    app.command()(ask)


def ask(
    question: Annotated[str | None, typer.Argument(help="Leave out for a conversation.")] = None,
    attach: Annotated[
        list[Path] | None,
        typer.Option("--attach", "-a", help="A recording, video or image to ask about."),
    ] = None,
    spoken: Annotated[Path | None, typer.Option(help="The question as an audio file.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the speech instead of playing it.")
    ] = None,
    model: Annotated[str, typer.Option(help="A chat or omni model, or `url`.")] = "auto",
    voice: Annotated[str, typer.Option(help="Any voice, clones included.")] = "",
    preset: Annotated[str, typer.Option(help="A speaking preset.")] = "",
    text_only: Annotated[bool, typer.Option("--text-only", help="Do not speak.")] = False,
    system: Annotated[str, typer.Option(help="Instructions for the model.")] = "",
    language: Annotated[str, typer.Option(help="The spoken language, such as de.")] = "",
    max_tokens: int = 400,
    temperature: float | None = None,
    seed: int | None = None,
) -> None:
    """Ask a question, and get the answer as text and speech."""
    from studio.audio.decode import decode
    from studio.audio.encode import format_of, write_audio
    from studio.tasks.converse import Attachment, Conversation, ConverseOptions, Question
    from studio.tasks.speak.options import SpeechOptions

    if output and text_only:
        raise StudioError("--text-only leaves no speech to save. Leave out that or --output.")
    kind = format_of(output) if output else ""
    speaks = bool(output) or (not text_only and _can_play())
    speech = SpeechOptions(preset, voice=voice) if speaks else None
    options = ConverseOptions(model, speech, system, language, max_tokens, temperature, seed)
    files = tuple(Attachment(path, path.name) for path in attach or ())
    saved: list[Audio] | None = [] if output else None
    with open_studio() as studio:
        conversation = Conversation(studio)
        if question is not None or spoken:
            asked = Question(question or "", decode(spoken) if spoken else None, files)
            _show(conversation.ask(asked, options), saved)
        elif sys.stdin.isatty():
            _talk(conversation, options, files, saved)
        else:
            piped = piped_text()
            for line in [line for line in piped.split("\n") if line.strip()] or [""]:
                _show(conversation.ask(Question(line, None, files), options), saved)
                files = ()
    if output and not saved:
        raise StudioError(f"Nothing was spoken, so {output} was not written.")
    if output and saved:
        write_audio(output, saved, kind, saved[0].rate)


def _can_play() -> bool:
    from studio.audio.devices import DeviceError, play

    try:
        play(())
    except DeviceError as error:
        tell(f"Answering in text only. {error}")
        return False
    return True


def _talk(
    conversation: "Conversation",
    options: "ConverseOptions",
    files: tuple["Attachment", ...],
    saved: list["Audio"] | None,
) -> None:
    from studio.tasks.converse import Question

    tell(_INTRO)
    while True:
        try:
            print("> ", end="", file=sys.stderr, flush=True)
            text = input().strip()
        except (EOFError, KeyboardInterrupt):
            return tell("")
        try:
            asked = Question(text, None if text else _record(), files)
            _show(conversation.ask(asked, options), saved)
        except (KeyboardInterrupt, EOFError):
            tell("Stopped.")
        except StudioError as error:
            tell(f"Error: {error}")
        files = () if conversation.turns else files


def _record() -> "Audio | None":
    from studio.audio.clip import Audio
    from studio.audio.devices import MUTED, DeviceError, Recorder, find_microphone

    recorder = Recorder(find_microphone())
    with ThreadPoolExecutor(1) as pool:
        blocks = pool.submit(lambda: list(recorder))
        try:
            tell("Listening. Press Enter when you have finished.")
            input()
        finally:
            recorder.stop()
    if blocks.result() and not recorder.has_sound:
        raise DeviceError(MUTED)
    return Audio.join(blocks.result()) if blocks.result() else None


def _show(answer: "Answer", saved: list["Audio"] | None) -> None:
    from studio.audio.clip import Audio
    from studio.context import Notice
    from studio.engines.base import Progress
    from studio.engines.protocols.chat import TextDelta

    notices = []
    try:
        with answer, _player() as player:
            for event in answer:
                if isinstance(event, TextDelta):
                    progress.clear()
                    # Drop control characters, so that a model cannot send escape codes.
                    shown = (c for c in event.text if c.isprintable() or c.isspace())
                    print("".join(shown), end="", flush=True)
                elif isinstance(event, Audio):
                    player.put(event) if saved is None else saved.append(event)
                elif isinstance(event, Notice):
                    notices.append(event)
                elif isinstance(event, Progress):
                    progress(event.fraction, event.message)
                else:
                    tell(f"You said: {event.text}")
    finally:
        if answer.text:
            print(flush=True)
        tell(*notices)


@contextmanager
def _player() -> Iterator["queue.SimpleQueue[Audio | None]"]:
    """A queue of audio that plays while text goes on printing. Ctrl-C drops what is left."""
    from studio.audio.devices import play

    chunks: queue.SimpleQueue[Audio | None] = queue.SimpleQueue()
    wanted = True

    def blocks(first: "Audio") -> Iterator["Audio"]:
        chunk: Audio | None = first
        while chunk is not None and wanted:
            yield chunk.cut(0, 0.1)
            rest = chunk.cut(0.1)
            chunk = rest if rest.seconds else chunks.get()

    def run() -> None:
        if first := chunks.get():
            play(blocks(first))

    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(run)
        try:
            yield chunks
            chunks.put(None)
            playing.result()
        finally:
            wanted = False
            chunks.put(None)
