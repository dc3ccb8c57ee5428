"""Notices when many sentences are being synthesised at once, as in a long text."""

import threading
from collections.abc import Callable
from time import monotonic

MANY = 8
# Long enough to cover a text's last few sentences.
_LINGER_S = 0.5


class Demand:
    """Counts the calls inside it. `on_idle` runs when the last leaves, if demand had been high."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self._on_idle = on_idle
        self._lock = threading.Lock()
        self._calls, self._high_until, self._was_high = 0, 0.0, False

    def __enter__(self) -> None:
        with self._lock:
            self._calls += 1
            self._was_high = self._was_high or self.high

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._calls >= MANY:
                self._high_until = monotonic() + _LINGER_S
            self._calls -= 1
            if self._calls or not self._was_high:
                return
            self._was_high = False
        self._on_idle()

    @property
    def high(self) -> bool:
        return self._calls >= MANY or monotonic() < self._high_until
