"""Live streams and other calls in one worker, as a listening model has on an NVIDIA GPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.errors import Busy, WorkerCrashed
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.options import ListenOptions
from tests.scripted_engine import Engine


@pytest.fixture
def one_worker(scripted_studio):
    """The model takes two calls at once, and is too large to be loaded twice."""
    studio = scripted_studio()
    cards = studio.catalog.cards
    cards["scripted"] = cards["scripted"].model_copy(update={"jobs": ["live"], "memory_mb": 1501})
    return studio


def call(studio, method, request=None, priority="main"):
    return studio.models.call(studio.models.card("scripted"), method, request, priority)


def first_output(stream):
    """Fails, rather than hangs, if the call never gets a thread."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(next, stream).result(timeout=30)
        except TimeoutError:
            stream.cancel()
            raise


def open_stream(studio, priority="live"):
    (stream := call(studio, Engine.echo, None, priority)).send("hello")
    assert first_output(stream) == "hello"
    return stream


def test_other_calls_neither_count_as_streams_nor_hold_them_up(one_worker):
    for _ in range(5):
        call(one_worker, Engine.echo)
    options = ListenOptions(model="scripted")
    start_captions(one_worker, options, save=False)
    open_stream(one_worker)
    assert len(one_worker.models.workers()) == 1
    with pytest.raises(Busy, match="2 live streams"):
        start_captions(one_worker, options, save=False)


def test_files_go_on_while_every_stream_is_taken(one_worker):
    open_stream(one_worker), open_stream(one_worker)
    files = [call(one_worker, Engine.count, 1) for _ in range(3)]
    assert list(map(first_output, files)) == [0, 0, 0]


def test_a_stalled_call_is_noticed_beside_a_stream_that_still_answers(one_worker):
    stream, stalled = open_stream(one_worker), call(one_worker, Engine.stall)
    assert first_output(stalled) == "started"
    one_worker.settings.stall_s = 0.3
    with pytest.raises(WorkerCrashed, match="stopped answering"):
        for _ in range(500_000):
            stream.send("more")
            next(stream)
