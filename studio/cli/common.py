"""Helpers that the commands share. Results go to standard output, and the rest to stderr.

Commands import their tasks inside their bodies, so that `--help` loads none of them.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from studio.context import Context, Notice
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_LOG_EVERY_S = 3.0


class ProgressLine:
    """Shows progress: as one updating line in a terminal, or a line every few seconds in a log."""

    def __init__(self) -> None:
        self._shown, self._shown_at = "", 0.0
        self._moving = sys.stderr.isatty()

    def __call__(self, fraction: float, message: str) -> None:
        line = f"{message} ({fraction:.0%})" if fraction else message
        wait_s = 0.1 if self._moving else _LOG_EVERY_S
        if line == self._shown or time.monotonic() - self._shown_at < wait_s:
            return
        text = f"\r{line.ljust(len(self._shown))}" if self._moving else f"{line}\n"
        print(text, end="", file=sys.stderr, flush=True)
        self._shown, self._shown_at = line, time.monotonic()

    def clear(self) -> None:
        if self._moving and self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
        self._shown = ""


progress = ProgressLine()


@contextmanager
def open_studio(**settings: Any) -> Iterator["Studio"]:
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    with Studio(load_settings(**settings)) as studio:
        try:
            yield studio
        finally:
            progress.clear()


def pairs(given: Sequence[str] | None, convert: Callable[[str], T], example: str) -> dict[str, T]:
    """Read a repeated `KEY=VALUE` option."""
    found = {}
    for pair in given or ():
        try:
            key, value = pair.split("=", 1)
            found[key.strip()] = convert(value.strip())
        except ValueError:
            raise BadInput(f"Cannot read '{pair}'. Write it like {example}.") from None
    return found


def terminal_context() -> Context:
    """A context that shows its progress and its notices at once, so a failure hides none."""
    return Context(progress, tell)


def tell(*messages: str | Notice) -> None:
    """Print to standard error."""
    progress.clear()
    for message in messages:
        print(message, file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    progress.clear()
    print(json.dumps(value, indent=2, ensure_ascii=False, default=str))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def piped_text() -> str:
    """All of standard input, with a notice if its encoding had to be guessed."""
    from studio.text.encoding import decode

    decoded = decode(sys.stdin.buffer.read(), "The piped text")
    tell(*decoded.notices("The piped text"))
    return decoded.text
