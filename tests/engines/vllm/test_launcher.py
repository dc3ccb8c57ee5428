"""Starting and replacing a local server. The server is a stand-in, in a process of its own."""

import sys
from contextlib import closing

import pytest

from studio.audio.clip import Audio
from studio.engines.base import Call, EngineSpec
from studio.engines.protocols.chat import ChatRequest, Turn
from studio.engines.protocols.server_spec import Dialect, Launch, ServerSpec
from studio.engines.vllm import Engine
from studio.errors import ModelUnavailable
from tests.support import ROOT, is_gone, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="servers start only on Linux")

# The first server loses a stage, while idle or at its first request, which gets the named fault.
SERVER = """
import os, pathlib, sys, time
from tests.engines.vllm.stand_in import StandIn
pids, when, port = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[-1])
first = not pids.exists()
with pids.open("a") as file:
    print(os.getpid(), file=file)
server = StandIn("omni", port=port)
if first and when != "idle":
    server.faults.append(when)
while True:
    server.stage_dead = first and bool(server.replies if when == "idle" else server.requests)
    pids.with_name("dead").write_text(str(server.stage_dead))
    time.sleep(0.005)
"""
WARNINGS = """\
(APIServer pid=7) WARNING 01-02 10:00:00 [a.py:1] This can cause `OSError: [Errno 24] Too many`.
(Stage pid=8) WARNING 01-02 10:00:01 [b.py:2] Failed to import it: No module named 'vllm._C'
(Stage pid=8) INFO 01-02 10:00:02 [c.py:3] Falling back. Exception: could not create a primitive
d.py:4: UserWarning: An optional kernel is missing. ImportError: no such kernel"""
QUESTION = ChatRequest((Turn("user", "What is this?"),))


def started(folder, script, *arguments):
    launch = Launch((sys.executable, "-c", script, *arguments), {"PYTHONPATH": str(ROOT)})
    # No stalled request ends by timing out.
    served = ServerSpec("omni", "Omni", "omni", Dialect(omni=True), timeout_s=3600, launch=launch)
    return closing(Engine(EngineSpec("omni", folder, folder, options={"served": served})))


@pytest.mark.parametrize("when", ["idle", "error", "stall"])
def test_a_server_that_has_lost_a_stage_is_replaced(tmp_path, when):
    with started(tmp_path, SERVER, str(tmp_path / "pids"), when) as engine:
        if when == "error":
            with pytest.raises(ModelUnavailable, match="partway"):
                list(engine.converse(QUESTION, Call()))
        dead = tmp_path / "dead"
        wait_until(lambda: when == "stall" or (dead.exists() and dead.read_text() == "True"))
        assert any(isinstance(part, Audio) for part in engine.converse(QUESTION, Call()))
        first, second = map(int, (tmp_path / "pids").read_text().split())
        assert is_gone(first) and not is_gone(second)
    assert is_gone(second)


@pytest.mark.parametrize(
    ("error", "cause"),
    [("ValueError: No such head size.", "ValueError: No such head size"), ("", "status 3")],
)
def test_a_warning_is_never_given_as_the_cause_of_a_failed_start(tmp_path, error, cause):
    script = "import sys; print(sys.argv[1]); sys.exit(3)"
    with pytest.raises(ModelUnavailable, match=rf"did not start: .*{cause}\. Its log"):
        started(tmp_path, script, f"{error}\n{WARNINGS}")
