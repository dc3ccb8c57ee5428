"""Long work that runs in the background, shows its progress and can be cancelled."""

import logging
import threading
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from filelock import FileLock, Timeout

from studio.errors import Cancelled, StudioError

T = TypeVar("T")
OnProgress = Callable[[float, str], None]

_KEPT_FINISHED = 200

log = logging.getLogger(__name__)


def ignore_progress(fraction: float, message: str) -> None:
    """For callers that show none."""


def in_turn(lock: Path, on_progress: OnProgress, waiting: str) -> AbstractContextManager[object]:
    """Wait for a lock that other processes share. `on_progress` may raise to stop waiting."""
    while True:
        try:
            return FileLock(lock).acquire(timeout=0.3)
        except Timeout:
            on_progress(0.0, waiting)


class Job(Generic[T]):
    """The work calls `report`; anyone may read the attributes, `cancel` or `wait`."""

    def __init__(self, title: str, key: str) -> None:
        self.id, self.title, self.key = uuid.uuid4().hex, title, key
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.fraction, self.message = 0.0, title
        self.error: StudioError | None = None
        self.cancelled, self.finished = threading.Event(), threading.Event()
        self._result: T
        self._on_cancel: list[Callable[[], None]] = []

    def report(self, fraction: float, message: str = "") -> None:
        """Record progress. Raises `Cancelled` once the job has been cancelled."""
        self.fraction, self.message = fraction, message or self.message
        if self.cancelled.is_set():
            raise Cancelled("Stopped.")

    def on_cancel(self, action: Callable[[], None]) -> None:
        """Have `cancel` also do this, such as cancelling a stream that the work waits on."""
        self._on_cancel.append(action)
        if self.cancelled.is_set():
            action()

    def cancel(self) -> None:
        self.cancelled.set()
        for action in self._on_cancel:
            action()

    def wait(self, on_progress: OnProgress = ignore_progress) -> T:
        """Return the work's result, or raise its error."""
        while not self.finished.wait(0.1):
            on_progress(self.fraction, self.message)
        if self.error:
            raise self.error
        return self._result

    def run(self, work: Callable[["Job[T]"], T]) -> None:
        try:
            self._result = work(self)
            self.fraction, self.state = 1.0, "done"
        except StudioError as error:
            self.error = error
            self.state = "cancelled" if isinstance(error, Cancelled) else "failed"
        except Exception as error:
            log.exception("%s failed", self.title)
            self.error = StudioError(f"{self.title} failed ({type(error).__name__}: {error}).")
            self.state = "failed"
        finally:
            self._on_cancel = []
            self.finished.set()


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job[Any]] = {}
        self._lock = threading.Lock()

    def start(self, title: str, work: Callable[[Job[T]], T], key: str = "") -> Job[T]:
        """Run `work(job)` in a thread. While a job with this key runs, return that one instead."""
        with self._lock:
            if key and (same := self.latest(key)) and same.state == "running":
                return same
            finished = [job for job in self.all() if job.finished.is_set()]
            for old in finished[:-_KEPT_FINISHED]:
                del self._jobs[old.id]
            job = Job[T](title, key)
            self._jobs[job.id] = job
        threading.Thread(target=job.run, args=(work,), daemon=True).start()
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
