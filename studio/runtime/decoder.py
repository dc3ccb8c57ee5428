"""A causal transformer of the Llama family, from embeddings to hidden states."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from studio.runtime.layer import Layer, Shape
from studio.runtime.runtime import Runtime, rms_norm
from studio.runtime.weights import Weights


@dataclass(frozen=True)
class Cache:
    """Keys and values for a batch. It changes in place, so a graph can hold it."""

    # [layers, 2, rows, slots, key heads, head size]. Position p is in slot p % slots.
    entries: Tensor
    # [rows]: the positions that each row has been through. Set one to 0 to reuse its row.
    lengths: Tensor

    @property
    def slots(self) -> int:
        return self.entries.shape[3]

    def rows(self, start: int, stop: int) -> Self:
        """A view of some rows."""
        return type(self)(self.entries[:, :, start:stop], self.lengths[start:stop])

    def copy_(self, other: Self) -> None:
        """Take over as many rows. Unless they have wrapped, the two may differ in slots."""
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
        norms: tuple[str, str] = ("input_layernorm", "post_attention_layernorm"),
    ) -> None:
        self._runtime, self.shape = runtime, shape
        self._layers = [Layer(weights.under(f"layers.{n}"), norms) for n in range(shape.layers)]
        self.norm = weights["norm.weight"]
        exponents = torch.arange(0, shape.head_dim, 2).double() / shape.head_dim
        # In 2**-32 turns a position. Integers keep the angles exact in a stream of many hours.
        turns = shape.rope_theta**-exponents / math.tau
        self._frequencies = (turns * 2**32).round().long().to(runtime.device)

    def new_cache(self, rows: int, slots: int) -> Cache:
        """A row must stay within `slots` positions, unless they cover the model's window.

        Then it is a ring and a row can go on for ever. `window + n - 1` slots take n positions in
        one pass; longer inputs are split.
        """
        shape, runtime = self.shape, self._runtime
        size = (shape.layers, 2, rows, slots, shape.kv_heads, shape.head_dim)
        return Cache(
            torch.zeros(size, device=runtime.device, dtype=runtime.dtype),
            torch.zeros(rows, device=runtime.device, dtype=torch.int64),
        )

    def __call__(
        self, x: Tensor, cache: Cache, *, mlp_scale: Tensor | None = None, normed: bool = True
    ) -> Tensor:
        """Append x [rows, positions, hidden] to each row of the cache; return its hidden states.

        `mlp_scale` [layers, hidden] multiplies the output of the norm before each MLP. Without
        `normed` the final norm is left to the caller, who can pass `self.norm` to `linear`.
        To pad a prompt, pad its end and then set the row's length back.
        """
        runtime, shape, count = self._runtime, self.shape, x.shape[1]
        # A graph must serve every length. Elsewhere, slots that no row has reached are skipped.
        reach = None if runtime.graphs else int(cache.lengths.max()) + count
        wraps = reach is None or reach > cache.slots
        ring = shape.window is not None and cache.slots >= shape.window and wraps
        if ring and shape.window and count > (most := cache.slots - shape.window + 1):
            parts = [self(p, cache, mlp_scale=mlp_scale, normed=normed) for p in x.split(most, 1)]
            return torch.cat(parts, dim=1)
        kernels = runtime.kernels
        fused = kernels if kernels and kernels.can_attend(count, shape) else None
        plain = None if fused else _Pass(runtime, shape, self._frequencies, cache, x, reach, ring)
        for index, layer in enumerate(self._layers):
            qkv = runtime.linear(x, *layer.qkv, norm=layer.attention_norm, eps=shape.eps)
            entries = cache.entries[index]
            if plain:
                mixed = plain.attend(qkv, layer, entries)
            elif fused:
                mixed = fused.attend(qkv, layer, entries, cache.lengths, self._frequencies, shape)
            x = runtime.linear(mixed, *layer.out, residual=x)
            gain = layer.mlp_norm if mlp_scale is None else layer.mlp_norm * mlp_scale[index]
            inner = runtime.linear(x, *layer.gate_up, norm=gain, eps=shape.eps, gated=True)
            x = runtime.linear(inner, *layer.down, residual=x)
        cache.lengths.add_(count)
        return rms_norm(x, self.norm, shape.eps) if normed else x


class _Pass:
    """Cached attention in torch operations, with what all layers of one pass share."""

    def __init__(
        self,
        runtime: Runtime,
        shape: Shape,
        frequencies: Tensor,
        cache: Cache,
        x: Tensor,
        reach: int | None,
        ring: bool,
    ) -> None:
        self._attention, self._shape, self._reach = runtime.attention, shape, reach
        rows, count = x.shape[:2]
        positions = cache.lengths[:, None] + torch.arange(count, device=x.device)
        angles = (positions[:, :, None, None] * frequencies % 2**32).float() * (math.tau / 2**32)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        self._cos, self._sin = torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)
        self._rows = torch.arange(rows, device=x.device)[:, None]
        self._slots = positions % cache.slots
        ends = cache.lengths + count
        self._lengths = ends.clamp(max=cache.slots)
        # A ring is read oldest first, unless its one query sees all of it.
        self._order = None
        if ring and cache.slots != shape.window:
            oldest = (ends - self._lengths)[:, None]
            self._order = (oldest + torch.arange(cache.slots, device=x.device)) % cache.slots

    def attend(self, qkv: Tensor, layer: Layer, entries: Tensor) -> Tensor:
        shape = self._shape
        heads = qkv.unflatten(-1, (-1, shape.head_dim))
        q, k, v = heads.split([shape.heads, shape.kv_heads, shape.kv_heads], dim=2)
        q, k = self._turn(q, layer.q_norm), self._turn(k, layer.k_norm)
        entries[:, self._rows, self._slots] = torch.stack([k, v])
        if self._order is None:
            keys, values = entries[:, :, : self._reach]
        else:
            keys, values = entries[:, self._rows, self._order]
        return self._attention(
            q, keys, values, causal=True, window=shape.window, lengths=self._lengths
        ).flatten(2)

    def _turn(self, x: Tensor, gain: Tensor | None) -> Tensor:
        if gain is not None:
            x = rms_norm(x, gain, self._shape.eps)
        return torch.addcmul(x * self._cos, x.roll(x.shape[-1] // 2, dims=-1), self._sin)
