"""Deleting the files of an item whose row is gone.

Windows keeps a file for as long as something has it open, as a browser has a recording that it
plays. An empty marker beside such a file says that it is still to be deleted.
"""

from contextlib import suppress
from pathlib import Path

from studio.files import discard

_MARK = ".deleted"


def delete_files(path: Path) -> None:
    """Delete a file or a folder now, or else when `finish_deleting` next finds it free."""
    if not discard(path):
        with suppress(OSError):
            path.with_name(f".{path.name}{_MARK}").touch()


def finish_deleting(home: Path) -> None:
    for folder in ("takes", "recordings", "voices", "projects", "projects/*"):
        # Names start with an id, so no marker can stand for a folder above it.
        for marker in list(home.glob(f"{folder}/.[0-9a-f]*{_MARK}")):
            if discard(marker.with_name(marker.stem[1:]), wait=False):
                discard(marker, wait=False)
