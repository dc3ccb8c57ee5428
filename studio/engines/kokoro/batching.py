"""Sharing a GPU between calls: what waits goes in one batch, in a shape that has been seen."""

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
# Does several items at once, and yields their results in order.
Work = Callable[[list[T]], Iterable[R]]

# Graphs share their memory, but only in blocks that are large enough. So batches start from one
# block that suits them all.
_BYTES_PER_FRAME = 300_000
# A new shape first runs beside the graphs' memory, so its peak is more than twice that.
_RESTING_MB, _PEAK_MB_PER_FRAME = 1300, 0.8


def max_frames(compute: Compute) -> int:
    """In one batch of the decoder, by the worker's share of the GPU: 10 s to 102 s of speech."""
    if not compute.memory_mb:
        return 1536
    room = (compute.memory_mb - _RESTING_MB) / _PEAK_MB_PER_FRAME
    return max(n for n in (384, 768, 1536, 3072, 4096) if n <= max(384, room))


def bucket_size(length: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    power = 1 << (length - 1).bit_length()
    return power * 3 // 4 if length <= power * 3 // 4 else power


def batches(items: list[T], sizes: Iterable[float], most: int, room: int) -> Iterator[list[T]]:
    """In order. An item that is larger than `room` goes alone."""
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
    """One thread that does all waiting items of the first kind of work that has any."""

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
    """A function of tensors, with a CUDA graph for each set of shapes where graphs are on."""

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
            # That run was outside the graphs' memory.
            self._runtime.release_memory()
        return result
