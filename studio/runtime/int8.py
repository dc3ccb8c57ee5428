"""A transformer decoder for CPUs, with int8 weights. Its layers run as ONNX Runtime graphs.

One stream is bound by memory bandwidth, so a quarter of the bytes is nearly four times the speed.
An integer product needs its activations quantised too, and trained models have outlier channels so
large that the rest would be quantised to zero. So activations and weights are both rotated by a
Hartley matrix first, which spreads the outliers over all channels and leaves the product unchanged.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from studio.errors import ModelUnavailable
from studio.runtime.decoder import NORMS, Cache
from studio.runtime.layer import Layer, Shape
from studio.runtime.onnx_graph import Graph, Quantised, hartley
from studio.runtime.onnx_session import Session, open_session
from studio.runtime.plain import rms_norm
from studio.runtime.weights import Weights

# Channels are mixed within blocks of this many and then across them, which is far less work.
_BLOCK = 32
# Activations are quantised from -64 to 64. Without VNNI, x86 sums pairs of products in 16 bits,
# which a wider range would overflow.
_LEVELS = 64
# A graph is copied several times while it loads, so the layers are divided among several.
_LAYERS_PER_GRAPH = 7


class _Layers(Graph):
    """Activations are [rows, positions, width]."""

    def norm(self, x: str, gain: Tensor, eps: float) -> str:
        return self.op("SimplifiedLayerNormalization", x, gain, axis=-1, epsilon=eps)

    def linear(self, x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        """Each position is quantised with its own scale, so no row depends on another."""
        width = weight.shape[1]
        block = math.gcd(width, _BLOCK)
        within, across = (torch.from_numpy(hartley(size)) for size in (block, width // block))
        weight = (across @ (weight.reshape(len(weight), -1, block) @ within)).flatten(1)

        x = self.op("MatMul", self.op("Reshape", x, (0, 0, -1, block)), within.numpy())
        x = self.op("Reshape", self.op("MatMul", across.numpy(), x), (0, 0, width))
        peak = self.op("ReduceMax", self.op("Abs", x), (-1,))
        step, zero_point = np.float32(1 / _LEVELS), np.uint8(_LEVELS)
        x = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero_point)
        # The step is folded into the weights, so that the peak alone scales the result.
        return self.int8_linear(Quantised(x, peak, zero_point), weight.numpy() * step, bias)

    def layer(self, x: str, layer: Layer, shape: Shape, index: int) -> str:
        qkv = self.linear(self.norm(x, layer.attention_norm, shape.eps), *layer.qkv)
        heads = shape.heads, shape.kv_heads, shape.kv_heads
        q, k, v = self.split(qkv, *(count * shape.head_dim for count in heads))
        if layer.gains is not None:
            q, k = (
                self._norm_heads(part, gain, shape)
                for part, gain in ((q, layer.gains[0]), (k, layer.gains[-1]))
            )
        past = [self.input(f"past{2 * index + n}", 4) for n in range(2)]
        present = [self.output(f"present{2 * index + n}") for n in range(2)]
        attended = self.op_into(
            [f"attended{index}", *present],
            "GroupQueryAttention",
            *(q, k, v, *past, "last", "total_length", "cos", "sin"),
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            do_rotary=1,
        )
        x = self.op("Add", x, self.linear(attended, *layer.out))
        both = self.linear(self.norm(x, layer.mlp_norm, shape.eps), *layer.gate_up)
        gate, up = self.split(both, *[layer.down[0].shape[1]] * 2)
        inner = self.op("Mul", self.silu(gate), up)
        return self.op("Add", x, self.linear(inner, *layer.down))

    def open(self, result: str, threads: int) -> Session:
        self.output("y", result)
        return open_session(self.serialise(), threads, spin=True, arena=False)

    def _norm_heads(self, x: str, gain: Tensor, shape: Shape) -> str:
        heads = self.op("Reshape", x, (0, 0, -1, shape.head_dim))
        return self.op("Reshape", self.norm(heads, gain, shape.eps), (0, 0, -1))


class EightBitLinear:
    """One layer for [rows, width], after an RMS norm if its gain is given."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        norm: Tensor | None = None,
        eps: float = 0.0,
    ) -> None:
        graph = _Layers()
        x = graph.input("x", 3)
        x = x if norm is None else graph.norm(x, norm, eps)
        self._session = graph.open(graph.linear(x, weight, bias), threads=1)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"x": x.numpy()[None]})[0][0])


class EightBitDecoder:
    """Like `Decoder`, in float32 on a CPU."""

    def __init__(self, shape: Shape, weights: Weights, threads: int) -> None:
        if shape.window:
            raise ModelUnavailable(
                "A model with a sliding window cannot run in 8 bits. Set STUDIO_DTYPE=float32."
            )
        self.shape, self.norm = shape, weights["norm.weight"]
        firsts = range(0, shape.layers, _LAYERS_PER_GRAPH)
        parts = [range(shape.layers)[first : first + _LAYERS_PER_GRAPH] for first in firsts]
        self._stages = [(part, self._open(part, weights, threads)) for part in parts]

    def new_cache(self, rows: int, slots: int) -> Cache:
        """In memory each head's slots lie together, as the attention kernel wants them."""
        shape = self.shape
        entries = torch.zeros(shape.layers, 2, rows, shape.kv_heads, slots, shape.head_dim)
        return Cache(entries.transpose(3, 4), torch.zeros(rows, dtype=torch.int64))

    def __call__(
        self, x: Tensor, cache: Cache, *, normed: bool = True, start: int | None = None
    ) -> Tensor:
        """Several positions at once need a single row, or rows that are all empty."""
        ends, entries = cache.lengths.numpy() + x.shape[1], cache.entries
        size = entries[0, 0].transpose(1, 2).shape
        assert ends.max() <= cache.slots and entries[0, 0].transpose(1, 2).is_contiguous()
        first, stride = entries.data_ptr(), entries.stride(1) * entries.element_size()
        shared = {
            "last": (ends - 1).astype(np.int32),
            "total_length": np.array(ends.max(), np.int32),
        }
        shared |= _rotations(self.shape, cache.slots)
        hidden = x.contiguous().numpy()
        for layers, session in self._stages:
            binding = session.io_binding()
            binding.bind_output("y")
            for name, value in (shared | {"x": hidden}).items():
                binding.bind_cpu_input(name, value)
            # The past and the present are the same memory, so the cache changes in place.
            for n in range(2 * layers.start, 2 * layers.stop):
                buffer = ("cpu", 0, np.float32, size, first + n * stride)
                binding.bind_input(f"past{n}", *buffer)
                binding.bind_output(f"present{n}", *buffer)
            session.run_with_iobinding(binding)
            hidden = binding.get_outputs()[0].numpy().copy()
        cache.lengths.add_(x.shape[1])
        x = torch.from_numpy(hidden)
        return rms_norm(x, self.norm, self.shape.eps) if normed else x

    def _open(self, layers: Sequence[int], weights: Weights, threads: int) -> Session:
        graph = _Layers()
        x = graph.input("x", 3)
        graph.input("last", 1, np.int32)
        graph.input("total_length", 0, np.int32)
        graph.input("cos", 2)
        graph.input("sin", 2)
        for n in layers:
            x = graph.layer(
                x, Layer(weights.under(f"layers.{n}"), self.shape, NORMS), self.shape, n
            )
        return graph.open(x, threads)


@lru_cache(8)
def _rotations(shape: Shape, slots: int) -> dict[str, Any]:
    exponents = np.arange(0, shape.head_dim, 2) / shape.head_dim
    angles = np.arange(slots)[:, None] * shape.rope_theta**-exponents
    return {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
