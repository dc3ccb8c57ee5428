"""The types of calls to workers, and waits that a sleep or Ctrl-C must not upset."""

import subprocess
import sys
import time
from types import SimpleNamespace

from studio.workers import pool
from tests.scripted_engine import Engine
from tests.support import ROOT, wait_until

CALLS = """
from studio.catalog.cards import Card
from studio.engines.base import TTSEngine, SpeakRequest
from studio.engines.protocols.asr import LiveRequest
from studio.workers.pool import Workers

def calls(workers: Workers, card: Card) -> None:
    stream = workers.call(card, TTSEngine.speak, SpeakRequest("Right"))
    workers.call(card, TTSEngine.speak, LiveRequest())  # wrong
    next(stream).text  # wrong
    stream.send("words")  # wrong
"""


def test_mypy_refuses_a_wrong_request_and_a_misread_output(tmp_path):
    (file := tmp_path / "calls.py").write_text(CALLS)
    done = subprocess.run([sys.executable, "-m", "mypy", file], cwd=ROOT, capture_output=True)
    errors = [line for line in done.stdout.decode("latin-1").splitlines() if ": error:" in line]
    refused = {int(line.partition("calls.py:")[2].partition(":")[0]) for line in errors}
    assert refused == {n for n, line in enumerate(CALLS.split("\n"), 1) if "# wrong" in line}


def test_a_busy_worker_outlasts_the_computer_s_sleep(scripted_studio, monkeypatch):
    studio = scripted_studio()
    stream = studio.models.call(studio.models.card("scripted"), Engine.stall, None)
    next(stream)
    readings = []

    def an_hour_later():
        readings.append(None)
        return time.monotonic() + 3600

    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=an_hour_later))
    wait_until(lambda: len(readings) > 6 or not studio.models.workers())
    assert [worker.state for worker in studio.models.workers()] == ["busy"]


def test_ctrl_c_reaches_a_caller_whose_worker_is_silent():
    """`interrupt_main` wakes no wait, just as Ctrl-C wakes none on Windows."""
    script = """
import _thread, signal, threading, types
from studio.context import Context
from studio.workers.stream import Stream
signal.signal(signal.SIGINT, signal.default_int_handler)
silent = types.SimpleNamespace(open=lambda *_: 1)
stream = Stream(lambda: silent, "speak", None, None, None, Context())
threading.Timer(0.5, _thread.interrupt_main).start()
next(stream)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert b"KeyboardInterrupt" in done.stderr
