"""Install the checkout's dependencies into `.venv`, resuming an interrupted set-up."""

import hashlib
import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bootstrap import libraries, machine
from bootstrap.installer import Installer, drop_half_installed, installed, is_foreign
from bootstrap.places import KERNEL_PINS, LOCK, PINS, PROJECT, PYTHON, ROOT, STAMP, VENV
from bootstrap.sources import has_extra_sources, replaces_pypi
from bootstrap.steps import Failed, Steps, output_of, say
from studio.hardware.builds import KERNEL_BUILD, TORCH, TORCH_INDEX, choose_build
from studio.hardware.system_gpus import listed_gpus
from studio.paths import COMMAND

# The torch build that PyPI and its mirrors have for each system.
_ORDINARY_BUILD = {"Linux": "cu130", "Windows": "cpu"}
_LIBRARIES = Path(libraries.__file__)


def set_up(extras: set[str], build: str = "", again: bool = False) -> None:
    if _is_set_up(extras) and not again:
        return
    with only_installer():
        if _is_set_up(extras) and not again:
            return
        stamp = _read_stamp()
        kept, chosen = set(stamp.get("extras", ())), stamp.get("build", "")
        extras = extras | kept
        if "kernels" in extras and build not in ("", KERNEL_BUILD):
            raise Failed(
                f"vLLM's kernels need the {KERNEL_BUILD} build of torch, not {build}. To do "
                f"without them, delete {VENV} and run `{COMMAND} setup --torch {build}`."
            )
        steps = Steps(4)
        installer = prepare(steps)
        # The fingerprint is written last, so that the next launch resumes if this one stops.
        STAMP.write_text(json.dumps({"extras": sorted(kept), "build": chosen}))
        _install_torch(steps, installer, build or chosen, asked=bool(build))
        build = build or chosen
        STAMP.write_text(json.dumps({"extras": sorted(kept), "build": build}))
        if "kernels" in extras:
            _require_kernel_build()
        steps.begin("Installing the studio's other packages")
        project = f".[{','.join(sorted(extras))}]" if extras else "."
        pins = KERNEL_PINS if "kernels" in extras else PINS
        installer.install("the studio's packages", "-e", project, pins=pins)
        _check_loading(steps, installer, pins)
        done = {"fingerprint": _fingerprint(), "extras": sorted(extras), "build": build}
        STAMP.write_text(json.dumps(done))


def prepare(steps: Steps) -> Installer:
    """The first step: an environment with an installer in it."""
    works = bool(output_of(PYTHON, "-m", "pip", "--version"))
    # A .venv that has torch already has a suitable Python, whichever one runs this script.
    proven = works and bool(installed("torch"))
    if not proven and (needs := machine.needs(machine.this_machine())):
        raise Failed("\n  ".join(["Speech Studio cannot be set up here.", *needs]))
    steps.begin(f"Preparing {VENV}")
    if not proven and not (works and _has_this_python()):
        if Path(sys.prefix).resolve() != VENV.resolve():
            shutil.rmtree(VENV, ignore_errors=True)
        if not steps.run(sys.executable, "-m", "venv", VENV):
            advice = "On Debian and Ubuntu, run `sudo apt install python3-venv`."
            raise steps.failure("Could not make .venv", advice)
    drop_half_installed()
    return Installer(steps)


def _has_this_python() -> bool:
    script = "import platform, sys; print(sys.version, platform.machine())"
    return output_of(PYTHON, "-c", script).split() == f"{sys.version} {platform.machine()}".split()


def _install_torch(steps: Steps, installer: Installer, build: str, asked: bool) -> None:
    """`build` is the user's choice: from this command if `asked`, or else from an earlier one."""
    present = installed("torch")
    if not asked and any(map(is_foreign, present)):
        steps.begin("Keeping the torch that another package manager put in .venv")
        return
    if not asked and any(info.stem.partition("+")[0] == f"torch-{TORCH}" for info in present):
        steps.begin(f"Keeping torch {TORCH}")
        return
    if platform.system() == "Darwin":
        steps.begin(f"Installing torch {TORCH}")
        installer.install("torch", f"torch=={TORCH}")
    elif build:
        steps.begin(f"Installing torch {TORCH} ({build})")
        # Naming the local version (+build) makes pip replace another build of this release.
        installer.install("torch", f"torch=={TORCH}+{build}", index=TORCH_INDEX.format(build))
    else:
        _install_fitting_torch(steps, installer)


def _install_fitting_torch(steps: Steps, installer: Installer) -> None:
    """Look for this computer's build in pip's sources, then in torch's index, then take PyPI's."""
    fitting, notes = choose_build(*listed_gpus())
    steps.begin(f"Installing torch {TORCH} ({fitting})")
    for note in notes:
        say(f"      {note}")
    if fitting != (ordinary := _ORDINARY_BUILD[platform.system()]):
        wanted, mirrored = f"torch=={TORCH}+{fitting}", replaces_pypi(installer.settings)
        if (mirrored or has_extra_sources(installer.settings)) and installer.attempt(wanted):
            return
        if not mirrored and installer.attempt(wanted, index=TORCH_INDEX.format(fitting)):
            return
        say(
            f"      The {fitting} build was not found, so this installs PyPI's {ordinary} build. "
            f"`{COMMAND} setup --torch {fitting}` gets it from torch's makers."
        )
    installer.install("torch", f"torch=={TORCH}")


def _require_kernel_build() -> None:
    """vLLM brings a torchaudio that cannot be imported with a torch built for another CUDA."""
    cuda = output_of(PYTHON, "-P", "-c", "import torch; print(torch.version.cuda)")
    if f"cu{cuda.replace('.', '')}" != KERNEL_BUILD:
        raise Failed(
            f"vLLM's kernels need the {KERNEL_BUILD} build of torch, and .venv has another. With "
            f"NVIDIA driver 580 or newer, run `{COMMAND} setup --torch {KERNEL_BUILD} --kernels`. "
            f"To do without them, delete {VENV} and run `{COMMAND}`."
        )


def _check_loading(steps: Steps, installer: Installer, pins: Path) -> None:
    """Load each compiled library. One that fails is installed again by pip, once."""
    steps.begin("Checking that they load")
    # torch is too large to reinstall on a guess, and pip cannot install the standard library.
    tried = {"torch", *libraries.STANDARD}
    while not steps.run(PYTHON, "-P", _LIBRARIES):
        name, _, cause = steps.output.rpartition(libraries.LOADING)[2].partition("\n")
        if name in tried or name not in libraries.PACKAGES:
            raise steps.failure(f"{name} does not load", _remedy(name), cause)
        say(f"      {name} does not load. Installing it again.")
        tried.add(name)
        installer.reinstall(name, pins)
    torch = next(line for line in reversed(steps.output.splitlines()) if line.startswith("torch "))
    say(f"Ready, with {torch}. `{COMMAND} setup --torch BUILD` replaces it.")


def _remedy(name: str) -> str:
    if name in libraries.STANDARD:
        return f"This Python was built without it. Delete {VENV}. {machine.GET_PYTHON}"
    if platform.system() == "Windows":
        return machine.CPP_RUNTIME
    if name == "soundfile":
        return (
            "pip's index has no wheel of it that includes libsndfile. Install the system's: on "
            "Debian and Ubuntu, run `sudo apt install libsndfile1`."
        )
    return f"Install any system library that it names, or else delete {VENV} and run this again."


def _read_stamp() -> dict[str, Any]:
    try:
        return dict(json.loads(STAMP.read_text("utf-8")))
    except (OSError, ValueError):
        return {}


def _fingerprint() -> str:
    """A digest of the dependencies, their load check and the checkout's path."""
    content = b"".join(path.read_bytes() for path in (PROJECT, PINS, KERNEL_PINS, _LIBRARIES))
    return hashlib.sha256(content + TORCH.encode() + os.fsencode(ROOT)).hexdigest()


def _is_set_up(extras: set[str]) -> bool:
    stamp = _read_stamp()
    current = stamp.get("fingerprint") == _fingerprint()
    return current and extras <= set(stamp["extras"]) and PYTHON.exists()


@contextmanager
def only_installer() -> Iterator[None]:
    """Make a second launch wait. The system drops the lock if this process dies."""
    with LOCK.open("w") as file:
        if sys.platform == "win32":
            import msvcrt

            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except OSError:
                raise Failed("Another launch is setting up .venv. Wait for it to finish.") from None
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
