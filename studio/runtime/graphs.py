"""A wrapper for CUDA graph capture and replay, which is a plain call if graphs are off."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

import torch

from studio.runtime.runtime import Runtime, out_of_memory

T = TypeVar("T")


class Graphed(Generic[T]):
    """`step` must use only tensors that outlive it, and must never synchronise with the device.

    The first call runs eagerly and is then captured; later calls replay it. So each call takes
    effect exactly once. Fill the inputs in place beforehand, and copy what you keep of the result
    before any graph of the runtime runs again, since they share a memory pool.
    """

    def __init__(self, runtime: Runtime, step: Callable[[], T]) -> None:
        self._runtime, self._step = runtime, step
        self._recorded: tuple[int, torch.cuda.CUDAGraph, T] | None = None
        self._too_large = False

    def __call__(self) -> T:
        runtime = self._runtime
        if not runtime.graphs or runtime.in_dry_run or self._too_large:
            return self._step()
        if self._recorded and self._recorded[0] == runtime.revision:
            self._recorded[1].replay()
            return self._recorded[2]
        self._recorded = None
        result = self._step()
        # torch cannot free cached memory during capture, so free it and try once more.
        for _ in range(2):
            try:
                self._recorded = (runtime.revision, *self._record())
                return result
            except RuntimeError as error:
                _leave_capture()
                if not out_of_memory(error):
                    runtime.graphs = False
                    why = f"capture failed ({error!s:.200})"
                    runtime.note(f"CUDA graphs are off, which is slower: {why}")
                    return result
            runtime.release_memory()
        self._too_large = True
        runtime.note("A step runs without its CUDA graph, which is slower: memory is short.")
        return result

    def _record(self) -> tuple[torch.cuda.CUDAGraph, T]:
        graph = torch.cuda.CUDAGraph()
        pool, stream = self._runtime.capture_context()
        # Not `torch.cuda.graph`, which synchronises the device and collects garbage each time.
        with torch.cuda.stream(stream):
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                result = self._step()
            finally:
                graph.capture_end()
        return graph, result


def _leave_capture() -> None:
    """After a failed capture, torch's CUDA generator fails until another capture completes."""
    graph = torch.cuda.CUDAGraph()
    with suppress(RuntimeError), torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            torch.ones(1, device="cuda")
        finally:
            graph.capture_end()
