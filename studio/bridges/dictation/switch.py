"""One continuous dictation at a time: the command that starts it also stops it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from studio.files import discard, private_folder
from studio.paths import RUN_FOLDER


@contextmanager
def toggled(home: Path) -> Iterator[Callable[[], bool] | None]:
    """Gives a function that says whether to stop, or None after asking a running one to stop."""
    folder = private_folder(private_folder(home) / RUN_FOLDER)
    lock, request = FileLock(folder / "dictation.lock"), folder / "dictation.stop"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        request.touch()
    if not lock.is_locked:
        yield None
        return
    try:
        discard(request)
        yield request.exists
    finally:
        lock.release()
