import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from studio.engines.base import EngineSpec
from studio.engines.qwen3_tts import Engine
from studio.runtime.compute import Compute
from tests.runtime.without_cuda import no_cuda  # noqa: F401
from tests.support import ROOT, need

MAKERS = ROOT / ".cache" / "qwen-tts"


@pytest.fixture(scope="session")
def checkpoints():
    """Small random checkpoints, with the makers' results. They are kept until a script changes."""
    need((MAKERS / "complete").exists(), "run tests/environments/qwen_tts.py for the makers' code")
    scripts = [Path(__file__).with_name(f"{n}.py") for n in ("cases", "checkpoints", "makers")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in scripts)).hexdigest()
    folder = MAKERS / f"cases-{digest[:12]}"
    if not (folder / "results.pt").exists():
        env = {**os.environ, "PYTHONPATH": str(MAKERS), "NUMBA_DISABLE_JIT": "1"}
        command = [sys.executable, "-m", "tests.engines.qwen3_tts.makers", folder]
        subprocess.run(command, env=env | {"OMP_NUM_THREADS": "1"}, cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="session")
def theirs(checkpoints):
    return torch.load(checkpoints / "results.pt")


@pytest.fixture
def load(checkpoints, tmp_path):
    engines = []

    def loaded(name="1.7b-customvoice", compute=None, **options):
        spec = EngineSpec(name, checkpoints / name, tmp_path, compute or Compute(), options)
        engines.append(Engine(spec))
        return engines[-1]

    yield loaded
    for engine in engines:
        engine.close()
