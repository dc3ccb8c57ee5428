"""The Python environment that holds vLLM: the studio's own, or one that the user names.

vLLM-Omni needs an older transformers than the studio does, so the two cannot share one.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from studio.context import Context
from studio.errors import ModelUnavailable, StorageError
from studio.files import private_folder
from studio.jobs import hold_lock

VERSION = "0.30.0"
PACKAGES = (f"vllm[audio]=={VERSION}", f"vllm-omni=={VERSION}")
DOWNLOAD_MB, DISK_MB = 4500, 12000
_NEWEST_PYTHON = (3, 13)
# Finds the packages without importing them, which would take many seconds.
_LOCATE = (
    "import importlib.util as u, json\n"
    "found = {name: u.find_spec(name) for name in ('vllm', 'vllm_omni')}\n"
    "print(json.dumps({name: s.origin for name, s in found.items() if s and s.origin}))"
)


@dataclass(frozen=True)
class ManagedEnvironment:
    folder: Path

    @classmethod
    def under(cls, cache_dir: Path) -> "ManagedEnvironment":
        return cls(cache_dir / f"vllm-{VERSION}")

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def packages(self) -> Path:
        usual = self.folder / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
        return next(self.folder.glob("lib/python3*/site-packages"), usual)

    @property
    def installed(self) -> bool:
        return (self.folder / "complete").exists() and self.python.exists()

    def obstacle(self, gpu_kind: str) -> str:
        if gpu_kind != "cuda":
            return (
                f"PyPI's vLLM is built for CUDA, not {gpu_kind.upper()}. Make an environment for "
                "this GPU, as docs/vllm.md describes, and name its Python in STUDIO_VLLM_PYTHON."
            )
        if self.installed or sys.version_info[:2] <= _NEWEST_PYTHON:
            return ""
        return (
            f"vLLM-Omni {VERSION} needs Python 3.{_NEWEST_PYTHON[1]} or older. "
            "Make an environment with that, and name its Python in STUDIO_VLLM_PYTHON."
        )

    def install(self, context: Context, packages: Sequence[str] = PACKAGES) -> None:
        """Resumes after an interruption."""
        lock = private_folder(self.folder.parent) / f"{self.folder.name}.lock"
        with hold_lock(lock, context, "Waiting for another install of vLLM"):
            if not self.installed:
                self._check_room()
                self._run([sys.executable, "-m", "venv", str(self.folder)], context)
                pip = [str(self.python), "-m", "pip", "install", "--progress-bar", "off"]
                self._run([*pip, "--no-input", *packages], context)
                (self.folder / "complete").touch()

    def remove(self) -> None:
        (self.folder / "complete").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _check_room(self) -> None:
        free_mb = shutil.disk_usage(self.folder.parent).free // 10**6
        if free_mb < DISK_MB and not self.folder.exists():
            raise StorageError(
                f"vLLM needs about {DISK_MB} MB, but the disk holding {self.folder.parent} has "
                f"{free_mb} MB free. Free some space, or set STUDIO_CACHE_DIR to another disk."
            )

    def _run(self, command: list[str], context: Context) -> None:
        log = self.folder.with_name(f"{self.folder.name}.log")
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        with log.open("wb") as output:
            child = psutil.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env
            )
        try:
            while child.poll() is None:
                context.report(*_progress(log.read_text("utf-8", "replace").splitlines()))
                time.sleep(0.2)
        except BaseException:
            for process in [*child.children(recursive=True), child]:
                process.kill()
            child.wait()
            raise
        if child.returncode:
            last = (log.read_text("utf-8", "replace").strip().splitlines() or ["no output"])[-1]
            raise ModelUnavailable(
                f"Could not install vLLM: {last.strip()} The whole log is in {log}. "
                "Check the network and download the model again; finished packages are kept."
            )


def _progress(lines: list[str]) -> tuple[float, str]:
    """pip reports no total, so progress is the package count against an estimate of 300."""
    if any(line.startswith("Installing collected") for line in lines):
        return 0.85, "Installing vLLM: unpacking"
    names = [line.split()[1] for line in lines if line.startswith("Collecting ")]
    return min(0.8, len(names) / 300), f"Installing vLLM: {names[-1] if names else 'starting'}"


@functools.cache
def _locate(python: Path) -> dict[str, str]:
    # Stops a folder called vllm in the working directory from shadowing the package.
    env = os.environ | {"PYTHONSAFEPATH": "1"}
    done = subprocess.run(
        [python, "-c", _LOCATE], capture_output=True, timeout=60, check=True, env=env
    )
    found: dict[str, str] = json.loads(done.stdout.splitlines()[-1])
    return found


def named_packages(python: Path, package: str) -> Path:
    """The folder that holds `package` in the user's environment."""
    try:
        found = _locate(python)
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        raise ModelUnavailable(
            f"the vllm_python setting names {python}, which does not run as Python. "
            "Give the path of bin/python in an environment that holds vLLM."
        ) from error
    if missing := [name for name in ("vllm", package) if name not in found]:
        _locate.cache_clear()
        raise ModelUnavailable(
            f"the environment of {python} lacks {missing[0].replace('_', '-')}. "
            f"Install version {VERSION} there, as docs/vllm.md describes."
        )
    return Path(found[package]).parents[1]
