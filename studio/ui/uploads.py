"""The files that the page's scripts upload, each kept only for as long as it may be needed."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from studio.errors import NotFound
from studio.files import discard, move
from studio.library.scratch import Scratch

SUFFIX = ".upload"
LARGE_BYTES = 100 * 10**6
# A large upload is deleted once it has not been used for this long.
IDLE_S = 3600.0
_ID = re.compile("[0-9a-f]{1,32}")


class Uploads:
    """Scripts refer to an upload by the id that `add` returns."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        # By draft, the uploads that it has used, newest first.
        self._held: dict[str, list[Path]] = {}
        self._lock = threading.Lock()

    def __contains__(self, upload: str) -> bool:
        return bool(_ID.fullmatch(upload)) and self._place(upload).is_file()

    def add(self, file: BinaryIO, upload: str = "") -> str:
        """`upload` is the id that the file had before a restart, if a draft still refers to it."""
        path = self._scratch.copy(file, SUFFIX)
        if _ID.fullmatch(upload) and upload not in self:
            move(path, path := self._place(upload))
        if path.stat().st_size > LARGE_BYTES:
            _delete_when_idle(path)
        return path.stem

    @contextmanager
    def use_once(self, upload: str) -> Iterator[Path]:
        """The file, which is deleted when the block ends."""
        path = self._path(upload)
        try:
            yield path
        finally:
            discard(path)

    def hold(self, upload: str, draft: str) -> Path:
        """The file, which is kept because the named draft, such as a clone's, will need it again.

        The draft's earlier files are kept for Undo until they add up to `LARGE_BYTES`.
        """
        with self._lock:
            os.utime(path := self._path(upload))
            kept, n_bytes = [path], 0
            for earlier in self._held.get(draft, []):
                if earlier == path:
                    continue
                with suppress(FileNotFoundError):
                    n_bytes += earlier.stat().st_size
                    # A file that another program has open is tried again next time.
                    if n_bytes <= LARGE_BYTES or not discard(earlier, wait=False):
                        kept.append(earlier)
            self._held[draft] = kept
        return path

    def _place(self, upload: str) -> Path:
        return self._scratch.folder / f"{upload}{SUFFIX}"

    def _path(self, upload: str) -> Path:
        if upload not in self:
            raise NotFound("The studio no longer has that file. Add it again.")
        return self._place(upload)


def _delete_when_idle(path: Path) -> None:
    with suppress(FileNotFoundError):
        left_s = path.stat().st_mtime + IDLE_S - time.time()
        if left_s > 0 or not discard(path):
            timer = threading.Timer(left_s if left_s > 0 else IDLE_S, _delete_when_idle, [path])
            timer.daemon = True
            timer.start()
