"""The terminal of a forwarded command, as the studio sees it."""

import io
import queue
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast

from studio.audio.clip import Audio
from studio.cli.forwarding.wire import RATE, Channel, Kind, Request
from studio.cli.terminal import STANDARD_STREAM, Terminal, forwarded
from studio.tasks.studio import Studio

# Under these, a path such as /dev/stdin or /dev/fd/63 means something else in each process.
_PER_PROCESS = (Path("/dev"), Path("/proc"))


class Declined(Exception):
    """The command must run in its own process. Raised before it has done anything."""


class _Output(io.TextIOBase):
    def __init__(self, channel: Channel, kind: Kind, is_terminal: bool) -> None:
        self._channel, self._kind, self._is_terminal = channel, kind, is_terminal

    def write(self, text: str) -> int:
        if text:
            self._channel.send(self._kind, text.encode(errors="replace"))
        return len(text)

    def isatty(self) -> bool:
        return self._is_terminal


class RemoteTerminal(Terminal):
    def __init__(self, studio: Studio, channel: Channel, request: Request) -> None:
        super().__init__()
        self.studio, self._channel, self._request = studio, channel, request
        _, out, error = request["terminals"]
        self.stdout = cast(TextIO, _Output(channel, Kind.STDOUT, out))
        self._stderr = cast(TextIO, _Output(channel, Kind.STDERR, error))
        self._replies = {kind: queue.SimpleQueue[bytes]() for kind in (Kind.INPUT, Kind.PLAYED)}

    def listen(self) -> None:
        """Receive the other process's replies until it closes, which cancels the command."""
        while message := self._channel.receive():
            self._replies[message[0]].put(message[1])
        self.context.cancel()

    @property
    def folder(self) -> Path:
        return Path(self._request["folder"])

    @property
    def stderr(self) -> TextIO:
        return self._stderr

    @property
    def columns(self) -> int:
        return self._request["columns"]

    @property
    def input_is_typed(self) -> bool:
        return self._request["terminals"][0]

    def read(self) -> bytes:
        self._channel.send(Kind.READ)
        return self._reply(Kind.INPUT)

    def write(self, data: bytes) -> None:
        self.context.check()
        self._channel.send(Kind.BYTES, data)

    def play(self, chunks: Iterable[Audio]) -> None:
        self._channel.send(Kind.PLAY)
        try:
            for chunk in chunks:
                samples = chunk.samples.astype("float32").tobytes()
                self._channel.send(Kind.AUDIO, RATE.pack(chunk.rate) + samples)
                self._reply(Kind.PLAYED)
        finally:
            self._channel.send(Kind.AUDIO)
        self._reply(Kind.PLAYED)

    def absolute(self, path: Path) -> Path:
        whole = super().absolute(path)
        # On Windows, D:name depends on the process's working directory for that drive.
        if whole != STANDARD_STREAM and (
            not whole.is_absolute() or any(map(whole.is_relative_to, _PER_PROCESS))
        ):
            raise Declined
        return whole

    def _reply(self, kind: Kind) -> bytes:
        replies = self._replies[kind]
        unregister = self.context.on_cancel(lambda: replies.put(b""))
        reply = replies.get()
        unregister()
        self.context.check()
        return reply


class _ByThread:
    """Stands in for `sys.stdout` or `sys.stderr`, so that `print` reaches the right terminal."""

    def __init__(self, name: str) -> None:
        self._name, self._own = name, getattr(sys, name)

    def __getattr__(self, attribute: str) -> Any:
        typed_in = forwarded.get()
        return getattr(getattr(typed_in, self._name) if typed_in else self._own, attribute)


@contextmanager
def printing_by_thread() -> Iterator[None]:
    stdout, stderr = (cast(TextIO, _ByThread(name)) for name in ("stdout", "stderr"))
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield
