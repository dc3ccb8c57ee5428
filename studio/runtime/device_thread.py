"""One thread that runs all of a torch engine's device work, for any number of calls."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from studio.runtime.runtime import Runtime

T = TypeVar("T")


class DeviceThread:
    """Runs work first in, first out, which a lock would not guarantee.

    So a call that submits one step at a time waits for at most one step of each other call.
    """

    def __init__(self, runtime: Runtime, model: str, advice: str) -> None:
        self._runtime, self._model, self._advice = runtime, model, advice
        self._thread = ThreadPoolExecutor(1, initializer=runtime.enter_thread)

    def __call__(self, work: Callable[..., T], *arguments: object) -> T:
        def guarded() -> T:
            with torch.inference_mode(), self._runtime.memory_guard(self._model, self._advice):
                return work(*arguments)

        return self._thread.submit(guarded).result()
