"""The command line: `speech-studio X`, which `python launch.py X` also calls."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from studio.cli import commands
from studio.cli.signals import exiting_on_signals
from studio.discover import members
from studio.errors import StudioError
from studio.paths import COMMAND


def _build() -> typer.Typer:
    app = typer.Typer(
        help="Speak text, clone a voice and caption a microphone. With no command, open the page.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for register in members(commands, "register"):
        register(app)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "serve")
    if sys.stderr is None:
        # A shortcut on Windows runs `pythonw`, which has no standard streams.
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows would otherwise use a code page that lacks most alphabets.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.basicConfig(format="%(message)s")
    try:
        with exiting_on_signals():
            _build()(arguments, prog_name=COMMAND)
    except StudioError as error:
        sys.exit(f"Error: {error}")
