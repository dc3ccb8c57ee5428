"""A module for each command, or group of commands, with a function `register`."""

import importlib
import pkgutil
import sys

import typer

from studio.discover import members


def build(command: str) -> typer.Typer:
    """The command line. If a module is named after `command`, the others are left out."""
    app = typer.Typer(
        help="Speak text, clone a voice and caption a microphone. With no command, open the page.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Without a callback, Typer would take a lone command for the whole program.
    app.callback()(lambda: None)
    if any(module.name == command for module in pkgutil.iter_modules(__path__)):
        importlib.import_module(f"{__name__}.{command}").register(app)
    else:
        for register in members(sys.modules[__name__], "register"):
            register(app)
    return app
