"""Jobs: long work that runs in the background, each with a `Context`."""

import logging
import threading
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from filelock import FileLock, Timeout

from studio.context import Context
from studio.errors import Cancelled, StudioError

T = TypeVar("T")

_KEPT_FINISHED = 200

log = logging.getLogger(__name__)


def hold_lock(path: Path, context: Context, waiting: str) -> AbstractContextManager[object]:
    """Acquire a lock that other processes share. `waiting` is the progress message meanwhile."""
    while True:
        try:
            return FileLock(path).acquire(timeout=0.3)
        except Timeout:
            context.report(0.0, waiting)


class Job(Generic[T]):
    """Work in a background thread. Its progress and notices are in its own `context`."""

    def __init__(self, title: str, key: str, work: Callable[[Context], T]) -> None:
        self.id, self.title, self.key = uuid.uuid4().hex, title, key
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.context = Context()
        self.context.report(0.0, title)
        self.error: StudioError | None = None
        self.finished = threading.Event()
        self._result: T
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def cancel(self) -> None:
        self.context.cancel()

    def wait(self, context: Context | None = None) -> T:
        """Return the work's result, or raise its error. `context` gets its progress and notices.

        Cancelling `context` ends only the wait. The job goes on.
        """
        context = context or Context()
        while not self.finished.wait(0.1):
            context.notify(*self.context.notices)
            context.report(self.context.fraction, self.context.message)
        context.notify(*self.context.notices)
        if self.error:
            raise self.error
        return self._result

    def _run(self, work: Callable[[Context], T]) -> None:
        try:
            self._result = work(self.context)
            self.context.fraction, self.state = 1.0, "done"
        except StudioError as error:
            self.error = error
            self.state = "cancelled" if isinstance(error, Cancelled) else "failed"
        except Exception as error:
            log.exception("%s failed", self.title)
            self.error = StudioError(f"{self.title} failed ({type(error).__name__}: {error}).")
            self.state = "failed"
        finally:
            self.finished.set()


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job[Any]] = {}
        self._lock = threading.Lock()

    def start(self, title: str, work: Callable[[Context], T], key: str = "") -> Job[T]:
        """Run `work` as a job. While a job with this key runs, return that one instead."""
        with self._lock:
            if key and (same := self.latest(key)) and same.state == "running":
                return same
            finished = [job for job in self.all() if job.finished.is_set()]
            for old in finished[:-_KEPT_FINISHED]:
                del self._jobs[old.id]
            job = Job(title, key, work)
            self._jobs[job.id] = job
        return job

    def get(self, job_id: str) -> Job[Any] | None:
        return self._jobs.get(job_id)

    def latest(self, key: str) -> Job[Any] | None:
        return next((job for job in reversed(self.all()) if job.key == key), None)

    def all(self) -> list[Job[Any]]:
        """Oldest first."""
        return list(self._jobs.values())

    def cancel_all(self) -> None:
        for job in self.all():
            job.cancel()

    def join(self, timeout_s: float) -> None:
        for job in self.all():
            job.finished.wait(timeout_s)
