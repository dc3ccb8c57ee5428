"""One call to a worker, as its caller sees it."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Generic, Self, TypeVar

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Progress
from studio.errors import Cancelled, CutShort, StudioError, WorkerCrashed
from studio.workers.wire import Message
from studio.workers.worker import Inbox, Worker

Output_co = TypeVar("Output_co", covariant=True)

# Inputs are kept for a retry until the first output, but a silent microphone may never bring one.
_REPLAY_LIMIT = 3000
# Windows lets Ctrl-C through only between waits.
_WAIT_S = 0.2


class Stream(Generic[Output_co]):
    """Iterate it for the outputs. `send`, `finish` and `cancel` may come from any thread.

    A call whose worker dies before the first output is tried once more on a new worker. So is
    one that has given only progress when `fall_back` moves it to the CPU or to a smaller model.
    `notice` is yielded first. `live` marks a live stream, which the worker schedules separately.
    """

    def __init__(
        self,
        acquire: Callable[[], Worker],
        method: str,
        request: object,
        diagnose: Callable[[StudioError], StudioError],
        fall_back: Callable[[Worker, StudioError], str],
        notice: str = "",
        live: bool = False,
    ) -> None:
        self._acquire, self._method, self._request = acquire, method, request
        self._diagnose, self._fall_back = diagnose, fall_back
        self._inbox = Inbox()
        self._lock = threading.Lock()
        self._replay: list[Audio | None] | None = []
        self._cancelled = self._ended = False
        self._fresh = True
        self._notice, self._live = notice, live
        self._open()

    def _open(self) -> None:
        self._worker = self._acquire()
        self._number = self._worker.open(self._inbox, self._method, self._request, self._live)

    def send(self, item: Audio | None) -> None:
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

    def __next__(self) -> Output_co | Notice:
        if self._notice:
            notice, self._notice = self._notice, ""
            return Notice("model_fallback", notice)
        while not self._ended:
            message = self._receive()
            if message.kind == "output":
                output: Output_co = message.body
                with self._lock:
                    self._fresh = False
                    self._replay = self._replay if isinstance(output, Progress) else None
                return output
            if message.kind == "done":
                self._ended = True
            elif notice := self._recover(message.body):
                return Notice("model_fallback", notice)
        raise StopIteration

    def _receive(self) -> Message:
        while not self._cancelled:
            with suppress(queue.Empty):
                if (message := self._inbox.get(timeout=_WAIT_S)).kind != "cancel":
                    return message
        raise Cancelled("Stopped.")

    def _recover(self, error: StudioError) -> str:
        """Retry the call and return any notice about the retry, or else raise."""
        if isinstance(error, WorkerCrashed) and self._fresh and self._retry():
            return ""
        if (notice := self._fall_back(self._worker, error)) and self._retry():
            return notice
        self._ended = True
        if notice:
            raise CutShort(f"{notice} The work was cut short: try it again.")
        raise copy(error) if self._worker.loaded.is_set() else self._diagnose(copy(error))

    def _retry(self) -> bool:
        with self._lock:
            self._fresh = False
            if self._replay is None or self._cancelled:
                return False
            self._open()
            for item in self._replay:
                self._worker.send(Message("input", self._number, item))
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
