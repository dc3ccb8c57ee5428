"""Keeps a GPU busy by queueing full batches while earlier ones still run."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from time import sleep
from typing import Generic, TypeVar

import torch

from studio.engines.base import Call
from studio.engines.kokoro.batching import Work, deliver
from studio.errors import Cancelled

T = TypeVar("T")
R = TypeVar("R")
# Callers come in waves, one for each finished batch. A pause this long ends a wave.
_PAUSE_S = 0.002


class Pipeline(Generic[T, R]):
    """`thread` starts each batch, and another thread waits for its results.

    `work` must queue its batch on the device when called, and wait only when iterated. `count`
    says how many of the waiting items fit the next batch. Up to `depth` batches are under way.

    A busy pipeline takes only full batches, since more items may still come. An idle one takes any
    batch, once items stop arriving.
    """

    def __init__(
        self, thread: Executor, work: Work[T, R], count: Callable[[list[T]], int], depth: int
    ) -> None:
        self._work, self._count, self._depth = work, count, depth
        self._starter, self._finisher = thread, ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._waiting: list[tuple[T, Call, Future[R]]] = []
        self._running, self._gathering = 0, False

    def __call__(self, item: T, call: Call) -> R:
        future = Future[R]()
        with self._lock:
            self._waiting.append((item, call, future))
            self._advance()
        return future.result()

    def _advance(self, paused: bool = False) -> None:
        while self._waiting and self._running < self._depth:
            count = self._count([item for item, _, _ in self._waiting])
            if count == len(self._waiting) and (self._running or not paused):
                if not self._running and not self._gathering:
                    self._gathering = True
                    self._finisher.submit(self._gather, count)
                return
            self._running += 1
            self._starter.submit(self._start, self._waiting[:count])
            del self._waiting[:count]

    def _gather(self, n_waiting: int) -> None:
        sleep(_PAUSE_S)
        with self._lock:
            self._gathering = False
            self._advance(paused=len(self._waiting) == n_waiting)

    @torch.inference_mode()
    def _start(self, batch: list[tuple[T, Call, Future[R]]]) -> None:
        items, futures, started = [], [], Future[Iterable[R]]()
        for item, call, future in batch:
            if call.cancelled.is_set():
                future.set_exception(Cancelled("Stopped."))
            else:
                items.append(item)
                futures.append(future)
        try:
            started.set_result(self._work(items) if items else [])
        except Exception as error:
            started.set_exception(error)
        self._finisher.submit(self._finish, started, futures)

    @torch.inference_mode()
    def _finish(self, started: Future[Iterable[R]], futures: list[Future[R]]) -> None:
        def results() -> list[R]:
            try:
                return list(started.result())
            finally:
                # Before the callers wake, since they then compete for the GIL.
                with self._lock:
                    self._running -= 1
                    self._advance()

        deliver(results, futures)
