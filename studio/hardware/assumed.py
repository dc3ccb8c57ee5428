"""Facts for a hypothetical machine, as described to `doctor --assume`."""

import re
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from studio.errors import BadInput
from studio.hardware.facts import KERNEL_MODULES, Facts, Gpu, has_nvcc, planned_environ

_CUDA = re.compile(r"cuda:(\d{1,2})\.(\d)")
_SIZE = re.compile(r"(?:\s*[,:/@]\s*|\s+)(\d{1,4}(?:\.\d+)?)\s*(?:gb|gib|g)$")
_ALIASES = {
    "vllm.vllm_flash_attn": "vllm",
    "fa3_fwd": "fa3_fwd_interface",
    "flash_attn_3": "flash_attn_interface",
    "flashinfer_python": "flashinfer",
}


def assume(
    machine: str, with_packages: Iterable[str] = (), *, count: int = 1, memory_mb: int = 81920
) -> Facts:
    """A machine with `count` working cards, a torch that suits them, and the named packages.

    `machine` may end in each GPU's memory, as in `cuda:8.6,12GB`.
    """
    given = machine = machine.strip().lower()
    if (size := _SIZE.search(machine)) and float(size[1]) >= 1:
        machine, memory_mb = machine[: size.start()], round(float(size[1]) * 1024)
    kind, capability = machine, (0, 0)
    if match := _CUDA.fullmatch(machine):
        kind, capability = "cuda", (int(match[1]), int(match[2]))
    elif machine not in ("cpu", "xpu", "mps", "rocm"):
        raise BadInput(
            f"Cannot assume the machine '{given}'. Give cpu, xpu, mps, rocm, "
            "or cuda with a compute capability, such as cuda:12.0. "
            "A size may follow: cuda:8.6,12GB."
        )
    count = {"cpu": 0, "mps": 1}.get(kind, count)
    return Facts(
        system="Darwin" if kind == "mps" else "Linux",
        cores=8,
        torch_build="cpu" if kind == "mps" else kind,
        gpus=tuple(Gpu(kind, i, f"Assumed {machine}", memory_mb, capability) for i in range(count)),
        packages=package_names(with_packages),
        nvidia_lib=str(Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "lib")),
        environ=planned_environ(),
        nvcc=has_nvcc(),
    )


def package_names(given: Iterable[str]) -> tuple[str, ...]:
    """Convert module or distribution names to the keys of `KERNEL_MODULES`."""
    spelt = (name.strip().lower().replace("-", "_") for name in given if name.strip())
    names = tuple(_ALIASES.get(name, name) for name in spelt)
    if unknown := [name for name in names if name not in KERNEL_MODULES]:
        raise BadInput(
            f"'{unknown[0]}' is not a kernel package. Choose from {', '.join(KERNEL_MODULES)}."
        )
    return names
