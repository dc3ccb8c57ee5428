"""Whether a command would do the same in the running studio as in a process of its own."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import studio as package
from studio.cli.forwarding import wire
from studio.errors import StudioError
from studio.hardware.machine import Machine
from studio.paths import MODELS
from studio.settings import load_settings
from studio.tasks.studio import Studio


class Sameness:
    """Make it as the studio starts, since it notes what the studio was started from."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._circumstances, self._files = wire.circumstances(), self._code_and_cards()

    def holds_for(self, request: wire.Request) -> bool:
        try:
            return (
                request["circumstances"] == self._circumstances
                and request["folder_id"] == wire.folder_id(request["folder"])
                and self._has_current_settings()
                and self._code_and_cards() == self._files
            )
        except (OSError, StudioError):
            return False

    def _has_current_settings(self) -> bool:
        """The file may have been edited, and the System tab saves some changes for a restart."""
        in_use = self._studio.settings
        current = load_settings(home=in_use.home)
        ours, theirs = (one.model_dump(exclude=wire.SERVER_SETTINGS) for one in (in_use, current))
        return ours == theirs and Machine(current).overrides == self._studio.machine.overrides

    def _code_and_cards(self) -> dict[str, int]:
        folders = (Path(package.__file__).parent, MODELS, self._studio.settings.home / "models")
        return dict(pair for folder in folders for pair in _modified(str(folder)))


def _modified(folder: str) -> Iterator[tuple[str, int]]:
    """When each source file and card below the folder was last changed."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith((".py", ".toml")):
                yield entry.path, entry.stat().st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir(follow_symlinks=False):
                yield from _modified(entry.path)
