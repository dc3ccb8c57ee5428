"""Tool calls that may outlast an MCP client's time limit, which is usually 60 s.

Each runs in a thread. If it is not done in time, the client is told so and the work goes on.
Repeating the call then waits for that same work, and collects its result.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future

import anyio

from studio.context import Context

ANSWER_WITHIN_S = 45.0
_POLL_S = 0.02
_STOP_WITHIN_S = 5


class Call:
    def __init__(self, work: Callable[[Context], str], keep_s: float) -> None:
        self.result: Future[str] = Future()
        self.context = Context()
        # When an uncollected result is dropped, by the monotonic clock.
        self.expires_at = math.inf
        self.n_waiting = 0

        self.thread = threading.Thread(target=self._run, args=(work, keep_s), daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Context], str], keep_s: float) -> None:
        try:
            self.result.set_result(work(self.context))
        except Exception as error:
            self.result.set_exception(error)
        self.expires_at = time.monotonic() + keep_s


class Calls:
    """Used from the event loop's thread only."""

    def __init__(self) -> None:
        self._calls: dict[Hashable, Call] = {}
        self._stopping: list[Call] = []

    async def run(self, key: Hashable, work: Callable[[Context], str], keep_s: float) -> str | None:
        """The result, or None while the work goes on. Cancelling the wait cancels the work.

        Calls with the same `key` share their work. Its result waits `keep_s` to be collected.
        """
        now = time.monotonic()
        self._calls = {name: call for name, call in self._calls.items() if call.expires_at > now}
        if (call := self._calls.get(key)) is None:
            call = self._calls[key] = Call(work, keep_s)
        call.n_waiting += 1
        try:
            while not call.result.done():
                if time.monotonic() - now >= ANSWER_WITHIN_S:
                    return None
                await anyio.sleep(_POLL_S)
        except anyio.get_cancelled_exc_class():
            if call.n_waiting == 1:
                self.cancel(lambda other: other == key)
            raise
        finally:
            call.n_waiting -= 1
        if self._calls.get(key) is call:
            del self._calls[key]
        return call.result.result()

    def cancel(self, matches: Callable[[Hashable], bool]) -> None:
        self._stopping = [call for call in self._stopping if call.thread.is_alive()]
        for key in list(filter(matches, self._calls)):
            self._stopping.append(call := self._calls.pop(key))
            call.context.cancel()

    def close(self) -> None:
        """Cancel everything, and give it time to remove its temporary files."""
        self.cancel(lambda _: True)
        deadline = time.monotonic() + _STOP_WITHIN_S
        for call in self._stopping:
            call.thread.join(max(0, deadline - time.monotonic()))
