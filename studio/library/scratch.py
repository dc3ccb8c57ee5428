"""Temporary files: private, one folder per running studio, swept after a crash."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from studio.files import discard, private_folder, storage_error
from studio.library.store import new_id

# No write that is still going on leaves its partial file untouched for this long.
_ABANDONED_S = 3600


class Scratch:
    def __init__(self, home: Path) -> None:
        root = private_folder(home / "tmp")
        self.id = new_id()
        self.folder = root / self.id
        # The system drops the lock when its process dies, which marks the folder as abandoned.
        self._lock = FileLock(f"{self.folder}.lock", thread_local=False)
        try:
            self._lock.acquire()
        except OSError as error:
            raise storage_error(error, root) from error
        private_folder(self.folder)
        for other in root.iterdir():
            if other != self.folder and other.is_dir():
                with suppress(Timeout, OSError):
                    _remove(other, FileLock(f"{other}.lock", timeout=0))
        for partial in home.glob("*/.*.part"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_S:
                    partial.unlink()

    def in_use(self, scratch_id: str) -> bool:
        """Whether the studio that has this scratch folder is still running."""
        return self.folder.with_name(scratch_id).is_dir()

    def path(self, suffix: str = "") -> Path:
        """A fresh name. What is written there goes when the studio ends, if not before."""
        return self.folder / f"{new_id()}{suffix}"

    @contextmanager
    def file(self, suffix: str = "") -> Iterator[Path]:
        """A fresh name whose file is deleted when the block ends."""
        path = self.path(suffix)
        try:
            yield path
        finally:
            discard(path)

    def copy(self, upload: BinaryIO, suffix: str = "") -> Path:
        """Put an upload where a worker can read it, whole or not at all."""
        path = self.path(suffix)
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(upload, file)
        except OSError as error:
            discard(path)
            raise storage_error(error, path) from error
        return path

    def close(self) -> None:
        _remove(self.folder, self._lock)


def _remove(folder: Path, lock: FileLock) -> None:
    lock.acquire()
    discard(folder, wait=False)
    lock.release(force=True)
    discard(Path(lock.lock_file), wait=False)
