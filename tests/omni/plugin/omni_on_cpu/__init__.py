"""Plugins that run vLLM-Omni on a CPU. vLLM finds them when their folder is on PYTHONPATH."""

import gc
import multiprocessing
import os
import sys


def platform():
    # Collecting garbage as often as usual slows the imports that follow.
    gc.set_threshold(200_000)
    return "omni_on_cpu.platform.CpuOmniPlatform"


def quick_start():
    """With tiny weights, most of a start is importing vLLM again in every new process.

    vLLM spawns its processes because CUDA does not survive a fork. On a CPU they can be forked.
    """
    from vllm.model_executor.models import registry
    from vllm.renderers.base import BaseRenderer

    # This would prepare the largest image, video and recording that the model takes.
    BaseRenderer.warmup_mm = lambda self: None
    registry._run_in_subprocess = lambda function: function()
    # A fork would keep hold of the ports that a head reserves for other machines' stages.
    if "--omni-master-address" not in sys.argv or "--headless" in sys.argv:
        multiprocessing.context._concrete_contexts["spawn"] = multiprocessing.get_context("fork")


def own_address():
    """vLLM-Omni finds its address by looking up the route to a public one. Use vLLM's setting."""
    if "--omni" in sys.argv:
        from vllm_omni.engine.stage_engine_core_client import StageEngineCoreClientBase

        StageEngineCoreClientBase._detect_local_ip = staticmethod(
            lambda: os.environ["VLLM_HOST_IP"]
        )
