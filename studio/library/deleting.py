"""Deleting the files of an item whose row has been deleted.

Windows cannot delete an open file, such as a recording that a browser is playing. An empty marker
beside such a file records that it must be deleted later.
"""

from contextlib import suppress
from pathlib import Path

from studio.files import discard

_MARK = ".deleted"


def delete_files(path: Path) -> None:
    """Delete a file or a folder. If it is in use, mark it for `finish_deleting`."""
    if not discard(path):
        with suppress(OSError):
            _marker(path).touch()


def is_marked(path: Path) -> bool:
    """Whether `finish_deleting` has yet to delete this path, which must then not be reused."""
    return _marker(path).exists()


def _marker(path: Path) -> Path:
    return path.with_name(f".{path.name}{_MARK}")


def finish_deleting(home: Path) -> None:
    for folder in ("takes", "recordings", "voices", "projects", "projects/*"):
        # Requiring a hex digit first means that no marker can refer to `..`.
        for marker in list(home.glob(f"{folder}/.[0-9a-f]*{_MARK}")):
            if discard(marker.with_name(marker.stem[1:]), wait=False):
                discard(marker, wait=False)
