"""Why a GPU that is present cannot be used, and the command that mends it."""

import re
from dataclasses import dataclass

from studio.hardware.facts import Facts, Gpu
from studio.paths import COMMAND, IN_CHECKOUT

# CUDA 13 dropped the cards before Turing; CUDA 12.6 has none after Hopper.
_OLDEST_FOR_CUDA_13 = (7, 5)
_NEWEST_FOR_CUDA_12 = (9, 0)
_DRIVER_FOR_CUDA = {12: 525, 13: 580}
_BUILDS = {"rocm": "rocm7.2", "xpu": "xpu"}


@dataclass(frozen=True)
class Problem:
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.fix}".strip()


def install_torch(build: str) -> str:
    if IN_CHECKOUT:
        return f"{COMMAND} setup --torch {build}"
    return (
        "pip install --force-reinstall torch==2.13.0 "
        f"--index-url https://download.pytorch.org/whl/{build}"
    )


def install_kernels() -> str:
    if IN_CHECKOUT:
        return f"{COMMAND} setup --kernels"
    return "pip install vllm==0.30.0 flashinfer-python==0.6.18.post1 'transformers>=5.14,<5.15'"


def why_unusable(facts: Facts, gpu: Gpu) -> Problem | None:
    """For a card that torch lists."""
    if gpu.kind == "cuda" and not _has_kernels(facts.architectures, gpu.capability):
        message = (
            f"{gpu.name} has compute capability {gpu.capability[0]}.{gpu.capability[1]}, and the "
            f"installed torch was built only for {', '.join(facts.architectures)}."
        )
        return Problem(message, _fix(facts, gpu))
    if "out of memory" in gpu.error.lower():
        return Problem(f"{gpu.name} has no memory free.", "Close the programs that are using it.")
    if gpu.error:
        return Problem(f"{gpu.name} failed a trial computation ({gpu.error}).", _fix(facts, gpu))
    return None


def why_unseen(facts: Facts, gpu: Gpu) -> Problem:
    """For a card that only the operating system lists."""
    if facts.torch_build != gpu.kind:
        cause = f"the installed torch is a {facts.torch_build.upper()} build"
    elif gpu.kind == "cuda" and _driver_is_old(facts, _major(facts.torch_cuda)):
        cause = f"driver {facts.driver} is too old for a torch built with CUDA {facts.torch_cuda}"
    else:
        message = f"{gpu.name} is present, but torch cannot reach it."
        return Problem(message, "Reinstall its driver and restart the computer.")
    return Problem(f"{gpu.name} is present, but {cause}.", _fix(facts, gpu))


def _fix(facts: Facts, gpu: Gpu) -> str:
    if gpu.kind == "mps":
        return "Update macOS."
    if gpu.kind != "cuda":
        return f"Run `{install_torch(_BUILDS[gpu.kind])}`."
    needs_12 = (0, 0) < gpu.capability < _OLDEST_FOR_CUDA_13
    suits_12 = gpu.capability <= _NEWEST_FOR_CUDA_12 and not _driver_is_old(facts, 12)
    cuda = 12 if needs_12 or (suits_12 and _driver_is_old(facts, 13)) else 13
    command = install_torch("cu126" if cuda == 12 else "cu130")
    if _driver_is_old(facts, cuda):
        return f"Install NVIDIA driver {_DRIVER_FOR_CUDA[cuda]} or newer, then run `{command}`."
    return f"Run `{command}`."


def _major(version: str) -> int:
    head = version.partition(".")[0]
    return int(head) if head.isdecimal() else 0


def _driver_is_old(facts: Facts, cuda: int) -> bool:
    return 0 < _major(facts.driver) < _DRIVER_FOR_CUDA.get(cuda, 0)


def _has_kernels(architectures: tuple[str, ...], capability: tuple[int, int]) -> bool:
    """Machine code runs on later minor versions of its architecture; PTX on anything later."""
    for name in architectures:
        if match := re.match(r"(sm|compute)_(\d+)(\d)", name):
            built = (int(match[2]), int(match[3]))
            if built <= capability and (match[1] == "compute" or built[0] == capability[0]):
                return True
    return not architectures
