"""Where a command was typed: its folder, its standard streams and its speaker.

That is this process, unless the command was forwarded to the running studio.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from studio.context import Context, Notice

if TYPE_CHECKING:
    from studio.audio.clip import Audio
    from studio.tasks.studio import Studio

READ_BYTES = 2**16
# As a path, it means standard input or output.
STANDARD_STREAM = Path("-")
_LOG_EVERY_S = 3.0


class Terminal:
    """Any thread may use it."""

    def __init__(self) -> None:
        # The studio that a forwarded command runs in.
        self.studio: Studio | None = None
        # Every context of the command descends from this one.
        self.context = Context()
        self._typed_absolute: list[Path] = []
        self._shown, self._shown_at = "", 0.0

    @property
    def folder(self) -> Path:
        return Path.cwd()

    @property
    def stderr(self) -> TextIO:
        return sys.stderr

    @property
    def columns(self) -> int:
        return shutil.get_terminal_size().columns

    @property
    def input_is_typed(self) -> bool:
        return sys.stdin is None or sys.stdin.isatty()

    def read(self) -> bytes:
        """Wait for more of standard input. Empty at its end."""
        # Python aborts at exit if another thread is waiting inside `sys.stdin`.
        return os.read(sys.stdin.fileno(), READ_BYTES)

    def write(self, data: bytes) -> None:
        """Write bytes to standard output at once."""
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def play(self, chunks: Iterable["Audio"]) -> None:
        from studio.audio.devices import play

        play(chunks)

    def absolute(self, path: Path) -> Path:
        """A path that the user typed, in a form that needs no working directory."""
        if path.is_absolute():
            self._typed_absolute.append(path)
            return path
        return path if path == STANDARD_STREAM else self.folder / path

    def as_typed(self, path: Path) -> Path:
        """Undo `absolute`, for a path that it gave or one made from that."""
        stays = any(typed in (path, *path.parents) for typed in self._typed_absolute)
        if stays or not path.is_relative_to(self.folder):
            return path
        return path.relative_to(self.folder)

    def report(self, fraction: float, message: str) -> None:
        """Show progress: as one updating line in a terminal, or every few seconds in a log."""
        line, moving = f"{message} ({fraction:.0%})" if fraction else message, self.stderr.isatty()
        wait_s = 0.1 if moving else _LOG_EVERY_S
        if line == self._shown or time.monotonic() - self._shown_at < wait_s:
            return
        text = f"\r{line.ljust(len(self._shown))}" if moving else f"{line}\n"
        print(text, end="", file=self.stderr, flush=True)
        self._shown, self._shown_at = line, time.monotonic()

    def clear_progress(self) -> None:
        if self._shown and self.stderr.isatty():
            print(f"\r{' ' * len(self._shown)}\r", end="", file=self.stderr, flush=True)
        self._shown = ""

    def tell(self, *messages: str | Notice) -> None:
        self.clear_progress()
        for message in messages:
            print(message, file=self.stderr, flush=True)


# The terminal of the forwarded command that this thread is running, if it is running one.
forwarded: ContextVar[Terminal | None] = ContextVar("forwarded", default=None)
_own = Terminal()


def terminal() -> Terminal:
    """Call it in the command's own thread, and hand the result to any other."""
    return forwarded.get() or _own
