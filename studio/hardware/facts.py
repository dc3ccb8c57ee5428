"""What is known about a machine. Standard library only: the probe's child imports this."""

import os
import shutil
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Each optional kernel package, and the module whose import shows that it works.
KERNEL_MODULES = {
    "vllm": "vllm.vllm_flash_attn",
    "fa3_fwd_interface": "fa3_fwd_interface",
    "flash_attn_interface": "flash_attn_interface",
    "flash_attn": "flash_attn",
    "flashinfer": "flashinfer.sampling",
    "triton": "triton",
}
USUAL_CUDA = "/usr/local/cuda/bin"
# Variables that the plan would set, and leaves alone when the user has set them.
PLANNED_VARIABLES = (
    "VLLM_USE_FLASHINFER_SAMPLER",
    "TORCH_CUDA_ARCH_LIST",
    "LD_LIBRARY_PATH",
    "PYTORCH_ENABLE_MPS_FALLBACK",
)


@dataclass(frozen=True)
class Gpu:
    """`kind` is cuda, rocm, xpu or mps. `error` is what a trial computation on it raised."""

    kind: str
    index: int
    name: str
    memory_mb: int = 0
    capability: tuple[int, int] = (0, 0)
    bfloat16: bool = True
    error: str = ""
    # AMD's name for the architecture, such as gfx1100.
    target: str = ""
    # NVIDIA's id for this GPU. nvidia-smi and torch may number GPUs differently.
    uuid: str = ""

    @property
    def device(self) -> str:
        """The torch device name. ROCm GPUs are called `cuda` too."""
        if self.kind == "mps":
            return "mps"
        return f"{'xpu' if self.kind == 'xpu' else 'cuda'}:{self.index}"


@dataclass(frozen=True)
class Facts:
    system: str = "Linux"
    # Such as 15.1. Empty on other systems.
    macos_version: str = ""
    cores: int = 1
    memory_mb: int = 0
    torch_version: str = ""
    # cpu, cuda, rocm or xpu; the CPU build also drives Apple's GPU.
    torch_build: str = "cpu"
    torch_cuda: str = ""
    architectures: tuple[str, ...] = ()
    driver: str = ""
    gpus: tuple[Gpu, ...] = ()
    # Cards that the operating system lists and torch does not.
    unseen: tuple[Gpu, ...] = ()
    packages: tuple[str, ...] = ()
    # Packages that are installed and fail to import, with the error.
    broken: Mapping[str, str] = field(default_factory=dict)
    nvidia_lib: str = ""
    # Tools for compiling at run time. FlashInfer needs nvcc; Triton needs the other two.
    nvcc: bool = True
    c_compiler: bool = True
    python_headers: bool = True
    environ: Mapping[str, str] = field(default_factory=dict)
    # Why the probe stopped early, if it did.
    error: str = ""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Facts":
        values = dict(data)
        for key in ("gpus", "unseen"):
            values[key] = tuple(
                Gpu(**{**gpu, "capability": tuple(gpu["capability"])}) for gpu in data.get(key, ())
            )
        for key in ("architectures", "packages"):
            values[key] = tuple(data.get(key, ()))
        return cls(**values)


def planned_environ() -> dict[str, str]:
    return {name: os.environ[name] for name in PLANNED_VARIABLES if os.environ.get(name)}


def has_nvcc() -> bool:
    """Searches the same places as FlashInfer."""
    if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return bool(shutil.which("nvcc", path=Path(home, "bin")))
    return bool(shutil.which("nvcc") or shutil.which("nvcc", path=USUAL_CUDA))


def has_c_compiler() -> bool:
    """Searches the same places as Triton."""
    return bool(os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"))


def has_python_headers() -> bool:
    return Path(sysconfig.get_path("include"), "Python.h").exists()
