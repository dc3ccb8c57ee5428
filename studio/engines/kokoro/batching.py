"""Dynamic batching on a GPU, with shapes padded to buckets so that CUDA graphs are reused."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import nullcontext
from functools import partial
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from studio.runtime.compute import Compute
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime
from studio.runtime.transfer import send

T = TypeVar("T")
R = TypeVar("R")
# Processes a batch, and yields the results in order.
Work = Callable[[list[T]], Iterable[R]]

# CUDA graphs share a memory pool, but can reuse only blocks that are large enough. So the first
# batch reserves one block that fits any batch.
_BYTES_PER_FRAME = 300_000
# A new shape first runs eagerly, outside that pool, so peak memory is more than double the above.
_RESTING_MB, _PEAK_MB_PER_FRAME = 1300, 0.8
# About what a new decoder shape costs, for cuDNN's plans and the graph's capture.
_NEW_SHAPE_S = 0.3
# Held by eager runs, which allocate outside the graphs' pool. There is memory for one at a time.
_EAGER = threading.Lock()


def max_frames(compute: Compute) -> int:
    """The largest decoder batch that fits the worker's GPU memory: 10 s to 102 s of speech."""
    if not compute.memory_mb:
        return 1536
    room = (compute.memory_mb - _RESTING_MB) / _PEAK_MB_PER_FRAME
    return max(n for n in (384, 768, 1536, 3072, 4096) if n <= max(384, room))


def bucket_size(length: int) -> int:
    """Round up to the next of 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    power = 1 << (length - 1).bit_length()
    return power * 3 // 4 if length <= power * 3 // 4 else power


class Buckets:
    """Chooses batches' padded lengths, so that a long text needs few shapes."""

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._used: set[int] = set()
        self._wasted_s = defaultdict[int, float](float)

    def choose(self, own: int, n_items: int, reuse: bool) -> tuple[int, bool]:
        """The length for a batch whose bucket is `own`, and whether it is a new one.

        With `reuse`, a larger bucket stands in until that has wasted the time of a new shape.
        """
        length = own
        if reuse and self._wasted_s[own] < _NEW_SHAPE_S:
            otherwise = max(own, self._largest) if n_items > 1 else own
            length = min((used for used in self._used if used >= own), default=otherwise)
        new = length not in self._used
        self._used.add(length)
        return length, new

    def record(self, own: int, length: int, seconds: float) -> None:
        self._wasted_s[own] += seconds * (1 - own / length)


def batches(items: list[T], sizes: Iterable[float], most: int, room: int) -> Iterator[list[T]]:
    """Split in order into batches of at most `most` items and `room` total size.

    An item that is larger than `room` gets a batch of its own.
    """
    batch: list[T] = []
    used = 0.0
    for item, size in zip(items, sizes, strict=True):
        if batch and (used + size > room or len(batch) == most):
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += size
    yield batch


def deliver(results: Callable[[], Iterable[R]], futures: list[Future[R]]) -> None:
    """Give each future its result. After an error, the remaining ones get that."""
    try:
        for future, result in zip(futures, results(), strict=True):
            future.set_result(result)
    except Exception as error:
        for future in futures:
            if not future.done():
                future.set_exception(error)


class PoolReservation:
    """Reserves the graphs' memory for the largest batch, before the first of several items."""

    def __init__(self, runtime: Runtime, frames: int) -> None:
        self._runtime, self._frames, self._done = runtime, frames, not runtime.graphs

    def before(self, work: Work[T, R], items: list[T]) -> Iterable[R]:
        if len(items) > 1 and not self._done:
            self._done, device = True, self._runtime.device
            count = self._frames * _BYTES_PER_FRAME // 4
            with _EAGER:
                Graphed(self._runtime, lambda: len(torch.zeros(count, device=device)))()
        return work(items)


class Batcher:
    """Runs all queued items of a kind as a batch, on one thread. Earlier `kinds` have priority."""

    def __init__(self, thread: Executor, *kinds: Work[Any, Any]) -> None:
        self._waiting = {work: queue.SimpleQueue[tuple[Any, Future[Any]]]() for work in kinds}
        self._thread = thread

    def __call__(self, work: Work[T, R], item: T) -> R:
        future = Future[R]()
        self._waiting[work].put((item, future))
        self._thread.submit(self._serve)
        return future.result()

    @torch.inference_mode()
    def _serve(self) -> None:
        for work, waiting in self._waiting.items():
            if batch := [waiting.get() for _ in range(waiting.qsize())]:
                items, futures = map(list, zip(*batch, strict=True))
                return deliver(partial(work, items), futures)


class GraphPerShape(Generic[R]):
    """Wraps a function of tensors in one CUDA graph per set of input shapes, if graphs are on."""

    def __init__(self, runtime: Runtime, function: Callable[..., R]) -> None:
        self._runtime, self._function = runtime, function
        self._known: dict[tuple[torch.Size, ...], tuple[list[Tensor], Graphed[R]]] = {}

    def eagerly(self, *given: Tensor) -> R:
        """Run without a graph. Unlike a call, this may come from a second thread."""
        with _EAGER if self._runtime.graphs else nullcontext():
            return self._function(*(tensor.to(self._runtime.device) for tensor in given))

    def __call__(self, *given: Tensor) -> R:
        device = self._runtime.device
        if not self._runtime.graphs:
            return self.eagerly(*given)
        if new := (shapes := tuple(tensor.shape for tensor in given)) not in self._known:
            own = [torch.empty_like(tensor, device=device) for tensor in given]
            self._known[shapes] = own, Graphed(self._runtime, lambda: self._function(*own))
        inputs, graphed = self._known[shapes]
        for place, tensor in zip(inputs, given, strict=True):
            send(tensor, place) if tensor.is_cpu else place.copy_(tensor)
        if not new:
            return graphed()
        with _EAGER:
            result = graphed()
            # Free what the eager first run allocated outside the graphs' memory pool.
            self._runtime.release_memory()
        return result
