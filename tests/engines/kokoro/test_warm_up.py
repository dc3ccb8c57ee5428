"""When a new worker's warm-up runs, and when a request replaces it."""

import threading

import pytest

from studio.engines.base import SpeakRequest
from studio.engines.kokoro import warm_up
from studio.engines.kokoro.warm_up import WarmUp

LONG = "When the storm had passed, they walked down to the harbour."


class Speaker:
    def __init__(self, endless=False):
        self.started, self.finished, self._endless = threading.Event(), False, endless

    def __call__(self, request, call):
        self.started.set()
        if self._endless:
            call.cancelled.wait()
        call.check()
        yield
        self.finished = True


@pytest.mark.parametrize("waiting", [SpeakRequest("Hi.", urgent=True), SpeakRequest(LONG)])
def test_a_waiting_request_is_not_kept_behind_it(waiting, monkeypatch):
    monkeypatch.setattr(warm_up, "_DELAY_S", 3600)
    WarmUp(speaker := Speaker(), cpu=True).make_way(waiting)
    assert not speaker.started.is_set()


def test_an_idle_worker_warms_up_until_a_request_comes():
    running = WarmUp(speaker := Speaker(endless=True), cpu=True)
    speaker.started.wait()
    running.make_way(SpeakRequest("Hi."))
    assert not speaker.finished


def test_a_long_streamed_sentence_waits_for_the_measured_speed():
    WarmUp(speaker := Speaker(), cpu=True).make_way(SpeakRequest(LONG, urgent=True))
    assert speaker.finished


def test_a_gpu_warms_up_as_it_loads():
    WarmUp(speaker := Speaker(), cpu=False)
    assert speaker.finished
