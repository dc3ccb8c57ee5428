"""A studio whose servers start as they would on an H100, but on the CPU and with tiny weights."""

import os
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from studio.serving.command import Servers
from studio.serving.config import server_config
from studio.settings import load_settings
from studio.tasks.studio import Studio
from tests.omni.checkpoints import checkpoint
from tests.omni.environment import PYTHON, TARGET

PLUGIN = Path(__file__).with_name("plugin")
_KV_CACHE_BYTES = 128 * 2**20
_ENV = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    # Each stage runs its worker in its own process, as it does on one GPU.
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_CACHE_ROOT": str(TARGET / "cache"),
}
_STAGE = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": _KV_CACHE_BYTES,
    "tensor_parallel_size": 1,
    "moe_backend": "auto",
}


def _plan_on_cpu(servers, card):
    vllm, planned = servers._plan_assumed(card, "cuda:9.0")
    planned = replace(planned, env={**planned.env, **_ENV}, reserved_mb=0, needs_plugin=True)
    if planned.deploy is None:
        # The comparison with our engine needs float32.
        flags = ("--enforce-eager", "--dtype=float32", f"--kv-cache-memory-bytes={_KV_CACHE_BYTES}")
        return vllm, replace(planned, flags=(*flags, *server_config(card).flags))
    stages = [
        stage | _STAGE | {"devices": stage["devices"].partition(",")[0]}
        for stage in planned.deploy["platforms"]["cuda"]["stages"]
    ]
    if card.id.startswith("qwen3-tts"):
        # For the comparison with our engine. No request can make the code predictor greedy.
        stages = [stage | {"dtype": "float32"} for stage in stages]
        stages[0]["subtalker_sampling_params"] = {"do_sample": False}
    platforms = {"cpu": {"model_runner": "v1", "stages": stages}}
    return vllm, replace(planned, deploy=planned.deploy | {"platforms": platforms})


@contextmanager
def studio_serving(model, home, **settings):
    folder = checkpoint(model)
    # Our own engine gets the same weights, under the card that has no suffix.
    folders = {model: folder, model.removesuffix("-vllm"): folder}
    folders[f"{model}-tokenizer"] = folder / "companion"
    settings |= {"vllm_python": PYTHON, "model_folders": folders, "device": "cpu"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Servers, "_plan_here", _plan_on_cpu)
        patch.setenv("PYTHONPATH", str(PLUGIN), prepend=os.pathsep)
        with Studio(load_settings(home=home, port=0, dtype="float32", **settings)) as studio:
            yield studio


def launch_of(studio, model):
    """The command, variables and overlay with which the studio would start the model's server."""
    return studio.models.engine_spec(studio.models.card(model)).options["served"].launch
