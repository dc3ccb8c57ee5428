"""Start Speech Studio from a checkout: set up `.venv` if need be, then run the command given.

    python launch.py                                  open the page
    python launch.py say "Hello" -o hello.wav         any `speech-studio` command
    python launch.py test [PYTEST ARGUMENTS]          run the tests
    python launch.py setup [--torch BUILD] [--kernels]

This file uses the standard library only, since it runs before anything is installed.
"""

from __future__ import annotations

import argparse
import ast
import hashlib
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Written last, so an install that was interrupted is taken up again.
STAMP = VENV / "speech-studio.json"

TORCH = "2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/{}"
ROCM = "rocm7.2"
BUILD_ALIASES = {"cuda": "cu130", "rocm": ROCM}
_INTEL_GPU = re.compile(r"\bArc\b|Data Center GPU|\bDG2\b|Battlemage|Ponte Vecchio", re.IGNORECASE)
_ASK_TORCH = """
import torch
version = torch.version
kind = "ROCm" if version.hip else "CUDA" if version.cuda else "XPU" if version.xpu else "CPU"
print(f"torch {torch.__version__}, the {kind} build")
"""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    sys.exit(f"Error: {message}")


def output_of(*command: str | Path) -> str:
    """What a command prints, or nothing if it is missing, fails or hangs."""
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=120, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return result.stdout.strip()


def display_adapters() -> str:
    if os.name == "nt":
        query = "(Get-CimInstance Win32_VideoController).Name"
        return output_of("powershell", "-NoProfile", "-Command", query)
    return "\n".join(re.findall(r".*(?:VGA|Display|3D).*", output_of("lspci")))


def choose_build(system: str, nvidia: str, adapters: str, has_rocm: bool) -> str:
    """The torch build for a machine. `nvidia` has a line of `driver, capability` for each card."""
    if system == "Darwin":
        return "default"
    cards = re.findall(r"^(\d+)[\d.]*, *(\d+\.\d+)", nvidia, re.MULTILINE)
    if cards:
        driver, capability = int(cards[0][0]), max(float(card[1]) for card in cards)
        # CUDA 13 needs driver 580 and drops cards below 7.5; CUDA 12.6 knows none above 9.0.
        modern = capability > 9.0 or (driver >= 580 and capability >= 7.5)
        return "cu130" if modern else "cu126"
    if (
        system == "Linux"
        and has_rocm
        and re.search(r"Radeon (RX|PRO|AI)|Instinct|Navi [2-9]", adapters)
    ):
        return ROCM
    return "xpu" if _INTEL_GPU.search(adapters) else "cpu"


def detect_build() -> str:
    query = ("--query-gpu=driver_version,compute_cap", "--format=csv,noheader")
    nvidia = output_of("nvidia-smi", *query)
    return choose_build(platform.system(), nvidia, display_adapters(), Path("/dev/kfd").exists())


def has_own_index(pip_config: str) -> bool:
    """Whether `pip config list`, which includes PIP_* variables, names a source of packages."""
    pattern = r"^\S+\.(index-url|extra-index-url|find-links|no-index)=(.+)$"
    for _, quoted in re.findall(pattern, pip_config, re.MULTILINE):
        value = ast.literal_eval(quoted.strip()).rstrip("/").lower()
        if value not in ("", "0", "false", "no", "https://pypi.org/simple"):
            return True
    return False


def pip_install(what: str, *arguments: str) -> None:
    say(f"Installing {what}...")
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *arguments]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        fail(
            f"Could not install {what}; pip's message is above. Check the network and the free "
            "disk space, then run the same command again. It carries on where it stopped."
        )


def make_venv() -> None:
    if output_of(PYTHON, "-m", "pip", "--version"):
        return
    say(f"Making {VENV}...")
    shutil.rmtree(VENV, ignore_errors=True)
    if subprocess.run([sys.executable, "-m", "venv", VENV], stdout=sys.stderr).returncode:
        fail("Could not make .venv. On Debian and Ubuntu, run `sudo apt install python3-venv`.")


def drop_half_installed() -> None:
    """pip writes a package's RECORD last, yet takes a package without one for installed."""
    for info in VENV.glob("[Ll]ib/**/site-packages/*.dist-info"):
        if not (info / "RECORD").exists():
            shutil.rmtree(info)


def install_torch(build: str) -> None:
    """Install the build asked for, or else the one that fits, unless pip has its own source."""
    if build:
        # The local version makes pip replace another build of the same release.
        wanted = f"torch=={TORCH}+{build}" if platform.system() != "Darwin" else f"torch=={TORCH}"
        pip_install(f"torch ({build})", wanted, "--index-url", TORCH_INDEX.format(build))
    elif has_own_index(output_of(PYTHON, "-m", "pip", "config", "list")):
        pip_install("torch from the index that pip is set to use", f"torch=={TORCH}")
    else:
        build = detect_build()
        index = () if build == "default" else ("--index-url", TORCH_INDEX.format(build))
        pip_install(f"torch ({build})", f"torch=={TORCH}", *index)


def read_stamp() -> dict[str, Any]:
    try:
        return dict(json.loads(STAMP.read_text("utf-8")))
    except (OSError, ValueError):
        return {}


def fingerprint() -> str:
    """Changes with the dependencies, and when the checkout moves."""
    content = (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    return hashlib.sha256(content).hexdigest()


def is_set_up(extras: set[str]) -> bool:
    stamp = read_stamp()
    current = stamp.get("fingerprint") == fingerprint()
    return current and extras <= set(stamp["extras"]) and PYTHON.exists()


@contextmanager
def only_installer() -> Iterator[None]:
    """Make a second launch wait. The system drops the lock if this one dies."""
    with (ROOT / ".venv.lock").open("w") as file:
        if sys.platform == "win32":
            import msvcrt

            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except OSError:
                fail("Another launch is setting up .venv. Wait for it to finish.")
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def set_up(extras: set[str], build: str = "", again: bool = False) -> None:
    if is_set_up(extras) and not again:
        return
    with only_installer():
        if is_set_up(extras) and not again:
            return
        extras = extras | set(read_stamp().get("extras", ()))
        make_venv()
        drop_half_installed()
        install_torch(build)
        pip_install("Speech Studio", "-e", f".[{','.join(sorted(extras))}]" if extras else ".")
        if not (torch := output_of(PYTHON, "-c", _ASK_TORCH)):
            fail(f"torch is installed but does not load. Delete {VENV} and run this again.")
        say(f"Installed {torch}. `python launch.py setup --torch BUILD` replaces it.")
        STAMP.write_text(json.dumps({"fingerprint": fingerprint(), "extras": sorted(extras)}))


def torch_build(name: str) -> str:
    build = BUILD_ALIASES.get(name.lower(), name.lower())
    if not re.fullmatch(r"cpu|xpu|cu\d+|rocm[\d.]+", build):
        raise argparse.ArgumentTypeError(f"choose cpu, cu130, cu126, xpu or {ROCM}, not '{name}'")
    return build


def setup_command(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python launch.py setup", description="Set up .venv.")
    parser.add_argument(
        "--torch", type=torch_build, metavar="BUILD", help=f"cpu, cu130, cu126, xpu or {ROCM}"
    )
    parser.add_argument("--kernels", action="store_true", help="add vLLM and FlashInfer (CUDA)")
    options = parser.parse_args(arguments)
    if options.kernels and not (platform.system() == "Linux" and detect_build().startswith("cu")):
        fail("--kernels needs Linux and an NVIDIA card. Elsewhere the studio uses torch's own.")
    set_up({"kernels"} if options.kernels else set(), options.torch or "", again=True)


def run(*arguments: str) -> NoReturn:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no exec. Ctrl-C reaches both processes, and the studio answers it.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.run(command).returncode)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        fail(f"Speech Studio needs Python 3.11 or newer; this is {platform.python_version()}.")
    if arguments[:1] == ["setup"]:
        setup_command(arguments[1:])
    elif arguments[:1] == ["test"]:
        set_up({"test"})
        os.chdir(ROOT)
        run("-m", "pytest", *arguments[1:])
    else:
        set_up(set())
        run("-P", "-m", "studio", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        fail("Stopped. Run the same command again to carry on.")
