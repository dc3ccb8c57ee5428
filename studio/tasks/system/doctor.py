"""What `doctor` reports: the plan for a machine, and what a running studio's workers really use."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import httpx

from studio.hardware.assumed import assume, package_names
from studio.hardware.facts import Facts
from studio.hardware.plan import Plan, plan
from studio.hardware.probe import probe
from studio.models.fitting import fit, gpu_need_mb
from studio.models.memory import budget_mb
from studio.running import find
from studio.settings import Settings
from studio.tasks.studio import Studio

_HEALTH_S = 5


def examine(
    studio: Studio, machine: str | None = None, packages: Sequence[str] = ()
) -> dict[str, Any]:
    """Assume `machine` and `packages` if given. Otherwise the real machine is probed again."""
    supposed = package_names(packages)
    if machine is not None:
        facts = assume(machine, supposed)
    else:
        facts = probe(studio.settings.cache_dir, refresh=True)
        broken = {name: why for name, why in facts.broken.items() if name not in supposed}
        facts = replace(facts, packages=(*facts.packages, *supposed), broken=broken)
    planned = plan(facts, studio.machine.overrides)
    compute = planned.compute
    return {
        "device": planned.kind,
        "torch_device": compute.device,
        "dtype": compute.dtype,
        "attention": compute.attention[0],
        "attention_fallbacks": compute.attention[1:],
        "sampler": compute.sampler,
        "graphs": compute.graphs,
        "env": dict(planned.env),
        "reasons": planned.reasons,
        "problems": [asdict(problem) for problem in planned.problems],
        "offers": planned.offers,
        "memory": _memory(studio, planned, assumed=machine is not None),
        "machine": summary(facts) if machine is None else f"Assumed: {machine}",
        "workers": running_workers(studio.settings) if machine is None else None,
    }


def _memory(studio: Studio, planned: Plan, assumed: bool) -> dict[str, Any] | None:
    """What `auto` takes together. On an assumed machine, every model counts as downloaded."""
    if planned.gpu is None or not (assumed or studio.machine.plan.gpu):
        return None
    if assumed:
        cards = [card for card in studio.models.all() if not card.served]
        needs_mb = {c.id: gpu_need_mb(c, planned.compute) if c.accelerated else 0 for c in cards}
        together, others_mb = fit(cards, needs_mb, budget_mb(planned.gpu, studio.settings)), 0
    else:
        together, others_mb = studio.models.gpu_allocation()
    return {
        "card_mb": planned.gpu.memory_mb,
        "other_programs_mb": others_mb,
        "budget_mb": together.budget_mb,
        "models": {
            job: {"model": one.card.id, "gpu_memory_mb": together.on_gpu.get(one.card.id, 0)}
            for job, one in together.chosen.items()
        },
    }


def summary(facts: Facts) -> str:
    cards = [
        f"{gpu.name} ({gpu.memory_mb / 1024:.0f} GB)" if gpu.memory_mb else gpu.name
        for gpu in (*facts.gpus, *facts.unseen)
    ]
    parts = [
        facts.system.replace("Darwin", "macOS"),
        f"{facts.cores} core{'s' if facts.cores > 1 else ''}",
        f"{facts.memory_mb / 1024:.0f} GB of memory",
        *(cards or ["no GPU"]),
        facts.driver and f"driver {facts.driver}",
        facts.torch_version and f"torch {facts.torch_version}",
    ]
    return " · ".join(filter(None, parts))


def running_workers(settings: Settings) -> list[dict[str, Any]] | None:
    """The workers of the studio that serves this home, as /health lists them. None without one."""
    if not (address := find(settings.home)):
        return None
    try:
        reply = httpx.get(
            f"{address.url}/health",
            headers=address.headers,
            timeout=_HEALTH_S,
            trust_env=False,
            # It is this machine's own address, which its certificate need not name.
            verify=False,
        )
        return list(reply.json()["workers"])
    except (OSError, httpx.HTTPError, ValueError, KeyError):
        return None


def really_runs(running: dict[str, str]) -> str:
    """The device, dtype and kernels that an engine reports, on one line."""
    return " · ".join(f"{key}: {value}" for key, value in running.items() if value)
