"""Helpers that the commands share. Results go to standard output, and the rest to stderr.

Commands import their tasks inside their bodies, so that `--help` loads none of them.
"""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypeVar

import typer

from studio.cli.terminal import terminal
from studio.context import Context, Notice
from studio.errors import BadInput

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

P = ParamSpec("P")
T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def forwardable(command: Callable[P, T]) -> Callable[P, T]:
    """Mark a command that the running studio may carry out, in a thread of its own process.

    The command's `Path` arguments arrive absolute, and `as_typed` turns them back for printing.
    It must use no other relative path, must take its contexts from `terminal_context`, and may
    reach standard input and the speaker only through `terminal()`. It cannot use the microphone.
    """

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(absolute, value))
        return terminal().absolute(value) if isinstance(value, Path) else value

    @wraps(command)
    def marked(*arguments: P.args, **options: P.kwargs) -> T:
        options.update({name: absolute(value) for name, value in options.items()})
        return command(*arguments, **options)

    vars(marked)["forwardable"] = True
    return marked


def as_typed(path: Path) -> Path:
    return terminal().as_typed(path)


class _Progress:
    def __call__(self, fraction: float, message: str) -> None:
        terminal().report(fraction, message)

    def clear(self) -> None:
        terminal().clear_progress()


progress = _Progress()


@contextmanager
def open_studio(**settings: Any) -> Iterator["Studio"]:
    """The studio that the command was forwarded to, or else a new one."""
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    running = terminal().studio
    with nullcontext(running) if running else Studio(load_settings(**settings)) as studio:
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
    typed_in = terminal()

    def report(fraction: float, message: str) -> None:
        typed_in.report(fraction, ", ".join(filter(None, (message, str(context.pace)))))

    context = Context(report, typed_in.tell, typed_in.context)
    return context


def tell(*messages: str | Notice) -> None:
    """Print to standard error."""
    terminal().tell(*messages)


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
    width = terminal().columns if sys.stdout.isatty() else 200
    # Plain text, since Rich would ask this process's console which styles it can show.
    console = Console(file=(text := io.StringIO()), markup=False, emoji=False, color_system=None)
    console.size = width, 25
    console.print(table)
    print(text.getvalue(), end="")


def piped_text() -> str:
    """All of standard input."""
    return decoded_input(b"".join(iter(terminal().read, b"")))


def decoded_input(data: bytes) -> str:
    """It gives a notice if the encoding had to be guessed."""
    from studio.text.encoding import decode

    decoded = decode(data, "The piped text")
    tell(*decoded.notices("The piped text"))
    return decoded.text
