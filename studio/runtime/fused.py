"""Launches the Triton kernels. Import this only on an NVIDIA card.

At batch size 1 a decoding step is bound by kernel launches, so a layer is fused into five kernels.
From Hopper on, programmatic dependent launch lets each load its weights while earlier ones run.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from triton import cdiv, next_power_of_2

from studio.runtime import kernels
from studio.runtime.layer import Shape
from studio.runtime.plain import Taps
from studio.runtime.sampler import NOISE, SamplerState

# With more rows than this, cuBLAS on tensor cores beats a loop over the rows.
_FEW_ROWS = 2
_FEW_POSITIONS = 4
_FEW_HEADS = 256
_WIDEST_INPUT = 16384
_LARGEST_VOCABULARY = 4096


def _tile(width: int, gated: bool) -> tuple[int, int]:
    """Outputs and warps for one program, whose weights must all fit in its registers."""
    outputs = max(1, 4096 // (width * (2 if gated else 1)))
    return outputs, 4 if width <= 4096 else 8


class Kernels:
    def __init__(self, device: torch.device) -> None:
        early = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 9
        self._launch: dict[str, Any] = {"EARLY": early} | ({"launch_pdl": True} if early else {})

    def linear(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        norm: Tensor | None,
        eps: float,
        gated: bool,
        residual: Tensor | None,
    ) -> Tensor:
        lead, n_in = x.shape[:-1], x.shape[-1]
        n_out = len(weight) // 2 if gated else len(weight)
        x = x.reshape(-1, n_in).contiguous()
        rows, width = len(x), next_power_of_2(n_in)
        if residual is not None:
            residual = residual.reshape(rows, n_out).contiguous()
        if rows <= _FEW_ROWS and width <= _WIDEST_INPUT:
            out = x.new_empty(rows, n_out)
            outputs, warps = _tile(width, gated)
            kernels.linear[(cdiv(n_out, outputs),)](
                x, weight, bias, norm, residual, out, rows, eps,
                N_IN=n_in, N_OUT=n_out, WIDTH=width, OUTPUTS=outputs, GATED=gated,
                num_warps=warps, num_stages=1, **self._launch,
            )  # fmt: skip
            return out.view(*lead, n_out)
        if norm is not None:
            normed = torch.empty_like(x)
            kernels.rms_norm[(rows,)](x, norm, normed, eps, N_IN=n_in, WIDTH=width, **self._launch)
            x = normed
        x = functional.linear(x, weight, bias)
        if gated or residual is not None:
            out = x.new_empty(rows, n_out)
            kernels.finish[(rows, cdiv(n_out, 1024))](
                x, residual, out, N_OUT=n_out, OUTPUTS=1024, GATED=gated, **self._launch
            )
            x = out
        return x.view(*lead, n_out)

    def can_attend(self, positions: int, shape: Shape) -> bool:
        return positions <= _FEW_POSITIONS and shape.head_dim in (16, 32, 64, 128)

    def attend(
        self,
        qkv: Tensor,
        gains: Tensor | None,
        entries: Tensor,
        lengths: Tensor,
        frequencies: Tensor,
        shape: Shape,
    ) -> Tensor:
        rows, positions, _ = qkv.shape
        slots = entries.shape[2]
        out = qkv.new_empty(rows, positions, shape.heads * shape.head_dim)
        # Wide programs finish a single row soonest. With many rows, narrow ones fill the GPU.
        if slots <= 16:
            keys, warps = 16, 1
        else:
            keys, warps = (16, 4) if rows * shape.heads > _FEW_HEADS else (128, 8)
        kernels.attend[(rows * positions, shape.heads)](
            qkv, gains, entries[0], entries[1], lengths, frequencies, out,
            slots, shape.window or 2**30, shape.eps,
            POSITIONS=positions, HEADS=shape.heads, KV_HEADS=shape.kv_heads, DIM=shape.head_dim,
            KEYS=keys, num_warps=warps, num_stages=1, **self._launch,
        )  # fmt: skip
        return out

    def windows(self, x: Tensor, past: Tensor, taps: Taps) -> Tensor:
        rows, steps, channels = x.shape
        out, next_past = x.new_empty(rows, steps, taps.count * channels), past.new_empty(past.shape)
        stride = past.stride(0) if taps.count > 1 else 0
        align = math.gcd(stride, 8)
        kernels.windows[(cdiv((past.shape[1] + steps) * channels, 1024), rows)](
            x.contiguous(), past, *(taps.snake or (None, None)), out, next_past,
            steps, taps.dilation, stride // align,
            CHANNELS=channels, TAPS=taps.count, BLOCK=1024, ALIGN=align, **self._launch,
        )  # fmt: skip
        past.copy_(next_past)
        return out

    def can_sample(self, logits: Tensor) -> bool:
        return logits.shape[1] <= _LARGEST_VOCABULARY

    def sample(self, logits: Tensor, draws: SamplerState, suppress: Tensor | None) -> Tensor:
        rows, vocabulary = logits.shape
        tokens = torch.empty(rows, dtype=torch.int64, device=logits.device)
        kernels.sample[(rows,)](
            logits.contiguous(), draws.settings, draws.counters, draws.seen, draws.noise, suppress,
            tokens, NOISE=NOISE,
            VOCABULARY=vocabulary, WIDTH=next_power_of_2(vocabulary),
            SUPPRESS_STRIDE=vocabulary if suppress is not None and suppress.ndim == 2 else 0,
            num_warps=4, **self._launch,
        )  # fmt: skip
        return tokens
