"""Make the files in `pins/` from pyproject.toml, and check that they resolve on every system."""

import itertools
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bootstrap import machine, sources
from bootstrap.environment import only_installer, prepare
from bootstrap.places import KERNEL_PINS, PINS, PROJECT, PYTHON, UV
from bootstrap.steps import Failed, Steps
from studio.hardware.builds import TORCH
from studio.paths import COMMAND

_HEADER = "# Made from pyproject.toml by `python launch.py pins`. Do not edit.\n"
_EXTRAS = {PINS: ["--extra=test"], KERNEL_PINS: ["--extra=test", "--extra=kernels"]}
# Not pinned, since each torch build requires its own versions of these.
_WITH_TORCH = re.compile(
    r"(torch|triton|cuda-(bindings|pathfinder|toolkit)|nvidia-(cublas|cuda-(cupti|nvrtc|runtime)"
    r"|cudnn-cu\d+|cufft|cufile|curand|cusolver|cusparse\S*|nccl\S*|nvjitlink|nvshmem\S*|nvtx))=="
)
_GLIBC = "_".join(map(str, machine.OLDEST_GLIBC))
_PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    f"aarch64-manylinux_{_GLIBC}",
    f"x86_64-manylinux_{_GLIBC}",
)


def refresh(upgrade: list[str] | None, check: bool) -> None:
    """Keep each pin that still fits, except those in `upgrade`. If that is empty, keep none."""
    with only_installer():
        steps = Steps(3)
        installer = prepare(steps)
        if not installer.has_uv:
            raise steps.failure("The pins are made by uv", "Check the network and try again.")
        # The pins are for everyone, so they come from PyPI or its mirror, and nowhere else.
        settings = {name: text for name, text in installer.settings.items() if name != "find-links"}
        env = sources.uv_environment(settings)
        env["MACOSX_DEPLOYMENT_TARGET"] = ".".join(map(str, machine.OLDEST_MACOS))

        steps.begin("Resolving pyproject.toml")
        options = ["--universal", f"--python-version={machine.PYTHONS[0]}"]
        options += ["--upgrade"] if upgrade == [] else [f"-P{name}" for name in upgrade or ()]
        made = {
            path: _resolve(steps, env, [*options, *extras], preferred=path.read_text("utf-8"))
            for path, extras in _EXTRAS.items()
        }
        stale = [path for path, pins in made.items() if pins != path.read_text("utf-8")]
        if stale and check:
            raise Failed(f"{stale[0]} does not follow pyproject.toml. Run `{COMMAND} pins`.")

        steps.begin("Checking that each system and Python has wheels")
        for system, python in itertools.product(_PLATFORMS, machine.PYTHONS):
            target = [f"--python-platform={system}", f"--python-version={python}"]
            _resolve(
                steps, env, [*target, "--only-binary=:all:", *_EXTRAS[PINS]], required=made[PINS]
            )
        for path in stale:
            path.write_text(made[path], "utf-8", newline="\n")


def _resolve(
    steps: Steps,
    env: Mapping[str, str],
    options: list[str],
    preferred: str = "",
    required: str = "",
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        result, limits = Path(folder, "result.txt"), Path(folder, "limits.txt")
        result.write_text(preferred, "utf-8")
        limits.write_text(f"torch=={TORCH}\n{required}", "utf-8")
        uv = (UV, "pip", "compile", PROJECT, "--python", PYTHON, "--no-config", "--quiet")
        files = ("--no-header", "--no-annotate", "-c", limits.as_uri(), "-o", result)
        if not steps.run(*uv, *files, *options, env=env):
            advice = "Change that package's range in pyproject.toml."
            raise steps.failure(f"No versions fit {' '.join(options)}", advice)
        lines = result.read_text("utf-8").splitlines(keepends=True)
    return _HEADER + "".join(line for line in lines if not _WITH_TORCH.match(line))
