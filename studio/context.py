"""What running work shares with its caller: progress, cancellation and notices."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakSet

from studio.actions import Action, with_command
from studio.errors import Cancelled, StudioError

# The pace is measured over the last `_PACE_WINDOW_S`, once there are `_PACE_AFTER_S` of it.
_PACE_WINDOW_S = 120.0
_PACE_AFTER_S = 5.0


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, although the work goes on.

    Programs tell notices apart by `code`. `message` suits every front end, so it names no command.
    `str(notice)` adds the action, worded as a command.
    """

    code: str
    message: str
    action: Action | None = None

    def __str__(self) -> str:
        return with_command(self.message, self.action)

    @classmethod
    def of_error(cls, error: StudioError) -> Self:
        return cls(error.code, error.message, error.action)

    @classmethod
    def from_stored(cls, stored: str | Mapping[str, Any]) -> Self:
        """Read what `asdict` gave. Older libraries and exported voices hold only the message."""
        if isinstance(stored, str):
            return cls("stored", stored)
        action = Action(**stored["action"]) if stored.get("action") else None
        return cls(stored["code"], stored["message"], action)


class Pace:
    """Estimates the time left from how fast a fraction has recently grown."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        # Times and fractions, about a second apart or more.
        self._samples: deque[tuple[float, float]] = deque()

    def restart(self) -> None:
        """Forget the pace so far, at the start of a stage that runs at another."""
        with self._lock:
            self._samples.clear()

    def record(self, fraction: float) -> None:
        now, samples = self._clock(), self._samples
        with self._lock:
            if samples and fraction < samples[-1][1]:
                samples.clear()
            # Time spent at zero, such as on loading a model, says nothing about the pace.
            if fraction <= 0 or (samples and fraction == samples[-1][1]):
                return
            if len(samples) > 1 and samples[-1][0] - samples[-2][0] < 1:
                samples.pop()
            samples.append((now, fraction))
            while len(samples) > 3 and now - samples[1][0] > _PACE_WINDOW_S:
                samples.popleft()

    @property
    def seconds_left(self) -> float | None:
        """None until there is enough progress to tell."""
        with self._lock:
            if len(self._samples) < 3:
                return None
            (began, first), (now, last) = self._samples[0], self._samples[-1]
        if now - began < _PACE_AFTER_S or last >= 1:
            return None
        return (now - began) / (last - first) * (1 - last)

    def __str__(self) -> str:
        """Such as "about 3 min left", or "" while it is unknown."""
        if (seconds := self.seconds_left) is None:
            return ""
        if seconds < 50:
            return "under a minute left"
        minutes = round(seconds / 60)
        hours, minutes = divmod(minutes if minutes < 60 else 5 * round(minutes / 5), 60)
        parts = [f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count]
        return f"about {' '.join(parts)} left"


class Context:
    """A front end makes one for each request and passes it down. Any thread may use it.

    The work calls `report`, `notify` and `check`. The caller reads `fraction`, `message`, `pace`
    and `notices`, or gets them through the callbacks, and may `cancel`. Cancelling `parent`
    cancels this context too, but not the other way round.
    """

    def __init__(
        self,
        on_progress: Callable[[float, str], object] | None = None,
        on_notice: Callable[[Notice], object] | None = None,
        parent: "Context | None" = None,
    ) -> None:
        self.fraction, self.message = 0.0, ""
        self.pace = Pace()
        self._on_progress, self._on_notice = on_progress, on_notice
        self._notices: dict[Notice, None] = {}
        self._lock, self._cancelled = threading.Lock(), threading.Event()
        self._stops: list[Callable[[], object]] = []
        # Held weakly, since a long job makes thousands. Each child keeps its own parent alive.
        self._children: WeakSet[Context] = WeakSet()
        self._parent = parent
        if parent:
            with parent._lock:
                parent._children.add(self)
                if parent.cancelled:
                    self._cancelled.set()

    def child(self, start: float = 0.0, end: float = 1.0) -> "Context":
        """A context for one step, which can be cancelled on its own. Its notices come here too.

        Its progress fills this one's from `start` to `end`.
        """

        def report(fraction: float, message: str) -> None:
            self.report(start + (end - start) * fraction, message)

        return Context(report, self.notify, self)

    def report(self, fraction: float, message: str = "") -> None:
        """Record progress, or raise if cancelled. An empty `message` keeps the previous one."""
        self.check()
        self.fraction, self.message = fraction, message or self.message
        self.pace.record(fraction)
        if self._on_progress:
            self._on_progress(self.fraction, self.message)

    def restart_pace(self) -> None:
        """Estimate the time left afresh, after a jump in progress or at a slower stage."""
        self.pace.restart()
        if self._parent:
            self._parent.restart_pace()

    def notify(self, *notices: Notice) -> None:
        """Add notices. One that this context already has is dropped."""
        for notice in notices:
            with self._lock:
                is_new, self._notices[notice] = notice not in self._notices, None
            if is_new and self._on_notice:
                self._on_notice(notice)

    @property
    def notices(self) -> list[Notice]:
        with self._lock:
            return list(self._notices)

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled("Stopped.")

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            stops, self._stops, children = self._stops, [], list(self._children)
        for stop in stops:
            stop()
        for child in children:
            child.cancel()

    def on_cancel(self, stop: Callable[[], object]) -> Callable[[], None]:
        """Have `cancel` call `stop`, to interrupt work that blocks. The result undoes this."""

        def unregister() -> None:
            with self._lock:
                self._stops = [other for other in self._stops if other is not stop]

        with self._lock:
            if not self.cancelled:
                self._stops.append(stop)
                return unregister
        stop()
        return unregister

    @contextmanager
    def scope(self) -> Iterator["Context"]:
        """A child that is cancelled when the block ends, so that no model call outlives it."""
        child = self.child()
        try:
            yield child
        finally:
            child.cancel()
