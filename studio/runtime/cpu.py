"""CPU feature detection, and torch's CPU threads and kernels."""

import torch
from torch import Tensor
from torch.nn import functional

_WIDE = torch.backends.cpu.get_cpu_capability() == "AVX512" and (
    torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call,unused-ignore]
)


def x86_lanes() -> int:
    """The floats in a vector register: 16 with AVX-512, 8 with AVX2, and 0 on any other CPU."""
    return {"AVX512": 16, "AVX2": 8}.get(torch.backends.cpu.get_cpu_capability(), 0)


def has_bfloat16() -> bool:
    """Whether it multiplies bfloat16 faster than float32."""
    return _WIDE and torch.cpu._is_avx512_bf16_supported()


def has_matrix_units() -> bool:
    """Whether it has Intel AMX, where direct bfloat16 convolution beats FFT convolution."""
    return torch.cpu._is_amx_tile_supported()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Uses oneDNN if the CPU has AVX-512, which torch's BLAS leaves unused on AMD processors."""
    if _WIDE and x.is_cpu and x.dtype == torch.float32 and not x.requires_grad:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
        return result
    return functional.linear(x, weight, bias)


def use_threads(count: int) -> None:
    """Set the calling thread's count. Reading it first stops torch's lazy set-up resetting it."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
