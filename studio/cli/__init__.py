"""The command line: `speech-studio X`, which `python launch.py X` also calls.

A command that the running studio carries out must start at once, so this imports very little.
"""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from studio.cli.forwarding.client import forward
from studio.cli.signals import exiting_on_signals
from studio.errors import StudioError
from studio.paths import COMMAND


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
    try:
        with exiting_on_signals():
            if (status := forward(arguments)) is not None:
                sys.exit(status)
            _run_here(arguments)
    except StudioError as error:
        sys.exit(f"Error: {error}")


def _run_here(arguments: list[str]) -> None:
    from studio.workers import spare

    with spare.started_for(arguments):
        import logging

        from studio.cli.commands import build

        logging.basicConfig(format="%(message)s")
        build(arguments[0])(arguments, prog_name=COMMAND)
