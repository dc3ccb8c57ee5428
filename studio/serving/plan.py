"""Derive a server's flags, variables and deploy overlay from its config and the hardware plan."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studio.engines.protocols.server_spec import START_TIMEOUT_S
from studio.errors import ModelUnavailable
from studio.hardware.diagnosis import missing_for_triton
from studio.hardware.facts import Facts
from studio.hardware.plan import Plan
from studio.serving.config import ServerConfig
from studio.serving.placement import Placement, place

_OLDEST_CAPABILITY, _BFLOAT16_CAPABILITY, _OLDEST_DRIVER = (7, 5), (8, 0), 580
_PRIVACY_ENV = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    # Otherwise the processes look for, and listen on, the machine's outward address.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_LOGGING_COLOR": "0",
    "PYTHONUNBUFFERED": "1",
    # Keeps the folder that the user is in off the server's import path.
    "PYTHONSAFEPATH": "1",
}
_OMNI_FLAGS = (
    "--omni",
    # Otherwise every request logs about 50 lines of tables, which push errors out of view.
    "--disable-log-stats",
    # As much as the studio's API takes. The server's default is 500 characters.
    "--tts-max-instructions-length=4096",
)


@dataclass(frozen=True)
class VllmInstall:
    """The environment that holds vLLM. `named` means the user's own, not the studio's."""

    python: Path
    packages: Path
    named: bool


@dataclass(frozen=True)
class ServerPlan:
    """`flags` lacks the model, the address and the overlay's path."""

    flags: tuple[str, ...]
    env: Mapping[str, str]
    # None for plain vLLM.
    deploy: dict[str, Any] | None
    device: str
    reasons: tuple[str, ...]
    # The memory that it reserves on the GPU that the studio's own models use.
    reserved_mb: int = 0
    # vLLM-Omni assumes CUDA in places, which the studio's plugin patches.
    needs_plugin: bool = False


def plan_server(
    config: ServerConfig, facts: Facts, plan: Plan, vllm: VllmInstall, replicas: int = 1
) -> ServerPlan:
    """Raises ModelUnavailable, with a clause saying why, if this machine cannot serve it."""
    if why := _machine_obstacle(config, facts, plan, vllm):
        raise ModelUnavailable(why)
    if plan.gpu is None:
        flags: tuple[str, ...] = ("--dtype", "float32", "--enforce-eager", "--max-num-seqs", "4")
        env, why = _environment(config, facts, plan, vllm), "It runs on the CPU, as one replica."
        return ServerPlan((*flags, *config.flags), env, None, "cpu", (why,))
    notes = []
    if config.lean and not place(config, plan.gpus, replicas):
        notes.append(config.lean.note)
        config = config.in_low_memory_mode()
    placement = place(config, plan.gpus, replicas)
    if placement is None:
        raise ModelUnavailable(_too_small(config, plan, replicas))
    env = _environment(config, facts, plan, vllm)
    if plan.kind == "cuda" and not facts.nvcc:
        # vLLM would compile it at start, and fail.
        env["VLLM_USE_FLASHINFER_SAMPLER"] = "0"
        notes.append("FlashInfer's sampler is off, since there is no nvcc to compile it.")
    used = {gpu.device for stage in range(len(config.stages)) for gpu in placement.gpus(stage)}
    device, reasons = ", ".join(sorted(used)), (*_reasons(config, placement), *notes)
    reserved_mb = placement.reserved_mb(plan.gpu, config.outside_mb)
    if not config.deploy:
        flags = _plain_flags(config, plan, placement)
        return ServerPlan(flags, env, None, device, reasons, reserved_mb)
    timeouts = ("--init-timeout", "--stage-init-timeout")
    waits = (part for flag in timeouts for part in (flag, str(START_TIMEOUT_S)))
    overlay = _overlay(config, plan, vllm, placement)
    flags = (*_OMNI_FLAGS, *waits, *config.flags)
    return ServerPlan(flags, env, overlay, device, reasons, reserved_mb, plan.kind == "xpu")


def _machine_obstacle(config: ServerConfig, facts: Facts, plan: Plan, vllm: VllmInstall) -> str:
    if facts.system != "Linux":
        return f"vLLM needs Linux, and this is {facts.system.replace('Darwin', 'macOS')}."
    if plan.gpu is None:
        if config.runs_on_cpu and vllm.named:
            return ""
        return " ".join(["it needs a GPU, and none is in use.", *map(str, plan.problems)])
    # An environment of the user's own has its own Python, and so its own headers.
    if lacking := missing_for_triton(facts, headers=not vllm.named):
        return f"vLLM compiles kernels when it starts. {lacking}"
    if plan.kind != "cuda":
        return ""
    oldest = _BFLOAT16_CAPABILITY if config.deploy else _OLDEST_CAPABILITY
    if plan.gpu.capability < oldest:
        return f"it needs compute capability {oldest[0]}.{oldest[1]}, which {plan.gpu.name} lacks."
    driver = facts.driver.partition(".")[0]
    if not vllm.named and driver.isdigit() and int(driver) < _OLDEST_DRIVER:
        return f"vLLM needs NVIDIA driver {_OLDEST_DRIVER} or newer, and this is {facts.driver}."
    return ""


def _too_small(config: ServerConfig, plan: Plan, replicas: int) -> str:
    parts = ", ".join(f"{stage.name} {stage.memory_mb / 1024:.0f}" for stage in config.stages)
    cards = ", ".join(f"{gpu.name} ({gpu.memory_mb / 1024:.0f} GB)" for gpu in plan.gpus)
    each = f" on cards of its own for each of {replicas} replicas" if replicas > 1 else ""
    return (
        f"it will not fit. It needs about {config.memory_mb / 1024:.0f} GB of GPU memory "
        f"({parts}){each}, plus 10% to spare, and this machine has {cards}."
    )


def _environment(
    config: ServerConfig, facts: Facts, plan: Plan, vllm: VllmInstall
) -> dict[str, str]:
    env = {**config.env, **plan.env}
    if plan.gpu is None:
        env |= {"VLLM_CPU_KVCACHE_SPACE": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
    if "LD_LIBRARY_PATH" in env:
        # The plan names the studio's own CUDA libraries; the server must load those of its torch.
        first = str(vllm.packages / "nvidia" / "cu13" / "lib")
        rest = facts.environ.get("LD_LIBRARY_PATH", "")
        env["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [first, rest]))
    return _PRIVACY_ENV | env


def _plain_flags(config: ServerConfig, plan: Plan, placement: Placement) -> tuple[str, ...]:
    ids = ",".join(str(gpu.index) for gpu in placement.gpus(0))
    flags = ["--device-ids", ids, "--gpu-memory-utilization", str(placement.layout.shares[0])]
    if (split := len(placement.layout.devices[0])) > 1:
        flags += ["--tensor-parallel-size", str(split)]
    if len(placement.groups) > 1:
        flags += ["--data-parallel-size", str(len(placement.groups))]
    if plan.compute.dtype == "float16":
        flags += ["--dtype", "float16"]
    if not plan.compute.graphs:
        flags.append("--enforce-eager")
    return (*flags, *config.flags)


def _overlay(
    config: ServerConfig, plan: Plan, vllm: VllmInstall, placement: Placement
) -> dict[str, Any]:
    """Stages go under `platforms`, since the base file's block there overrides top-level ones."""
    layout, stages = placement.layout, []
    for index, stage in enumerate(config.stages):
        entry: dict[str, Any] = {
            "stage_id": index,
            "devices": ",".join(str(gpu.index) for gpu in placement.gpus(index)),
            "num_replicas": len(placement.groups),
            "tensor_parallel_size": len(layout.devices[index]),
            "gpu_memory_utilization": layout.shares[index],
        }
        if not plan.compute.graphs:
            entry["enforce_eager"] = True
        own = next((args for kind, args in stage.platforms.items() if kind == plan.kind), {})
        stages.append(entry | stage.arguments | own)
    base = vllm.packages / "vllm_omni" / "deploy" / (layout.deploy or config.deploy)
    return {"base_config": str(base), "platforms": {plan.kind: {"stages": stages}}}


def _reasons(config: ServerConfig, placement: Placement) -> tuple[str, ...]:
    return tuple(
        f"Stage {index}, {stage.name}, takes {placement.layout.shares[index]:.0%} of "
        f"{', '.join(gpu.device for gpu in placement.gpus(index))}."
        for index, stage in enumerate(config.stages)
    )
