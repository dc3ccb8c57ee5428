"""One call to a worker, as its caller sees it."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Generic, Self, TypeVar

from studio.audio.clip import Audio
from studio.context import Context, Notice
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
    Notices go to `context`, and cancelling that cancels the call. `live` marks a live stream,
    which the worker schedules separately.
    """

    def __init__(
        self,
        acquire: Callable[[], Worker],
        method: str,
        request: object,
        diagnose: Callable[[StudioError], StudioError],
        fall_back: Callable[[Worker, StudioError], Notice | None],
        context: Context,
        live: bool = False,
    ) -> None:
        self._acquire, self._method, self._request = acquire, method, request
        self._diagnose, self._fall_back = diagnose, fall_back
        self._inbox = Inbox()
        self._lock = threading.Lock()
        self._replay: list[Audio | None] | None = []
        self._cancelled = self._ended = False
        self._fresh = True
        self._context, self._live = context, live
        context.check()
        self._open()
        self._unregister: Callable[[], None] = lambda: None
        self._unregister = context.on_cancel(self.cancel)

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
        self._unregister()
        with self._lock:
            if self._ended or self._cancelled:
                return
            self._cancelled = True
            self._worker.send(Message("cancel", self._number))
            self._inbox.put(Message("cancel"))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Output_co:
        while not self._ended:
            message = self._receive()
            if isinstance(message.body, Notice):
                self._context.notify(message.body)
            elif message.kind == "output":
                output: Output_co = message.body
                with self._lock:
                    self._fresh = False
                    self._replay = self._replay if isinstance(output, Progress) else None
                return output
            elif message.kind == "done":
                self._end()
            else:
                self._recover(message.body)
        raise StopIteration

    def _end(self) -> None:
        self._ended = True
        self._unregister()

    def _receive(self) -> Message:
        while not self._cancelled:
            with suppress(queue.Empty):
                if (message := self._inbox.get(timeout=_WAIT_S)).kind != "cancel":
                    return message
            if not self._worker.loaded.is_set() and self._worker.loading_message:
                self._context.report(self._context.fraction, self._worker.loading_message)
        raise Cancelled("Stopped.")

    def _recover(self, error: StudioError) -> None:
        """Retry the call, or else raise."""
        if isinstance(error, WorkerCrashed) and self._fresh and self._retry():
            return
        if (notice := self._fall_back(self._worker, error)) and self._retry():
            self._context.notify(notice)
            return
        self._end()
        if notice:
            raise CutShort(f"{notice.message} The work was cut short: try it again.", notice.action)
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
