"""Why a GPU that is present cannot be used, and the command that fixes it."""

import re
from dataclasses import dataclass

from studio.hardware import builds
from studio.hardware.facts import Facts, Gpu
from studio.paths import COMMAND, IN_CHECKOUT


@dataclass(frozen=True)
class Problem:
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.fix}".strip()


def install_torch(build: str) -> str:
    if IN_CHECKOUT:
        return f"{COMMAND} setup --torch {build}"
    index = builds.TORCH_INDEX.format(build)
    return f"pip install --force-reinstall torch=={builds.TORCH} --index-url {index}"


def install_kernels() -> str:
    if IN_CHECKOUT:
        return f"{COMMAND} setup --kernels"
    return "pip install vllm==0.30.0 flashinfer-python==0.6.18.post1 'transformers>=5.14,<5.15'"


def missing_for_triton(facts: Facts, headers: bool = True) -> str:
    """What Triton lacks to compile its launchers, and how to install it. Empty if nothing."""
    lacking = [] if facts.c_compiler else ["a C compiler"]
    lacking += ["Python's headers"] if headers and not facts.python_headers else []
    if not lacking:
        return ""
    return (
        f"Triton needs {' and '.join(lacking)}. On Debian or Ubuntu, run "
        "`sudo apt install gcc python3-dev`; on Fedora, `sudo dnf install gcc python3-devel`."
    )


def why_unsupported(facts: Facts, gpu: Gpu) -> str:
    """Why no torch build would help this GPU. Empty if it works, or another build would help."""
    runs = gpu in facts.gpus and _has_kernels(facts.architectures, gpu)
    return "" if runs else builds.why_no_build(gpu)


def why_unusable(facts: Facts, gpu: Gpu) -> Problem | None:
    """The problem, if any, with a GPU that torch lists."""
    if not _has_kernels(facts.architectures, gpu):
        needs = gpu.target or f"compute capability {gpu.capability[0]}.{gpu.capability[1]}"
        message = (
            f"{gpu.name} needs code for {needs}, and the installed torch was built only for "
            f"{', '.join(facts.architectures)}."
        )
        return Problem(message, _fix(facts, gpu))
    if "out of memory" in gpu.error.lower():
        return Problem(f"{gpu.name} has no memory free.", "Close the programs that are using it.")
    if gpu.error:
        return Problem(f"{gpu.name} failed a trial computation ({gpu.error}).", _fix(facts, gpu))
    return None


def why_unseen(facts: Facts, gpu: Gpu) -> Problem:
    """The problem with a GPU that the operating system lists and torch does not."""
    if facts.torch_build != gpu.kind:
        cause = f"the installed torch is a {facts.torch_build.upper()} build"
    elif gpu.kind == "cuda" and builds.driver_is_old(facts.driver, builds.major(facts.torch_cuda)):
        cause = f"driver {facts.driver} is too old for a torch built with CUDA {facts.torch_cuda}"
    else:
        message = f"{gpu.name} is present, but torch cannot reach it."
        return Problem(message, "Reinstall its driver and restart the computer.")
    return Problem(f"{gpu.name} is present, but {cause}.", _fix(facts, gpu))


def _fix(facts: Facts, gpu: Gpu) -> str:
    if gpu.kind == "mps":
        return "Update macOS."
    command = install_torch(builds.build_for(facts.driver, gpu))
    cuda = builds.cuda_for(facts.driver, gpu)
    if gpu.kind == "cuda" and builds.driver_is_old(facts.driver, cuda):
        driver = builds.DRIVER_FOR_CUDA[cuda]
        return f"Install NVIDIA driver {driver} or newer, then run `{command}`."
    return f"Run `{command}`."


def _has_kernels(architectures: tuple[str, ...], gpu: Gpu) -> bool:
    """Machine code runs on later minor versions of its architecture; PTX on anything later."""
    if gpu.kind != "cuda":
        return not (gpu.target and architectures) or gpu.target in architectures
    capability = gpu.capability
    for name in architectures:
        if match := re.match(r"(sm|compute)_(\d+)(\d)", name):
            built = (int(match[2]), int(match[3]))
            if built <= capability and (match[1] == "compute" or built[0] == capability[0]):
                return True
    return not architectures
