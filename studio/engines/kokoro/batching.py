"""Dynamic batching on a GPU, with shapes padded to buckets so that CUDA graphs are reused."""

import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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


class Batcher:
    """One thread that runs all queued items of a kind as a batch. Earlier `kinds` have priority."""

    def __init__(self, runtime: Runtime, frames: int, *kinds: Work[Any, Any]) -> None:
        self._runtime, self._frames, self._reserved = runtime, frames, not runtime.graphs
        self._waiting = {work: queue.SimpleQueue[tuple[Any, Future[Any]]]() for work in kinds}
        self._thread = ThreadPoolExecutor(1, initializer=runtime.enter_thread)

    def __call__(self, work: Work[T, R], item: T) -> R:
        future = Future[R]()
        self._waiting[work].put((item, future))
        self._thread.submit(self._serve)
        return future.result()

    def _serve(self) -> None:
        for work, waiting in self._waiting.items():
            if batch := [waiting.get() for _ in range(waiting.qsize())]:
                return self._run(work, *map(list, zip(*batch, strict=True)))

    @torch.inference_mode()
    def _run(self, work: Work[T, R], items: list[T], futures: list[Future[R]]) -> None:
        try:
            if len(items) > 1 and not self._reserved:
                self._reserved, device = True, self._runtime.device
                count = self._frames * _BYTES_PER_FRAME // 4
                Graphed(self._runtime, lambda: len(torch.zeros(count, device=device)))()
            for future, result in zip(futures, work(items), strict=True):
                future.set_result(result)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)


class GraphPerShape(Generic[R]):
    """Wraps a function of tensors in one CUDA graph per set of input shapes, if graphs are on."""

    def __init__(self, runtime: Runtime, function: Callable[..., R]) -> None:
        self._runtime, self._function = runtime, function
        self._known: dict[tuple[torch.Size, ...], tuple[list[Tensor], Graphed[R]]] = {}

    def __call__(self, *given: Tensor) -> R:
        device = self._runtime.device
        if not self._runtime.graphs:
            return self._function(*(tensor.to(device) for tensor in given))
        if new := (shapes := tuple(tensor.shape for tensor in given)) not in self._known:
            own = [torch.empty_like(tensor, device=device) for tensor in given]
            self._known[shapes] = own, Graphed(self._runtime, lambda: self._function(*own))
        inputs, graphed = self._known[shapes]
        for place, tensor in zip(inputs, given, strict=True):
            send(tensor, place) if tensor.is_cpu else place.copy_(tensor)
        result = graphed()
        if new:
            # Free what the eager first run allocated outside the graphs' memory pool.
            self._runtime.release_memory()
        return result
