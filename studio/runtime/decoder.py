"""A causal transformer of the Llama family, from embeddings to hidden states."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

import torch
from torch import Tensor

from studio.runtime.layer import Layer, Shape
from studio.runtime.plain import CachedAttention, rms_norm
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights

NORMS = ("input_layernorm", "post_attention_layernorm")


@dataclass(frozen=True)
class Cache:
    """The KV cache for a batch. Updated in place, as CUDA graphs require."""

    # [layers, 2, rows, slots, key heads, head size]. Position p is in slot p % slots.
    entries: Tensor
    # [rows]: how many positions each row has processed. Set one to 0 to reuse its row.
    lengths: Tensor

    @property
    def slots(self) -> int:
        return self.entries.shape[3]

    def rows(self, start: int, stop: int) -> Self:
        """A view of some rows."""
        return type(self)(self.entries[:, :, start:stop], self.lengths[start:stop])

    def copy_(self, other: Self) -> None:
        """Copy a cache with as many rows. The slot counts may differ if neither has wrapped."""
        slots = min(self.slots, other.slots)
        self.entries[:, :, :, :slots] = other.entries[:, :, :, :slots]
        self.lengths.copy_(other.lengths)


class Decoder:
    """Reads `layers.N.*` and `norm.weight` under transformers' names.

    Biases, query and key norms and layer scales are used where the checkpoint has them. `norms`
    names each layer's norm before attention and before the MLP.
    """

    def __init__(
        self,
        runtime: Runtime,
        shape: Shape,
        weights: Weights,
        norms: tuple[str, str] = NORMS,
    ) -> None:
        self._runtime, self.shape = runtime, shape
        parts = (weights.under(f"layers.{n}") for n in range(shape.layers))
        self._layers = [Layer(part, shape, norms) for part in parts]
        self.norm = weights["norm.weight"]
        exponents = torch.arange(0, shape.head_dim, 2).double() / shape.head_dim
        # RoPE frequencies in fixed point, 2**-32 turns per position. Integers keep the angles exact
        # in a stream of many hours.
        turns = shape.rope_theta**-exponents / math.tau
        self._frequencies = (turns * 2**32).round().long().to(runtime.device)
        # Never evicted, since CUDA graphs read the cached tensors.
        self._fixed_attention = lru_cache(None)(self._attention_from)

    def new_cache(self, rows: int, slots: int) -> Cache:
        """A row must stay within `slots` positions, unless `slots` covers the sliding window.

        In that case the cache is a ring buffer and a row can be any length. `window + n - 1` slots
        take n positions in one pass; longer inputs are split.
        """
        shape, runtime = self.shape, self._runtime
        size = (shape.layers, 2, rows, slots, shape.kv_heads, shape.head_dim)
        return Cache(
            torch.zeros(size, device=runtime.device, dtype=runtime.dtype),
            torch.zeros(rows, device=runtime.device, dtype=torch.int64),
        )

    def __call__(
        self,
        x: Tensor,
        cache: Cache,
        *,
        mlp_scale: Tensor | None = None,
        normed: bool = True,
        start: int | None = None,
    ) -> Tensor:
        """Append x [rows, positions, hidden] to each row of the cache; return its hidden states.

        `mlp_scale` [layers, hidden] multiplies the output of the norm before each MLP. Without
        `normed` the final norm is left to the caller, who can pass `self.norm` to `linear`. To pad
        a prompt, pad its end and then set the row's length back. If all rows have one length and it
        takes few values, pass it as `start`, so that the RoPE tables and the mask are cached.
        """
        runtime, shape, count = self._runtime, self.shape, x.shape[1]
        # A CUDA graph must work for every length. Without one, unused slots are skipped.
        reach = None if runtime.graphs else int(cache.lengths.max()) + count
        wraps = reach is None or reach > cache.slots
        ring = shape.window is not None and cache.slots >= shape.window and wraps
        if ring and shape.window and count > (most := cache.slots - shape.window + 1):
            parts = [self(p, cache, mlp_scale=mlp_scale, normed=normed) for p in x.split(most, 1)]
            return torch.cat(parts, dim=1)
        kernels, linear = runtime.kernels, runtime.linear
        attend: Callable[[Tensor, Tensor | None, Tensor], Tensor]
        if kernels and kernels.can_attend(count, shape):
            attend = partial(
                kernels.attend, lengths=cache.lengths, frequencies=self._frequencies, shape=shape
            )
        elif start is not None and not runtime.in_dry_run:
            attend = self._fixed_attention(start, len(x), count, cache.slots, reach, ring)
        else:
            attend = self._attention(cache.lengths, count, cache.slots, reach, ring)
        for index, layer in enumerate(self._layers):
            qkv = linear(x, *layer.qkv, norm=layer.attention_norm, eps=shape.eps)
            x = linear(attend(qkv, layer.gains, cache.entries[index]), *layer.out, residual=x)
            gain = layer.mlp_norm if mlp_scale is None else layer.mlp_norm * mlp_scale[index]
            inner = linear(x, *layer.gate_up, norm=gain, eps=shape.eps, gated=True)
            x = linear(inner, *layer.down, residual=x)
        cache.lengths.add_(count)
        return rms_norm(x, self.norm, shape.eps) if normed else x

    def _attention(self, lengths: Tensor, count: int, slots: int, *more: Any) -> CachedAttention:
        runtime = self._runtime
        sizes: tuple[Any, ...] = (count, slots, runtime.dtype, *more)
        return CachedAttention(runtime.attention, self.shape, self._frequencies, lengths, *sizes)

    def _attention_from(self, start: int, rows: int, *sizes: Any) -> CachedAttention:
        return self._attention(self._frequencies.new_full((rows,), start), *sizes, start)
