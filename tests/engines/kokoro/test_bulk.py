"""The parts of a long text's path through a GPU, with plain data in place of the model."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

from studio.engines.base import Call
from studio.engines.kokoro import demand, pipeline
from studio.engines.kokoro.batching import Buckets
from studio.engines.kokoro.emphasis import accented
from studio.engines.kokoro.g2p_process import G2PProcess
from studio.engines.kokoro.phonemes import Phonemiser
from studio.engines.kokoro.pipeline import Pipeline
from studio.errors import Cancelled
from tests.support import wait_until

VOCABULARY = {chr(code): code for code in (*range(32, 0x400), 0x1D4A, 0x2014, 0x2026)}


class Device:
    """Takes batches of three, and finishes none until `go` is set."""

    def __init__(self, callers):
        self.batches, self.go, self._callers = [], threading.Event(), callers
        self._thread = ThreadPoolExecutor(1)
        self.pipeline = Pipeline(self._thread, self._start, lambda items: min(3, len(items)), 2)

    def _start(self, items):
        self.batches.append(items)
        if "fails at once" in items:
            raise MemoryError
        return (self.go.wait() and 1 / item for item in items)

    def _holds(self, item):
        with self.pipeline._lock:
            waiting = [one for one, _, _ in self.pipeline._waiting]
            return any(item in items for items in (waiting, *self.batches))

    def add(self, item, call=None):
        result = self._callers.submit(self.pipeline, item, call or Call())
        wait_until(lambda: self._holds(item))
        return result

    def submit(self, item, call=None):
        """Also wait until a batch is under way."""
        result = self.add(item, call)
        wait_until(lambda: self.batches)
        self._thread.submit(int).result()
        return result


@pytest.fixture
def device():
    with ThreadPoolExecutor(10) as callers:
        yield (device := Device(callers))
        device.go.set()


def test_a_busy_pipeline_takes_only_full_batches_up_to_its_depth(device):
    results = [device.submit(n) for n in range(1, 5)]
    assert device.batches == [[1]]
    results += [device.submit(n) for n in range(5, 10)]
    assert device.batches == [[1], [2, 3, 4]]
    device.go.set()
    assert [result.result() for result in results] == [1 / n for n in range(1, 10)]
    assert device.batches[2:] == [[5, 6, 7], [8, 9]]


def test_an_idle_pipeline_waits_for_a_pause_in_the_arrivals(device, monkeypatch):
    pauses = threading.Semaphore(0)
    monkeypatch.setattr(pipeline, "sleep", lambda seconds: pauses.acquire(timeout=60))
    results = [device.add(1), device.add(2)]
    pauses.release()
    results.append(device.add(4))
    assert not device.batches
    device.go.set()
    pauses.release(2)
    assert [result.result() for result in results] == [1, 1 / 2, 1 / 4]
    assert device.batches == [[1, 2, 4]]


@pytest.mark.parametrize(("bad", "error"), [("fails at once", MemoryError), (0, ZeroDivisionError)])
def test_an_error_reaches_its_own_batch_alone(device, bad, error):
    results = [device.submit(item) for item in (1, 2, bad, 4, 5)]
    device.go.set()
    assert [type(result.exception()) for result in results[1:4]] == [error] * 3
    assert (results[0].result(), results[4].result()) == (1, 1 / 5)


def test_a_cancelled_sentence_that_is_still_waiting_is_not_run(device):
    call = Call()
    _, left, kept = device.submit(1), device.submit(2, call), device.submit(4)
    call.cancel()
    device.go.set()
    assert isinstance(left.exception(), Cancelled) and kept.result() == 1 / 4
    assert device.batches == [[1], [4]]


def test_a_larger_bucket_stands_in_until_it_has_wasted_a_new_shape_s_time():
    buckets = Buckets(4096)
    assert buckets.choose(256, 1, reuse=True) == (256, True)
    assert buckets.choose(1024, 5, reuse=True) == (4096, True)
    assert buckets.choose(128, 1, reuse=True) == (256, False)
    assert buckets.choose(128, 1, reuse=False) == (128, True)
    assert buckets.choose(6144, 1, reuse=True) == (6144, True)
    buckets.record(1024, 4096, 0.3)
    assert buckets.choose(1024, 5, reuse=True) == (4096, False)
    buckets.record(1024, 4096, 0.3)
    assert buckets.choose(1024, 5, reuse=True) == (1024, True)


def test_demand_is_high_from_many_calls_until_just_after_them(monkeypatch):
    clock, idle = [100.0], []
    monkeypatch.setattr(demand, "monotonic", lambda: clock[0])
    calls = demand.Demand(lambda: idle.append(True))
    with calls:
        assert not calls.high
    with ExitStack() as running:
        for _ in range(demand.MANY):
            running.enter_context(calls)
        assert calls.high and not idle
    assert calls.high and idle == [True]
    clock[0] += 1
    assert not calls.high


def children_of(parent):
    return [one for one in parent.children(recursive=True) if "g2p_process" in str(one.cmdline())]


def test_the_g2p_process_gives_the_same_phonemes_and_its_death_loses_nothing(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    process, before = G2PProcess(VOCABULARY), children_of(psutil.Process())
    assert process.phonemes("Not yet started.", "a") is None
    process.start()
    assert process.ready.wait(120)
    texts = [(f"I read {n} books… so *read* on!", "ab"[n // 10]) for n in range(20)]
    texts += [("¿Qué año es?", "e"), ("", "a")]
    with ThreadPoolExecutor(8) as callers:
        answers = list(callers.map(process.phonemes, *zip(*texts, strict=True)))
    plain = Phonemiser(VOCABULARY)
    assert answers == [accented(text, partial(plain.phonemes, dialect=own)) for text, own in texts]
    assert process.phonemes("你好", "z") is None
    assert process.phonemes(None, "a") is None and process.phonemes(*texts[0]) == answers[0]
    for child in set(children_of(psutil.Process())) - set(before):
        child.kill()
    process._thread.join(60)
    assert not process.ready.is_set() and process.phonemes(*texts[0]) is None


def test_the_g2p_process_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("STUDIO_KOKORO_G2P_PROCESS", "0")
    process = G2PProcess(VOCABULARY)
    process.start()
    assert process._thread is None and process.phonemes("Yes.", "a") is None


def test_the_g2p_process_needs_no_torch_and_ends_when_its_parent_is_killed():
    script = (
        "import sys; from studio.engines.kokoro.g2p_process import G2PProcess; "
        "p = G2PProcess({}); p.start(); "
        "print(p.ready.wait(120), 'torch' in sys.modules, flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as parent:
        assert parent.stdout.readline().split() == [b"True", b"False"]
        family = psutil.Process(parent.pid).children(recursive=True)
        children = [one for one in family if "-m" in one.cmdline()]
        # On Windows, a venv's Python is a child of a shim.
        for process in (*(set(family) - set(children)), parent):
            process.kill()
    assert children
    wait_until(lambda: all(map(has_ended, children)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
