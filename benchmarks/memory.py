"""The most memory that some processes hold together."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

import psutil


def this_family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


class Peak:
    """Resident memory, sampled ten times a second inside a `with` block."""

    def __init__(self, processes: Callable[[], Iterable[psutil.Process]] = this_family) -> None:
        self.mb = 0.0
        self._processes, self._done = processes, threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        while not self._done.wait(0.1):
            with suppress(psutil.Error):
                self.mb = max(self.mb, sum(p.memory_info().rss for p in self._processes()) / 1e6)
