"""Plain torch operations that run on any device, and are the fused kernels' reference.

In a CUDA graph each operation costs a kernel launch however small it is, so they are kept few.
"""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from studio.runtime import attention
from studio.runtime.layer import Shape


def rms_norm(x: Tensor, gain: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x, gain.shape, gain, eps)


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    norm: Tensor | None = None,
    eps: float = 0.0,
    gated: bool = False,
    residual: Tensor | None = None,
) -> Tensor:
    """See `Runtime.linear`. A single row's residual is passed as the bias, to save a launch."""
    if bias is None and not gated and residual is not None and residual.numel() == len(weight):
        bias, residual = residual.flatten(), None
    if norm is not None:
        x = rms_norm(x, norm, eps)
    x = functional.linear(x, weight, bias)
    if gated:
        gate, up = x.chunk(2, dim=-1)
        x = functional.silu(gate) * up
    return x if residual is None else x + residual


@dataclass(frozen=True)
class Taps:
    """A causal convolution's kernel size and dilation, and the activation before it."""

    count: int
    dilation: int
    # The frequency and the amplitude of a Snake activation.
    snake: tuple[Tensor, Tensor] | None


def with_left_context(x: Tensor, past: Tensor, taps: Taps) -> Tensor:
    """Activate x [rows, time, channels] and prepend the left context `past`, updating it."""
    if taps.snake:
        frequency, height = taps.snake
        x = torch.addcmul(x, (x * frequency).sin_().square_(), height)
    if taps.count == 1:
        return x
    joined = torch.cat([past, x], dim=1)
    past.copy_(joined[:, x.shape[1] :])
    return joined


def windows(x: Tensor, past: Tensor, taps: Taps) -> Tensor:
    """im2col of `with_left_context`: [rows, time, taps * channels], oldest tap first."""
    joined = with_left_context(x, past, taps)
    if taps.count == 1:
        return joined
    spans = joined.unfold(1, past.shape[1] + 1, 1)[..., :: taps.dilation]
    return spans.transpose(2, 3).flatten(2).contiguous()


class CachedAttention:
    """Attention over a KV cache, with the RoPE tables and the mask that all layers share.

    `count` new positions follow each row's `lengths`. Slots from `reach` on are known to be unused.
    With `ring`, positions may have wrapped. Give `start`, the length of every row, if the instance
    will be cached and reused.
    """

    def __init__(
        self,
        attend: attention.Attention,
        shape: Shape,
        frequencies: Tensor,
        lengths: Tensor,
        count: int,
        slots: int,
        dtype: torch.dtype,
        reach: int | None = None,
        ring: bool = False,
        start: int | None = None,
    ) -> None:
        self._shape, self._reach, device = shape, reach, lengths.device
        positions = lengths[:, None] + torch.arange(count, device=device)
        angles = (positions[:, :, None, None] * frequencies % 2**32).float() * (math.tau / 2**32)
        cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
        # [2, rows, count, 1, 2, half a head]: the RoPE rotation between a head's two halves.
        self._rotation = torch.stack(
            [torch.stack([cos, sin], dim=3), torch.stack([-sin, cos], dim=3)]
        )
        self._with_gains: dict[Tensor, Tensor] = {}
        self._start = start if start is not None and start + count <= slots else None
        self._rows = torch.arange(len(lengths), device=device)[:, None]
        self._slots = positions % slots
        ends = lengths + count
        held = ends.clamp(max=slots)
        # A ring buffer is reordered oldest first, unless its one query attends to all of it.
        self._order = None
        if ring and slots != shape.window:
            self._order = ((ends - held)[:, None] + torch.arange(slots, device=device)) % slots
        self._attend = partial(attend, causal=True, window=shape.window, lengths=held)
        if attend is attention.torch_attention:
            n_keys = min(slots, reach or slots)
            seen = attention.visible(count, n_keys, device, True, shape.window, held)
            mask = attention.as_mask(seen, shape.heads // shape.kv_heads, dtype)
            self._attend = partial(attention.masked_attention, mask=mask)

    def __call__(self, qkv: Tensor, gains: Tensor | None, entries: Tensor) -> Tensor:
        """`gains` are the QK norm's. The new keys and values are written to `entries`."""
        shape = self._shape
        heads = qkv.unflatten(-1, (-1, shape.head_dim))
        self._rotate(heads, gains)
        new = heads[:, :, shape.heads :].unflatten(2, (2, -1)).movedim(2, 0)
        if self._start is None:
            entries[:, self._rows, self._slots] = new
        else:
            entries[:, :, self._start : self._start + qkv.shape[1]] = new
        if self._order is None:
            keys, values = entries[:, :, : self._reach]
        else:
            keys, values = entries[:, self._rows, self._order]
        return self._attend(heads[:, :, : shape.heads], keys, values).flatten(2)

    def _rotate(self, heads: Tensor, gains: Tensor | None) -> None:
        """Apply any QK norm and RoPE to the queries and keys, in place."""
        shape, rotation = self._shape, self._rotation
        x = rotated = heads[:, :, : shape.heads + shape.kv_heads].unflatten(3, (2, -1))
        if gains is None:
            torch.add(x[..., :1, :] * rotation[0], x[..., 1:, :] * rotation[1], out=rotated)
            return
        # The values are normalised too and discarded, which is cheaper than copying the rest.
        normed = functional.rms_norm(heads, (shape.head_dim,), eps=shape.eps)
        x, halves = normed[:, :, : len(gains)].unflatten(3, (2, -1)), gains.unflatten(1, (2, -1))
        if self._start is None:
            x = x * halves
        else:
            if gains not in self._with_gains:
                self._with_gains[gains] = rotation * halves.transpose(0, 1)[:, None, None, :, None]
            rotation = self._with_gains[gains]
        torch.addcmul(x[..., :1, :] * rotation[0], x[..., 1:, :], rotation[1], out=rotated)
