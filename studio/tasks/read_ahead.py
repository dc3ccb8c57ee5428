"""Reading an iterable in a thread of its own, ahead of whoever uses its items."""

import math
import queue
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Generic, Self, TypeVar

from studio.context import Context

T = TypeVar("T")

# How often a wait looks for cancellation. Windows lets Ctrl-C through only between waits.
_WAIT_S = 0.1


class ReadAhead(Generic[T]):
    """The iterable's error is raised in its turn. Cancelling `context` stops both sides."""

    def __init__(self, items: Iterable[T], context: Context, size: int) -> None:
        self._context = context
        self._queue: queue.Queue[tuple[T] | BaseException] = queue.Queue(size)
        self._end: BaseException | None = None
        threading.Thread(target=self._read, args=(items,), daemon=True).start()

    def get(self, timeout_s: float = math.inf) -> T:
        """Raises `queue.Empty` if no item comes in time, and `StopIteration` after the last."""
        deadline = time.monotonic() + timeout_s
        while self._end is None:
            self._context.check()
            try:
                entry = self._queue.get(timeout=max(0, min(_WAIT_S, deadline - time.monotonic())))
            except queue.Empty:
                if time.monotonic() >= deadline:
                    raise
                continue
            if isinstance(entry, tuple):
                return entry[0]
            self._end = entry
        raise self._end

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        return self.get()

    def _read(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                if not self._put((item,)):
                    return
            self._put(StopIteration())
        except BaseException as error:
            self._put(error)

    def _put(self, entry: tuple[T] | BaseException) -> bool:
        while not self._context.cancelled:
            with suppress(queue.Full):
                self._queue.put(entry, timeout=_WAIT_S)
                return True
        return False
