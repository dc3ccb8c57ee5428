"""What the hardware plan tells a worker. This module imports no model library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compute:
    """Where and how a model runs. `attention` lists backends to try, best first."""

    device: str = "cpu"
    dtype: str = "float32"
    attention: tuple[str, ...] = ("torch",)
    sampler: str = "torch"
    graphs: bool = False
    threads: int = 1
    # Use the studio's optimised kernels in place of plain torch layers.
    fused: bool = True
    # Allow large matrix multiplications in bfloat16 on a CPU where that is faster.
    mixed: bool = False
    # On a CPU, quantise the weights to int8 if the engine supports it.
    int8: bool = False
    # The worker's memory limit on a CUDA or ROCm card. 0 is no limit.
    memory_mb: int = 0
