"""Installing the Japanese pronunciation dictionary, a Python package that is fetched on demand."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from studio.catalog.cards import Card
from studio.context import Context
from studio.engines.g2p import japanese_dictionary
from studio.errors import ModelUnavailable
from studio.files import discard, private_folder, retry_while_locked
from studio.jobs import Jobs, hold_lock
from studio.library.scratch import Scratch
from studio.settings import Settings
from studio.text.language.scripts import base_language


class Dictionaries:
    def __init__(self, settings: Settings, jobs: Jobs, scratch: Scratch) -> None:
        self._settings, self._jobs, self._scratch = settings, jobs, scratch

    def require(self, card: Card, language: str, context: Context) -> None:
        cache_dir = self._settings.cache_dir / "models" / card.id
        needed = base_language(language) in card.dictionaries
        if not needed or japanese_dictionary.is_here(cache_dir):
            return
        if not self._settings.auto_download:
            raise ModelUnavailable(japanese_dictionary.MISSING)
        title = f"Downloading the Japanese dictionary ({japanese_dictionary.SIZE_MB} MB)"

        def install(context: Context) -> None:
            folder = japanese_dictionary.folder(private_folder(cache_dir))
            with hold_lock(cache_dir / "japanese.lock", context, title):
                context.report(0.0, title)
                if not folder.is_dir():
                    shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
                    _pip(context, self._scratch.path(), partial)
                    retry_while_locked(lambda: partial.rename(folder))

        self._jobs.start(title, install, "Japanese dictionary").wait(context)


def _pip(context: Context, spare: Path, target: Path) -> None:
    """Environments made by uv or pipx have no pip, so then a temporary one is made at `spare`."""
    python: str | Path = sys.executable
    flags = ("--no-deps", "--only-binary=:all:", "-q", "--no-input", "--disable-pip-version-check")
    try:
        if find_spec("pip") is None:
            _run(context, python, "-m", "venv", spare)
            python = spare / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        wanted = (f"--target={target}", *japanese_dictionary.PACKAGES)
        _run(context, python, "-m", "pip", "install", *flags, *wanted)
    finally:
        discard(spare)


def _run(context: Context, *command: str | Path) -> None:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        context.on_cancel(process.kill)
        output = process.communicate()[0].decode(errors="replace").strip()
    context.report(0.1)
    if process.returncode:
        raise ModelUnavailable(
            f"Could not download the Japanese dictionary: {output.rpartition(chr(10))[2][:300]}. "
            "Check the network and try again, or install pyopenjtalk-plus beside the studio."
        )
