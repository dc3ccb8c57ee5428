"""What the hardware plan tells a worker. This module imports no model library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compute:
    """Where and how a model runs. `attention` lists candidates, best first, still to be proved."""

    device: str = "cpu"
    dtype: str = "float32"
    attention: tuple[str, ...] = ("torch",)
    sampler: str = "torch"
    graphs: bool = False
    threads: int = 1
    # Our own kernels, in place of the library's plain layers.
    fused: bool = True
    # Large products may be in bfloat16 on a CPU that is faster in it.
    mixed: bool = False
    # On a CPU, an engine that can do so keeps its weights in 8 bits.
    int8: bool = False
    # The most that the worker may take of a CUDA or ROCm card. 0 is no limit.
    memory_mb: int = 0
