"""CUDA graphs behind one wrapper, which is a plain call wherever they are off."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

import torch

from studio.runtime.runtime import Runtime

T = TypeVar("T")


class Graphed(Generic[T]):
    """A step that reads and changes only tensors that outlive it, and never waits for the device.

    The first call runs eagerly and is then recorded; later calls replay it. So each call takes
    effect exactly once. Fill the inputs in place beforehand, and copy what you keep of the result
    before this or any other graph of the runtime runs again, since they share their memory.
    """

    def __init__(self, runtime: Runtime, step: Callable[[], T]) -> None:
        self._runtime, self._step = runtime, step
        self._recorded: tuple[int, torch.cuda.CUDAGraph, T] | None = None

    def __call__(self) -> T:
        runtime = self._runtime
        if not runtime.graphs or runtime.on_trial:
            return self._step()
        if self._recorded and self._recorded[0] == runtime.revision:
            self._recorded[1].replay()
            return self._recorded[2]
        self._recorded = None
        result = self._step()
        try:
            self._recorded = (runtime.revision, *self._record())
        except RuntimeError as error:
            runtime.graphs = False
            _leave_capture()
            runtime.note(f"CUDA graphs are off, which is slower: capture failed ({error!s:.200})")
        return result

    def _record(self) -> tuple[torch.cuda.CUDAGraph, T]:
        graph = torch.cuda.CUDAGraph()
        pool, stream = self._runtime.capture_place()
        # Not `torch.cuda.graph`, which waits for the whole device and collects garbage each time.
        with torch.cuda.stream(stream):
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                result = self._step()
            finally:
                graph.capture_end()
        return graph, result


def _leave_capture() -> None:
    """After a failed capture, torch's random numbers refuse to work until another has ended."""
    graph = torch.cuda.CUDAGraph()
    with suppress(RuntimeError), torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin(capture_error_mode="thread_local")
        torch.ones(1, device="cuda")
        graph.capture_end()
