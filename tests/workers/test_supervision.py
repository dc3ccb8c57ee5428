import os
import subprocess
import sys

import psutil
import pytest

from studio.errors import Cancelled, ModelUnavailable, WorkerCrashed
from tests.scripted_engine import Engine
from tests.support import ROOT, is_gone, wait_until


def call(studio, method, request=None, priority="main"):
    return studio.models.call(
        studio.models.card("scripted"), getattr(Engine, method), request, priority
    )


def pids(studio):
    return [worker.pid for worker in studio.models.workers()]


def test_calls_share_one_worker_and_keep_their_own_outputs(scripted_studio):
    studio = scripted_studio()
    streams = [call(studio, "count", n) for n in range(20)]
    assert [list(stream) for stream in streams] == [list(range(n)) for n in range(20)]
    assert len(pids(studio)) == 1


def test_a_death_before_the_first_output_is_retried_with_its_inputs(scripted_studio, tmp_path):
    stream = call(scripted_studio(), "die_once", tmp_path / "died")
    for item in "abc":
        stream.send(item)
    stream.finish()
    assert list(stream) == [["a", "b", "c"]]
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("outputs", [0, 2])
def test_a_later_or_second_death_fails_that_request_alone(scripted_studio, outputs):
    studio, got = scripted_studio(), []
    with pytest.raises(WorkerCrashed, match=r"exited \(3\)\. Try again"):
        got.extend(call(studio, "die", outputs))
    assert got == list(range(outputs))
    assert list(call(studio, "count", 1)) == [0]


def test_a_frozen_worker_is_replaced(scripted_studio, monkeypatch):
    if sys.platform == "win32" and "WINEPREFIX" in os.environ:
        # Wine answers with the asker's own time, which rises although the worker's does not.
        monkeypatch.setattr(psutil.Process, "cpu_times", lambda _: (0.0, 0.0))
    studio = scripted_studio(hang_s=600)
    list(call(studio, "count", 1))
    (frozen,) = pids(studio)
    # On Windows the process that was started is a shim, and Python is its child.
    for process in (shim := psutil.Process(frozen), *shim.children()):
        process.suspend()
    stream = call(studio, "count", 2)
    # Impatient only meanwhile, since a slow start must not count as a freeze.
    studio.settings.hang_s = 0.2
    wait_until(lambda: is_gone(frozen))
    studio.settings.hang_s = 600
    assert list(stream) == [0, 1]


def test_a_call_that_goes_silent_is_ended(scripted_studio):
    with pytest.raises(WorkerCrashed, match="stopped answering"):
        list(call(scripted_studio(stall_s=0.3), "stall"))


def test_cancelling_frees_the_worker_and_keeps_it(scripted_studio):
    studio = scripted_studio()
    stream = call(studio, "echo")
    stream.send("one")
    assert next(stream) == "one"
    before = pids(studio)
    stream.cancel()
    with pytest.raises(Cancelled):
        next(stream)
    wait_until(lambda: studio.models.workers()[0].state == "ready")
    assert pids(studio) == before


def test_the_microphone_is_served_while_the_main_lane_is_full(scripted_studio):
    studio = scripted_studio()
    assert [next(call(studio, "stall")) for _ in range(2)] == ["started"] * 2
    assert list(call(studio, "count", 1, "live")) == [0]


@pytest.mark.parametrize("how", ["unload", "idle", "kill"])
def test_an_ended_worker_leaves_no_process(scripted_studio, how):
    studio = scripted_studio(idle_s=0.5 if how == "idle" else 900)
    stream = call(studio, "spawn")
    (worker,) = pids(studio)
    (child,) = stream
    if how == "unload":
        studio.models._workers.unload("scripted")
    elif how == "kill":
        psutil.Process(worker).kill()
    wait_until(lambda: is_gone(worker) and is_gone(child) and not pids(studio))


def test_workers_leave_when_the_studio_is_killed(tmp_path):
    script = """
from studio.engines.base import EngineSpec
from studio.workers.wire import Launch
from studio.workers.worker import Inbox, Worker
import pathlib, sys, time
log = pathlib.Path(sys.argv[1])
launch = Launch("tests.scripted_engine", EngineSpec("x", log, log), env={"PYTHONPATH": "."})
worker, inbox = Worker(launch, log), Inbox()
worker.open(inbox, "stall", None)
inbox.get()
print(worker.pid, flush=True)
time.sleep(600)
"""
    command = [sys.executable, "-c", script, tmp_path / "log"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        worker = int(process.stdout.readline())
        process.kill()
    wait_until(lambda: is_gone(worker))


def test_a_failed_load_gives_its_cause_and_logs_the_trace(scripted_studio):
    studio = scripted_studio("options = { broken = true }")
    with pytest.raises(ModelUnavailable, match="RuntimeError: bad weights"):
        list(call(studio, "count", 1))
    assert "Traceback" in studio.models.log_tail("scripted")
