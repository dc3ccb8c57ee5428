import sys

import psutil
import pytest

from studio.workers import priority, spare
from tests.scripted_engine import Engine
from tests.support import ROOT, is_gone, wait_until

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or psutil.Process().nice() == 19, reason="it reads Unix's niceness"
)


def call(studio, method, wanted="main", request=None):
    card = studio.models.card("scripted")
    return studio.models.call(card, getattr(Engine, method), request, wanted)


def niceness(studio):
    workers = studio.models.workers()
    return {w.lane: psutil.Process(w.pid).nice() - psutil.Process().nice() for w in workers}


def test_work_gives_way_only_while_a_microphone_of_the_home_is_open(scripted_studio, monkeypatch):
    studio, other = scripted_studio(), scripted_studio()
    (work := call(studio, "echo")).send("one")
    assert next(work) == "one" and niceness(studio) == {"main": 0}
    with call(other, "echo", "live"):
        wait_until(lambda: niceness(studio)["main"] > 0)
        assert niceness(other) == {"live": 0}
    work.cancel()
    monkeypatch.setattr(priority, "_REPLACE_AFTER_S", 0)
    monkeypatch.setattr(priority, "_MARKER_S", 0)

    def is_normal():
        """Root gets the same process raised, and anyone else gets a new one."""
        try:
            return niceness(studio) == {"main": 0}
        except psutil.NoSuchProcess:
            return False

    wait_until(is_normal)
    assert list(call(studio, "count", request=1)) == [0]


def test_a_spare_worker_follows_the_last_run(scripted_studio, tmp_path, monkeypatch):
    studio = scripted_studio()
    monkeypatch.setenv("STUDIO_HOME", str(studio.settings.home))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(spare.os, "cpu_count", lambda: 2)
    monkeypatch.setitem(spare._FIRST_GUESSES, "say", "json")
    for is_taken in (False, True):
        (log := tmp_path / "home/logs/scripted.log").unlink(missing_ok=True)
        with spare.started_for(["say"]):
            pid = spare._waiting[0]._process.pid
            assert list(call(studio, "count", request=1)) == [0]
        assert (studio.models.workers()[0].pid == pid) == is_taken == (not is_gone(pid))
        assert "libraries may print" in log.read_text()
        studio.models.unload(studio.models.card("scripted"))
    monkeypatch.setenv("STUDIO_SPARE_WORKER", "false")
    with spare.started_for(["say"]):
        assert not spare._waiting
