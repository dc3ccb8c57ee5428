"""Collect the machine's facts in a child process, and cache them until something changes."""

import contextlib
import json
import math
import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from studio.hardware.collect import PREFIX
from studio.hardware.facts import (
    Facts,
    has_c_compiler,
    has_nvcc,
    has_python_headers,
    planned_environ,
)

_CHILD = (sys.executable, "-P", "-m", "studio.hardware.collect")
_WATCHED_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "ONEAPI_DEVICE_SELECTOR",
    "ZE_AFFINITY_MASK",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
)


def probe(cache_dir: Path, *, refresh: bool = False, timeout_s: float = 120) -> Facts:
    """Never raises. If the child crashes or hangs, the result has its partial facts and `error`."""
    path, key = cache_dir / "hardware.json", _fingerprint()
    facts = None if refresh else _read_cache(path, key)
    if facts is None:
        found = _collect(timeout_s)
        facts = Facts.from_json(found)
        # Failures are not cached, since the GPU may only have been busy or full.
        if not facts.error and not any(gpu.error for gpu in facts.gpus):
            _write_cache(path, {"key": key, "facts": found})
    return replace(
        facts,
        system=platform.system(),
        macos_version=platform.mac_ver()[0],
        cores=usable_cores(),
        memory_mb=psutil.virtual_memory().total // 2**20,
        environ=planned_environ(),
        nvcc=has_nvcc(),
        c_compiler=has_c_compiler(),
        python_headers=has_python_headers(),
    )


def usable_cores() -> int:
    """Physical cores, within this process's affinity mask and its container's quota."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    # On a small virtual machine, count hyperthreads too: two on one core beat one.
    cores = max(cores, min(4, os.cpu_count() or 1))
    if hasattr(psutil.Process, "cpu_affinity"):
        cores = min(cores, len(psutil.Process().cpu_affinity() or ()) or cores)
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _fingerprint() -> list[str]:
    """The cache key. New GPUs or drivers imply a reboot; new packages change site-packages."""
    packages = Path(sysconfig.get_path("purelib"))
    return [
        sys.executable,
        str(round(psutil.boot_time() / 60)),
        str(packages.stat().st_mtime_ns if packages.exists() else 0),
        *(str(os.environ.get(name)) for name in _WATCHED_VARIABLES),
    ]


def _read_cache(path: Path, key: list[str]) -> Facts | None:
    try:
        saved = json.loads(path.read_text("utf-8"))
        return Facts.from_json(saved["facts"]) if saved["key"] == key else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write_cache(path: Path, content: dict[str, Any]) -> None:
    # Not atomic: a truncated or missing file only causes another probe.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content), "utf-8")


def _collect(timeout_s: float) -> dict[str, Any]:
    """If importing a kernel package crashes the child, probe again without that package."""
    skipped: list[str] = []
    while culprit := (found := _run_child(skipped, timeout_s)).pop("importing", ""):
        skipped.append(culprit)
    return found


def _run_child(skipped: list[str], timeout_s: float) -> dict[str, Any]:
    # A file, not a pipe: reading a pipe would wait for a child that is stuck in a driver.
    with tempfile.TemporaryFile() as output:
        error = ""
        try:
            child = subprocess.Popen(
                [*_CHILD, *skipped], stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            if child.wait(timeout_s):
                error = f"it exited with status {child.returncode}"
        except subprocess.TimeoutExpired:
            child.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
            error = f"it gave no answer in {timeout_s:g} s"
        except OSError as failure:
            error = str(failure)
        output.seek(0)
        lines = output.read().decode(errors="replace").splitlines()
    found: dict[str, Any] = {}
    for line in lines:
        if line.startswith(PREFIX):
            with contextlib.suppress(ValueError):
                found |= json.loads(line.removeprefix(PREFIX))
    said = [line for line in lines if line.strip() and not line.startswith(PREFIX)]
    return {**found, "error": f"{error}: {said[-1]}" if error and said else error}
