"""Install packages into `.venv`: with uv, which is faster, if it picks the same files as pip."""

import csv
import os
import shutil
from pathlib import Path

from bootstrap import sources
from bootstrap.places import PINS, PYTHON, ROOT, UV, VENV
from bootstrap.steps import Steps, say

_PIP = (
    *(PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--progress-bar=off"),
    # Most modules are never imported, and the others are compiled at their first use.
    "--no-compile",
)


class Installer:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self.settings = sources.pip_settings()
        self.has_uv = steps.run(*_PIP, "--only-binary=:all:", "-c", _short(PINS), "uv")
        if not self.has_uv:
            say("uv could not be installed, so pip will do the work, more slowly.")

    def install(self, what: str, *wanted: str, pins: Path = PINS, index: str = "") -> None:
        if not self.attempt(*wanted, pins=pins, index=index):
            raise self._steps.failure(
                f"Could not install {what}",
                "Fix that, which is most often the network or a full disk, and run the same "
                "command again. It carries on where it stopped.",
            )

    def attempt(self, *wanted: str, pins: Path = PINS, index: str = "") -> bool:
        """Try to install `wanted`, and return whether that worked.

        `index` takes the place of pip's main index. It lacks some releases, so pins do not apply.
        """
        arguments = (*wanted, *(("--index-url", index) if index else ("-c", _short(pins))))
        # pip picks the best file of a release from all its sources. uv looks only at the first
        # source that has the release, and so can install a wheel without its library.
        if self.has_uv and not sources.has_extra_sources(self.settings):
            settings = {**self.settings, **({"index-url": index} if index else {})}
            uv = (UV, "pip", "install", "--python", PYTHON, *sources.uv_arguments(settings))
            env = sources.uv_environment(settings)
            if self._steps.run(*uv, "--build-constraint", _short(pins), *arguments, env=env):
                return True
            # pip may have settings or a login that uv cannot use.
            say("      uv could not install that. Trying with pip, which is slower.")
            drop_half_installed()
        return self._steps.run(*_PIP, *arguments)

    def reinstall(self, package: str, pins: Path) -> None:
        """Replace a package with pip's choice of file. If that fails, the old one stays."""
        self._steps.run(*_PIP, "--force-reinstall", "--no-deps", "-c", _short(pins), package)


def _short(path: Path) -> str:
    """uv splits a constraint's path at spaces, which the checkout's own path may have."""
    return os.path.relpath(path, ROOT)


def installed(pattern: str = "*") -> list[Path]:
    """The `.dist-info` folders of the named packages."""
    folders = {*VENV.glob("lib/python*/site-packages"), VENV / "Lib" / "site-packages"}
    return [info for folder in folders for info in folder.glob(f"{pattern}-*.dist-info")]


def is_foreign(info: Path) -> bool:
    """Whether another package manager, such as conda, put the package there."""
    marker = info / "INSTALLER"
    return marker.exists() and marker.read_bytes().strip() not in (b"pip", b"uv", b"")


def drop_half_installed() -> None:
    """Installers treat a package with a `.dist-info` as installed, even if it is incomplete."""
    for info in installed():
        if not is_foreign(info) and not _is_whole(info):
            shutil.rmtree(info)


def _is_whole(info: Path) -> bool:
    try:
        rows = list(csv.reader((info / "RECORD").read_text("utf-8").splitlines()))
        return (
            (info / "INSTALLER").exists()
            and bool(rows)
            and all(
                (info.parent / name).stat().st_size == int(size)
                for name, _, size in rows
                if size and not name.endswith(".pyc")
            )
        )
    except (OSError, ValueError):
        return False
