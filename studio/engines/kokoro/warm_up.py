"""A new worker's first utterance, which loads what is loaded lazily and measures its speed."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from studio.engines.base import Call, SpeakRequest

_TEXT = "Ready."
# A request that was waiting for the worker arrives well within this.
_DELAY_S = 0.05
# A shorter text is not split for streaming, since each chunk lasts a second or more.
_SPLIT_CHARS = 24


class WarmUp:
    """On a CPU it takes as long as a short request, so it runs only while the worker is idle."""

    def __init__(self, speak: Callable[[SpeakRequest, Call], Iterable[object]], cpu: bool) -> None:
        self._speak, self._call = speak, Call()
        self._background = []
        if cpu:
            thread = ThreadPoolExecutor(1)
            self._background.append(thread.submit(self._run, _DELAY_S))
            thread.shutdown(wait=False)
        else:
            self._run(0)

    def make_way(self, request: SpeakRequest) -> None:
        """Stop, or else finish if the request needs the measured speed to choose its chunks.

        An error in the background is dropped, since the request will raise it too.
        """
        if not (request.urgent and len(request.text) >= _SPLIT_CHARS):
            self._call.cancel()
        wait(self._background)

    def _run(self, delay_s: float) -> None:
        if not self._call.cancelled.wait(delay_s):
            deque(self._speak(SpeakRequest(_TEXT), self._call), 0)
