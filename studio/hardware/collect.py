"""The probe's child process. It prints facts as it learns them, one JSON object a line, so that
a crash in a driver or a kernel package loses only what came after.
"""

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from studio.hardware.facts import KERNEL_MODULES, Gpu
from studio.hardware.system_gpus import listed_gpus

PREFIX = "facts "
_MB = 2**20
_VISIBILITY = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def main(skipped: Sequence[str]) -> None:
    """`skipped` names packages that crashed an earlier probe."""
    driver, listed = listed_gpus()
    _report(driver=driver, unseen=listed)
    # Imported by name: only this child process loads torch, never the main one.
    torch: Any = importlib.import_module("torch")
    build = _build(torch)
    _report(torch_version=torch.__version__, torch_build=build, torch_cuda=torch.version.cuda or "")
    gpus = _torch_gpus(torch, build)
    built = torch.cuda.get_arch_list() if gpus and build in ("cuda", "rocm") else []
    architectures = [_target(name) for name in built]
    # ROCm may abort the process on a GPU that it has no kernels for, so those are not tested.
    gpus = [
        g if g.target and built and g.target not in architectures else _tested(torch, g)
        for g in gpus
    ]
    hidden_on_purpose = any(name in os.environ for name in _VISIBILITY)
    seen = {gpu.kind for gpu in gpus}
    unseen = [
        g for g in listed if g.kind not in seen and not (hidden_on_purpose and g.kind == build)
    ]
    _report(gpus=gpus, unseen=unseen, architectures=architectures, nvidia_lib=_nvidia_lib())
    if seen & {"cuda", "rocm"}:
        _try_packages(skipped)


def _report(**facts: Any) -> None:
    print(f"\n{PREFIX}{json.dumps(facts, default=asdict)}", flush=True)


def _first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def _build(torch: Any) -> str:
    if torch.version.hip:
        return "rocm"
    if torch.version.cuda:
        return "cuda"
    return "xpu" if getattr(torch.version, "xpu", None) else "cpu"


def _target(name: str) -> str:
    """AMD's names may end in features, as in gfx90a:sramecc+:xnack-."""
    return name.partition(":")[0]


def _torch_gpus(torch: Any, build: str) -> list[Gpu]:
    gpus = []
    if build in ("cuda", "rocm") and torch.cuda.is_available():
        for index in range(torch.cuda.device_count()):
            card = torch.cuda.get_device_properties(index)
            memory_mb = card.total_memory // _MB
            target = _target(card.gcnArchName) if build == "rocm" else ""
            capability = (card.major, card.minor)
            uuid = f"GPU-{card.uuid}" if build == "cuda" and hasattr(card, "uuid") else ""
            gpu = Gpu(build, index, card.name, memory_mb, capability, target=target, uuid=uuid)
            gpus.append(gpu)
    elif torch.xpu.is_available():
        for index in range(torch.xpu.device_count()):
            card = torch.xpu.get_device_properties(index)
            # Without these conversions a trial in bfloat16 still passes, by slow emulation.
            native = card.has_bfloat16_conversions
            gpus.append(Gpu("xpu", index, card.name, card.total_memory // _MB, bfloat16=native))
    elif torch.backends.mps.is_available():
        gpus.append(Gpu("mps", 0, "Apple GPU", torch.mps.recommended_max_memory() // _MB))
    return gpus


def _tested(torch: Any, gpu: Gpu) -> Gpu:
    """Run a small matrix product, since torch also lists GPUs that it has no kernels for."""

    def failure(dtype: Any) -> str:
        try:
            ones = torch.ones(8, 8, dtype=dtype, device=gpu.device)
            return "" if (ones @ ones).float().mean().item() == 8 else "a wrong result"
        except Exception as error:
            return _first_line(error)

    error = failure(torch.float32)
    return replace(gpu, error=error, bfloat16=gpu.bfloat16 and not failure(torch.bfloat16))


def _try_packages(skipped: Sequence[str]) -> None:
    packages: list[str] = []
    broken = dict.fromkeys(skipped, "importing it crashed or hung")
    _report(broken=broken)
    for name, module in KERNEL_MODULES.items():
        if name in skipped or importlib.util.find_spec(name) is None:
            continue
        _report(importing=name)
        try:
            importlib.import_module(module)
            packages.append(name)
        except Exception as error:
            broken[name] = _first_line(error)
        _report(packages=packages, broken=broken, importing="")


def _nvidia_lib() -> str:
    folders = (Path(entry, "nvidia", "cu13", "lib") for entry in sys.path if entry)
    return next((str(folder) for folder in folders if folder.is_dir()), "")


if __name__ == "__main__":
    main(sys.argv[1:])
