"""One call to a worker, as its caller sees it."""

import threading
from collections.abc import Callable
from copy import copy
from typing import Any, Self

from studio.errors import Cancelled, StudioError, WorkerCrashed
from studio.workers.wire import Message
from studio.workers.worker import Inbox, Worker

# Inputs are kept for a retry until the first output, but a silent microphone may never bring one.
_REPLAY_LIMIT = 3000


class Stream:
    """Iterate it for the outputs. `send`, `finish` and `cancel` may come from any thread.

    A call whose worker dies before the first output is tried once more on a new worker.
    """

    def __init__(
        self,
        acquire: Callable[[], Worker],
        method: str,
        request: object,
        diagnose: Callable[[StudioError], StudioError],
    ) -> None:
        self._acquire, self._method, self._request = acquire, method, request
        self._diagnose = diagnose
        self._inbox = Inbox()
        self._lock = threading.Lock()
        self._replay: list[object] | None = []
        self._cancelled = self._ended = False
        self._open()

    def _open(self) -> None:
        self._worker = self._acquire()
        self._number = self._worker.open(self._inbox, self._method, self._request)

    def send(self, item: object) -> None:
        with self._lock:
            if self._replay is not None and len(self._replay) < _REPLAY_LIMIT:
                self._replay.append(item)
            else:
                self._replay = None
            if not self._worker.ended:
                self._worker.send(Message("input", self._number, item))

    def finish(self) -> None:
        """Tell the engine that no more input will come."""
        self.send(None)

    def cancel(self) -> None:
        """Free the worker. Whoever is iterating gets `Cancelled` at once."""
        with self._lock:
            if self._ended or self._cancelled:
                return
            self._cancelled = True
            self._worker.send(Message("cancel", self._number))
            self._inbox.put(Message("cancel"))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        while not self._ended:
            message = Message("cancel") if self._cancelled else self._inbox.get()
            if message.kind == "cancel":
                raise Cancelled("Stopped.")
            if message.kind == "output":
                with self._lock:
                    self._replay = None
                return message.body
            if message.kind == "error" and self._retry(message.body):
                continue
            self._ended = True
            if message.kind == "error":
                error = copy(message.body)
                raise error if self._worker.loaded.is_set() else self._diagnose(error)
        raise StopIteration

    def _retry(self, error: StudioError) -> bool:
        with self._lock:
            replay, self._replay = self._replay, None
            if replay is None or self._cancelled or not isinstance(error, WorkerCrashed):
                return False
            self._open()
            for item in replay:
                self._worker.send(Message("input", self._number, item))
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
