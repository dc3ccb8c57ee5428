"""One thread that does all of a torch engine's work, for however many calls."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from studio.runtime.runtime import Runtime

T = TypeVar("T")


class DeviceThread:
    """Work is done in the order asked, which a lock would not promise.

    So a call that asks for one step at a time is never held up by more than one step of each other.
    """

    def __init__(self, runtime: Runtime, model: str, advice: str) -> None:
        self._runtime, self._model, self._advice = runtime, model, advice
        self._thread = ThreadPoolExecutor(1, initializer=runtime.enter_thread)

    def __call__(self, work: Callable[..., T], *arguments: object) -> T:
        def guarded() -> T:
            with torch.inference_mode(), self._runtime.memory_guard(self._model, self._advice):
                return work(*arguments)

        return self._thread.submit(guarded).result()
