"""Temporary files, in a private folder for each running studio. Those of a crash are deleted."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from studio.files import discard, private_folder, storage_error
from studio.library.store import new_id

# A partial file that has not been written to for this long was left by a crash.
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
        """An unused path. A file written there is deleted when the studio stops, at the latest."""
        return self.folder / f"{new_id()}{suffix}"

    @contextmanager
    def file(self, suffix: str = "") -> Iterator[Path]:
        """An unused path whose file is deleted when the block ends."""
        path = self.path(suffix)
        try:
            yield path
        finally:
            discard(path)

    def copy(self, upload: BinaryIO, suffix: str = "") -> Path:
        """Copy an upload to where a worker can read it. A failed copy leaves nothing."""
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
