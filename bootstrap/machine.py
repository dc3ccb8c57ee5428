"""Whether the studio's packages exist for this computer, checked before anything is downloaded."""

import ctypes
import platform
import sys
import sysconfig
from dataclasses import dataclass

from bootstrap.places import ROOT

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_MACOS = (14, 0)
OLDEST_GLIBC = (2, 28)
CPP_RUNTIME = (
    "Install the latest Microsoft Visual C++ Redistributable from "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe and run this again."
)
_CPP_LIBRARIES = ("msvcp140.dll", "msvcp140_1.dll", "msvcp140_atomic_wait.dll")
# Windows allows 259 characters, and torch's longest path adds 192 to the checkout's.
_LONGEST_FOLDER = 67
GET_PYTHON = "Get one from https://www.python.org/downloads/ and run launch.py with it."


@dataclass(frozen=True)
class Machine:
    system: str
    # What this Python was built for, which differs from the processor under emulation.
    architecture: str
    python: str = PYTHONS[-1]
    # False for PyPy and for free-threaded builds.
    standard_python: bool = True
    # The version of macOS, or of glibc on Linux.
    release: tuple[int, ...] = ()
    apple_silicon: bool = False
    folder: str = ""
    long_paths: bool = False
    missing_libraries: tuple[str, ...] = ()


def this_machine() -> Machine:
    system, architecture = platform.system(), platform.machine()
    missing: list[str] = []
    if sys.platform == "win32":
        architecture = sysconfig.get_platform().removeprefix("win-")
        missing = [name for name in _CPP_LIBRARIES if not _loads(name)]
    release = platform.mac_ver()[0] if system == "Darwin" else platform.libc_ver()[1]
    return Machine(
        system,
        architecture if sys.maxsize > 2**32 else "32-bit",
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        standard_python=sys.implementation.name == "cpython"
        and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        release=tuple(int(part) for part in release.split(".") if part.isdecimal()),
        # The kernel's version names the real processor, even under Rosetta.
        apple_silicon="ARM64" in platform.version(),
        folder=str(ROOT),
        long_paths=_long_paths_are_on(),
        missing_libraries=tuple(missing),
    )


def _long_paths_are_on() -> bool:
    if sys.platform != "win32":
        return True
    import winreg

    try:
        name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def needs(machine: Machine) -> list[str]:
    """Every unmet requirement, each with its remedy."""
    check = {"Darwin": _mac, "Windows": _windows, "Linux": _linux}.get(machine.system)
    if check is None:
        return [f"It runs on Linux, Windows and macOS; this is {machine.system}."]
    found = check(machine)
    if machine.python not in PYTHONS:
        span = f"{PYTHONS[0]} to {PYTHONS[-1]}"
        found.append(f"It needs Python {span}; this is {machine.python}. {GET_PYTHON}")
    elif not machine.standard_python:
        found.append(f"It needs the standard Python, not PyPy or a free-threaded one. {GET_PYTHON}")
    return found


def _mac(machine: Machine) -> list[str]:
    if machine.architecture != "arm64":
        if machine.apple_silicon:
            return [f"It needs a Python for Apple silicon; this one is for Intel. {GET_PYTHON}"]
        return ["It needs a Mac with Apple silicon, since torch is no longer made for Intel Macs."]
    if machine.release and machine.release[0] < OLDEST_MACOS[0]:
        return [f"It needs macOS {OLDEST_MACOS[0]} or newer. Update macOS in System Settings."]
    return []


def _windows(machine: Machine) -> list[str]:
    found = []
    if machine.architecture != "amd64":
        found.append(
            "It needs the 64-bit (x64) Python, on an Arm computer too; this one is "
            f"{machine.architecture}. {GET_PYTHON}"
        )
    elif machine.missing_libraries:
        found.append(f"Windows lacks {', '.join(machine.missing_libraries)}. {CPP_RUNTIME}")
    if len(machine.folder) > _LONGEST_FOLDER and not machine.long_paths:
        found.append(
            f"This folder's path has {len(machine.folder)} characters, and torch fits only below "
            rf"one of {_LONGEST_FOLDER}. Move the folder, for example to C:\speech-studio, or "
            "switch on long paths in Windows."
        )
    return found


def _linux(machine: Machine) -> list[str]:
    if machine.architecture not in ("x86_64", "aarch64"):
        return [f"It needs 64-bit Linux and Python, on x86 or Arm; this is {machine.architecture}."]
    if machine.release < OLDEST_GLIBC:
        return [
            f"It needs a Linux with glibc {OLDEST_GLIBC[0]}.{OLDEST_GLIBC[1]} or newer, such as "
            "Debian 10, Ubuntu 20.04 or RHEL 8. Alpine has none."
        ]
    return []
