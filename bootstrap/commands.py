"""The launcher's own commands. Any other is passed to the studio."""

import argparse
import os
import platform
import re
import signal
import subprocess
import sys
from typing import NoReturn

from bootstrap import pins
from bootstrap.environment import set_up
from bootstrap.places import PYTHON, ROOT
from bootstrap.steps import Failed
from studio.hardware.builds import KERNEL_BUILD, ROCM, choose_build
from studio.hardware.system_gpus import listed_gpus
from studio.paths import COMMAND

_BUILDS = f"cpu, cu130, cu126, xpu or {ROCM}"
_ALIASES = {"cuda": "cu130", "rocm": ROCM}


def main(arguments: list[str]) -> None:
    # Modules are compiled at their first use. If that were not saved, every start would be slow.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        if arguments[:1] == ["setup"]:
            _setup(arguments[1:])
        elif arguments[:1] == ["pins"]:
            _pins(arguments[1:])
        elif arguments[:1] == ["test"]:
            set_up({"test"})
            os.chdir(ROOT)
            _run("-m", "pytest", "--numprocesses=auto", *arguments[1:])
        else:
            set_up(set())
            _run("-P", "-m", "studio", *arguments)
    except Failed as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. The launcher needs free space and write access in {ROOT}.")
    except KeyboardInterrupt:
        sys.exit("Error: Stopped. Run the same command again to carry on.")


def _build(name: str) -> str:
    build = _ALIASES.get(name.lower(), name.lower())
    if not re.fullmatch(r"cpu|xpu|cu\d+|rocm[\d.]+", build):
        raise argparse.ArgumentTypeError(f"choose {_BUILDS}, not '{name}'")
    return build


def _setup(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(f"{COMMAND} setup", description="Set up .venv.")
    parser.add_argument("--torch", type=_build, metavar="BUILD", help=_BUILDS)
    parser.add_argument("--kernels", action="store_true", help="add vLLM and FlashInfer (CUDA)")
    options = parser.parse_args(arguments)
    if options.kernels:
        build, notes = choose_build(*listed_gpus())
        if platform.system() != "Linux" or build != KERNEL_BUILD:
            why = (
                "--kernels needs Linux, NVIDIA driver 580 or newer, and a Turing or newer card. "
                "Elsewhere the studio uses torch's own."
            )
            raise Failed(" ".join([why, *notes]))
    set_up({"kernels"} if options.kernels else set(), options.torch or "", again=True)


def _pins(arguments: list[str]) -> None:
    about = "Make pins/ follow pyproject.toml, keeping every pin that still fits."
    parser = argparse.ArgumentParser(f"{COMMAND} pins", description=about)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--upgrade", nargs="*", metavar="PACKAGE", help="take the newest of these, or of all"
    )
    choice.add_argument("--check", action="store_true", help="fail instead of changing a pin")
    options = parser.parse_args(arguments)
    pins.refresh(options.upgrade, options.check)


def _run(*arguments: str) -> NoReturn:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no exec. Ctrl-C reaches both processes, and the studio handles it.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.run(command).returncode)
