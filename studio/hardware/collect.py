"""The probe's child process. It prints facts as it learns them, one JSON object a line, so that
a crash in a driver or a kernel package loses only what came after.
"""

import importlib
import importlib.util
import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from studio.hardware.facts import KERNEL_MODULES, Gpu

PREFIX = "facts "
_MB = 2**20
_VISIBILITY = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def main(skipped: Sequence[str]) -> None:
    """`skipped` names packages that crashed an earlier probe."""
    driver, listed = _nvidia_cards()
    listed += _other_cards()
    _say(driver=driver, unseen=listed)
    # Named at run time: only this child, never the main process, loads torch.
    torch: Any = importlib.import_module("torch")
    build = _build(torch)
    _say(torch_version=torch.__version__, torch_build=build, torch_cuda=torch.version.cuda or "")
    gpus = [_tried(torch, gpu) for gpu in _torch_gpus(torch, build)]
    hidden_on_purpose = any(name in os.environ for name in _VISIBILITY)
    seen = {gpu.kind for gpu in gpus}
    unseen = [
        g for g in listed if g.kind not in seen and not (hidden_on_purpose and g.kind == build)
    ]
    _say(gpus=gpus, unseen=unseen, nvidia_lib=_nvidia_lib())
    if "cuda" in seen:
        _say(architectures=torch.cuda.get_arch_list())
    if seen & {"cuda", "rocm"}:
        _try_packages(skipped)


def _say(**facts: Any) -> None:
    print(f"\n{PREFIX}{json.dumps(facts, default=asdict)}", flush=True)


def _first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def _build(torch: Any) -> str:
    if torch.version.hip:
        return "rocm"
    if torch.version.cuda:
        return "cuda"
    return "xpu" if getattr(torch.version, "xpu", None) else "cpu"


def _torch_gpus(torch: Any, build: str) -> list[Gpu]:
    gpus = []
    if build in ("cuda", "rocm") and torch.cuda.is_available():
        for index in range(torch.cuda.device_count()):
            card = torch.cuda.get_device_properties(index)
            memory_mb = card.total_memory // _MB
            gpus.append(Gpu(build, index, card.name, memory_mb, (card.major, card.minor)))
    elif torch.xpu.is_available():
        for index in range(torch.xpu.device_count()):
            card = torch.xpu.get_device_properties(index)
            gpus.append(Gpu("xpu", index, card.name, card.total_memory // _MB))
    elif torch.backends.mps.is_available():
        gpus.append(Gpu("mps", 0, "Apple GPU", torch.mps.recommended_max_memory() // _MB))
    return gpus


def _tried(torch: Any, gpu: Gpu) -> Gpu:
    """Torch lists cards that it has no kernels for; only a computation tells."""

    def failure(dtype: Any) -> str:
        try:
            ones = torch.ones(8, 8, dtype=dtype, device=gpu.device)
            return "" if (ones @ ones).float().mean().item() == 8 else "a wrong result"
        except Exception as error:
            return _first_line(error)

    return replace(gpu, error=failure(torch.float32), bfloat16=not failure(torch.bfloat16))


def _try_packages(skipped: Sequence[str]) -> None:
    packages: list[str] = []
    broken = dict.fromkeys(skipped, "importing it crashed or hung")
    _say(broken=broken)
    for name, module in KERNEL_MODULES.items():
        if name in skipped or importlib.util.find_spec(name) is None:
            continue
        _say(importing=name)
        try:
            importlib.import_module(module)
            packages.append(name)
        except Exception as error:
            broken[name] = _first_line(error)
        _say(packages=packages, broken=broken, importing="")


def _nvidia_cards() -> tuple[str, list[Gpu]]:
    query = "--query-gpu=driver_version,compute_cap,memory.total,name"
    try:
        listing = subprocess.run(
            ["nvidia-smi", query, "--format=csv,noheader,nounits"],
            capture_output=True,
            text=True,
            timeout=15,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return "", []
    driver, cards = "", []
    for index, line in enumerate(line for line in listing.splitlines() if line.count(",") >= 3):
        driver, capability, memory, name = (part.strip() for part in line.split(",", 3))
        major, _, minor = capability.partition(".")
        cards.append(Gpu("cuda", index, name, _number(memory), (_number(major), _number(minor))))
    return driver, cards


def _number(text: str) -> int:
    # Cards that share the system's memory report "[N/A]".
    return int(text) if text.isdigit() else 0


def _other_cards() -> list[Gpu]:
    """AMD cards with the compute driver, and Intel cards on the driver for Arc. Linux only."""
    if platform.system() != "Linux":
        return []
    cards = []
    drivers = {path.resolve().name for path in Path("/sys/class/drm").glob("card?/device/driver")}
    if "amdgpu" in drivers and Path("/dev/kfd").exists():
        cards.append(Gpu("rocm", 0, "An AMD GPU"))
    if "xe" in drivers:
        cards.append(Gpu("xpu", 0, "An Intel GPU"))
    return cards


def _nvidia_lib() -> str:
    folders = (Path(entry, "nvidia", "cu13", "lib") for entry in sys.path if entry)
    return next((str(folder) for folder in folders if folder.is_dir()), "")


if __name__ == "__main__":
    main(sys.argv[1:])
