import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from studio.engines.base import EngineSpec
from studio.engines.vllm import Engine, servers
from tests.engines.vllm.stand_in import StandIn
from tests.environments.vllm_source import TARGET
from tests.support import need


class Refused(Exception):
    """What vLLM's own code raised."""


@pytest.fixture(scope="session")
def referee(tmp_path_factory):
    """Call a function of referee.py by its name."""
    need((TARGET / "complete").exists(), "run tests/environments/vllm_source.py")
    folder = tmp_path_factory.mktemp("referee")
    quiet = {"VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("referee.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**os.environ, **quiet, "PYTHONPATH": str(TARGET), "VLLM_CACHE_ROOT": str(folder)},
            text=True,
        )

    def call(*request):
        print(json.dumps(request, default=str), file=process.stdin, flush=True)
        line = process.stdout.readline()
        assert line, (folder / "log").read_text()[-3000:]
        if error := (answer := json.loads(line)).get("error"):
            raise Refused(error)
        return answer["result"]

    call.Refused = Refused
    with process:
        yield call
        process.kill()


@pytest.fixture
def stand_in():
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = StandIn(*arguments, **options)
            stack.callback(server.close)
            return server

        yield start


@pytest.fixture
def attached(fresh_studio, stand_in, tmp_path, monkeypatch):
    """`attached(card, n)` gives the real engine, in this process, and the servers behind it."""
    monkeypatch.setattr(servers, "_BACKOFF_S", 0.001)
    with ExitStack() as stack:

        def start(model, count=1, timeout_s=20, **options):
            card = fresh_studio().catalog.card(model)
            options = {"key": "secret", "rate": card.sample_rate, **options}
            behind = [stand_in(card.repo, **options) for _ in range(count)]
            entry = {"urls": [one.url for one in behind], "key": "secret", "timeout_s": timeout_s}
            studio = fresh_studio(servers={model: entry})
            options = {"served": studio.models._launcher.servers.spec(studio.models.card(model))}
            engine = Engine(EngineSpec(model, tmp_path, tmp_path, options=options))
            stack.callback(engine.close)
            return engine, *behind

        yield start
