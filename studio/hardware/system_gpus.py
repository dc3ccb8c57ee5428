"""The GPUs that the operating system lists, whether or not torch can use them.

Standard library only: the launcher chooses the torch build by these.
"""

import contextlib
import os
import platform
import re
import subprocess
from pathlib import Path

from studio.hardware.facts import Gpu

_AMD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_INTEL = re.compile(r"\bArc\b|Data Center GPU|\bDG2\b|Battlemage|Ponte Vecchio", re.IGNORECASE)


def listed_gpus() -> tuple[str, list[Gpu]]:
    """NVIDIA's driver version, and the GPUs of all vendors."""
    driver, cards = _nvidia()
    return driver, [*cards, *_amd(), *_intel()]


def used_mb(gpu: Gpu) -> int:
    """The memory that all programs are using on an NVIDIA GPU. 0 for other vendors (unknown)."""
    query = ("--query-gpu=memory.used", "--format=csv,noheader,nounits", f"--id={gpu.uuid}")
    return _number(_output_of("nvidia-smi", *query).strip()) if gpu.uuid else 0


def _output_of(*command: str) -> str:
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=30, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def _nvidia() -> tuple[str, list[Gpu]]:
    def ask(second: str) -> str:
        query = f"--query-gpu=driver_version,{second},memory.total,name"
        return _output_of("nvidia-smi", query, "--format=csv,noheader,nounits")

    # Old drivers reject the `compute_cap` field. `uuid` then only keeps the columns in place.
    lines = (ask("compute_cap") or ask("uuid")).splitlines()
    driver, cards = "", []
    for index, line in enumerate(line for line in lines if line.count(",") >= 3):
        driver, capability, memory, name = (part.strip() for part in line.split(",", 3))
        major, _, minor = capability.partition(".")
        cards.append(Gpu("cuda", index, name, _number(memory), (_number(major), _number(minor))))
    return driver, cards


def _number(text: str) -> int:
    # Cards that share the system's memory report "[N/A]".
    return int(text) if text.isdigit() else 0


def _amd() -> list[Gpu]:
    """Read the nodes of Linux's KFD driver. A node without a gfx target is a CPU."""
    override = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", os.environ.get("HSA_OVERRIDE_GFX_VERSION", ""))
    cards: list[Gpu] = []
    for path in sorted(_AMD_NODES.glob("*/properties")):
        # A container may list cards that it is not allowed to read.
        with contextlib.suppress(OSError):
            if own := re.search(r"^gfx_target_version (\d+)(\d\d)(\d\d)$", path.read_text(), re.M):
                major, minor, step = map(int, (override or own).groups())
                target = f"gfx{major}{minor:x}{step:x}"
                cards.append(Gpu("rocm", len(cards), f"An AMD GPU ({target})", target=target))
    return cards


def _intel() -> list[Gpu]:
    if platform.system() == "Windows":
        query = "(Get-CimInstance Win32_VideoController).Name"
        adapters = _output_of("powershell", "-NoProfile", "-Command", query)
    else:
        adapters = "\n".join(re.findall(r".*(?:VGA|Display|3D).*", _output_of("lspci")))
    return [Gpu("xpu", 0, "An Intel GPU")] if _INTEL.search(adapters) else []
