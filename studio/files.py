"""Writing, moving and deleting files safely, despite crashes, full disks and locked files."""

import errno
import functools
import itertools
import os
import re
import shutil
import socket
import time
import unicodedata
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from studio.errors import BadInput, StorageError

WINDOWS_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)[\d¹²³])(\..*)?")
_RETRY_DELAYS_S = (0.02, 0.08, 0.2, 0.4, 0.6, 0.7)
# A partial file's name says which computer and process is writing it.
_HOST = f"{zlib.crc32(socket.gethostname().encode(errors='replace')):08x}"
_PARTIAL = re.compile(rf"\.{_HOST}-(?P<pid>\d{{1,9}})-[0-9a-f]{{16}}\.part")


def storage_error(error: OSError, path: Path) -> StorageError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StorageError(f"The disk holding {path} is full. Free some space and try again.")
    return StorageError(
        f"Could not write {path}: {error.strerror or error}. "
        "Check that the folder exists and that you may write to it."
    )


def retry_while_locked(action: Callable[[], object]) -> None:
    """Retry for two seconds if permission is denied.

    Windows refuses to move or delete an open file, and virus scanners briefly open each new one.
    """
    for pause_s in _RETRY_DELAYS_S:
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause_s)
    action()


def discard(path: Path, *, wait: bool = True) -> bool:
    """Delete a file or a folder, and return whether it is gone. It never raises."""

    def delete() -> None:
        if path.is_dir():
            # A plain `rmtree` stops at the first locked file, and would leave all that follow it.
            shutil.rmtree(path, ignore_errors=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    try:
        retry_while_locked(delete) if wait else delete()
    except OSError:
        return False
    return True


def protect_source(source: Path, name: str, *targets: Path | None) -> None:
    """Refuse to write over the file being read, by any spelling of its path or any link."""
    if source.exists() and any(out and out.exists() and out.samefile(source) for out in targets):
        raise BadInput(f"That would overwrite {name} itself. Name another file to write.")


@contextmanager
def atomic_write(path: Path, *, keep_if_locked: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds.

    If another program has `path` locked, the new file is kept beside it as NAME-2, and the error
    says so. Switch `keep_if_locked` off in folders where the studio reads every file.
    """
    temporary = path.with_name(f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:16]}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _sweep_once(path.parent.absolute())
        yield temporary
        retry_while_locked(lambda: _flush(temporary))
        _replace(temporary, path, keep_if_locked)
    except OSError as error:
        raise storage_error(error, path) from error
    finally:
        discard(temporary)


@functools.lru_cache(maxsize=256)
def _sweep_once(folder: Path) -> None:
    """Delete the partial files that killed processes left. A folder may be large, so only once."""
    with suppress(OSError):
        for partial in list(folder.glob(".*.part")):
            if found := _PARTIAL.fullmatch(partial.name):
                import psutil

                if not psutil.pid_exists(int(found["pid"])):
                    discard(partial, wait=False)


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _replace(finished: Path, path: Path, keep_if_locked: bool) -> None:
    try:
        retry_while_locked(lambda: finished.replace(path))
    except PermissionError as error:
        if not (keep_if_locked and path.is_file()):
            raise
        names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
        kept = finished.rename(next(name for name in names if not name.exists()))
        raise StorageError(
            f"{path} is open in another program, or is read-only, so the new file is {kept}. "
            "Close that program before you write to it again."
        ) from error


def move(source: Path, path: Path) -> None:
    """Move a finished temporary file. One that is open, or on another disk, is copied.

    If that fails, the file is still where it was.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _flush(source)
        source.replace(path)
    except OSError:
        with atomic_write(path) as temporary:
            shutil.copyfile(source, temporary)
        discard(source, wait=False)


def write_text(path: Path, text: str, *, keep_if_locked: bool = True) -> None:
    with atomic_write(path, keep_if_locked=keep_if_locked) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise storage_error(error, path) from error
    return path


def safe_name(text: str, fallback: str = "untitled") -> str:
    """Turn users' text into a short file name, without a suffix, that every system accepts."""
    words = [""]
    for char in text:
        # Hindi and Thai write vowels as marks on a letter.
        if char.isalnum() or (words[-1] and unicodedata.category(char).startswith("M")):
            words[-1] += char
        elif words[-1]:
            words.append("")
    name = "-".join(words)[:48].rstrip("-")
    return fallback if not name or WINDOWS_DEVICES.fullmatch(name) else name
