"""A decoder for CPUs, whose weights have 8 bits. Its layers run as ONNX Runtime graphs.

One stream is bound by the speed of memory, so a quarter of the bytes is nearly four times the
speed. The integer product needs its input rounded too, and trained models have a few channels so
large that the rest would round to nothing. So inputs and weights are both turned by a Hartley
matrix first, which spreads those channels out and leaves the product as it was.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from studio.errors import ModelUnavailable
from studio.runtime.decoder import NORMS, Cache
from studio.runtime.layer import Layer, Shape
from studio.runtime.plain import rms_norm
from studio.runtime.weights import Weights

# Channels are mixed within blocks of this many and then across them, which is far less work.
_BLOCK = 32
# Inputs run from -64 to 64. Without VNNI, x86 sums pairs of products in 16 bits, and more would
# overflow them.
_LEVELS = 64
# A graph is copied several times while it loads, so the layers are parted among several.
_LAYERS_A_GRAPH = 7
_CONTRIBUTED = ("GroupQueryAttention", "MatMulIntegerToFloat", "QuickGelu")


@cache
def _hartley(size: int) -> Tensor:
    """An orthogonal, symmetric matrix with no large entry, of any size."""
    spectrum = torch.fft.fft(torch.eye(size), norm="ortho")
    matrix: Tensor = spectrum.real - spectrum.imag
    return matrix


class _Graph:
    """Values are known by their names, and activations are [rows, positions, width]."""

    def __init__(self) -> None:
        sets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        empty = helper.make_graph([], "decoder", [], [])
        self._model = helper.make_model(empty, opset_imports=sets, ir_version=10)
        self._graph = self._model.graph

    def input(self, name: str, rank: int, kind: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, name: str) -> str:
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.op_into([f"{kind}{len(self._graph.node)}"], kind, *inputs, **attributes)

    def op_into(self, results: list[str], kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names or constants. Returns the first result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        domain = "com.microsoft" if kind in _CONTRIBUTED else ""
        self._graph.node.append(helper.make_node(kind, names, results, domain=domain, **attributes))
        return results[0]

    def split(self, x: str, *widths: int) -> list[str]:
        parts = [f"{x}.{n}" for n in range(len(widths))]
        self.op_into(parts, "Split", x, widths, axis=-1)
        return parts

    def norm(self, x: str, gain: Tensor, eps: float) -> str:
        return self.op("SimplifiedLayerNormalization", x, gain, axis=-1, epsilon=eps)

    def linear(self, x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        """Each position is rounded by its own peak, so no row depends on another."""
        width = weight.shape[1]
        block = math.gcd(width, _BLOCK)
        within, across = _hartley(block), _hartley(width // block)
        weight = (across @ (weight.reshape(len(weight), -1, block) @ within)).flatten(1)
        steps = weight.abs().amax(1).clamp(min=1e-20) / 127
        whole = weight.div_(steps[:, None]).round_().to(torch.int8).T.contiguous()

        x = self.op("MatMul", self.op("Reshape", x, (0, 0, -1, block)), within)
        x = self.op("Reshape", self.op("MatMul", across, x), (0, 0, width))
        peak = self.op("ReduceMax", self.op("Abs", x), (-1,))
        step, zero = np.float32(1 / _LEVELS), np.uint8(_LEVELS)
        x = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero)
        x = self.op("Mul", self.op("MatMulIntegerToFloat", x, whole, step, steps, zero), peak)
        return x if bias is None else self.op("Add", x, bias)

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
        mixed = self.op_into(
            [f"mixed{index}", *present],
            "GroupQueryAttention",
            *(q, k, v, *past, "last", "reach", "cos", "sin"),
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            do_rotary=1,
        )
        x = self.op("Add", x, self.linear(mixed, *layer.out))
        both = self.linear(self.norm(x, layer.mlp_norm, shape.eps), *layer.gate_up)
        gate, up = self.split(both, *[layer.down[0].shape[1]] * 2)
        inner = self.op("Mul", self.op("QuickGelu", gate, alpha=1.0), up)
        return self.op("Add", x, self.linear(inner, *layer.down))

    def open(self, result: str, threads: int) -> onnxruntime.InferenceSession:
        self.op_into([self.output("y")], "Identity", result)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Threads spin between the many short steps of a run, and then leave the cores to others.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        model, providers = self._model.SerializeToString(), ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model, options, providers=providers)
        # The wrapper keeps the serialised model only to retry on another provider.
        session.disable_fallback()
        session._model_bytes = None
        return session

    def _norm_heads(self, x: str, gain: Tensor, shape: Shape) -> str:
        heads = self.op("Reshape", x, (0, 0, -1, shape.head_dim))
        return self.op("Reshape", self.norm(heads, gain, shape.eps), (0, 0, -1))

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        array = np.array(value, np.int64) if isinstance(value, tuple) else np.asarray(value)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


class EightBitLinear:
    """One layer for [rows, width], after an RMS norm if its gain is given."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        norm: Tensor | None = None,
        eps: float = 0.0,
    ) -> None:
        graph = _Graph()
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
        firsts = range(0, shape.layers, _LAYERS_A_GRAPH)
        parts = [range(shape.layers)[first : first + _LAYERS_A_GRAPH] for first in firsts]
        self._stages = [(part, self._open(part, weights, threads)) for part in parts]

    def new_cache(self, rows: int, slots: int) -> Cache:
        """In memory each head's slots lie together, as the attention kernel wants them."""
        shape = self.shape
        entries = torch.zeros(shape.layers, 2, rows, shape.kv_heads, slots, shape.head_dim)
        return Cache(entries.transpose(3, 4), torch.zeros(rows, dtype=torch.int64))

    def __call__(
        self, x: Tensor, cache: Cache, *, normed: bool = True, start: int | None = None
    ) -> Tensor:
        """Several positions at once need a lone row, or rows that are all empty."""
        ends, entries = cache.lengths.numpy() + x.shape[1], cache.entries
        size = entries[0, 0].transpose(1, 2).shape
        assert ends.max() <= cache.slots and entries[0, 0].transpose(1, 2).is_contiguous()
        first, stride = entries.data_ptr(), entries.stride(1) * entries.element_size()
        shared = {"last": (ends - 1).astype(np.int32), "reach": np.array(ends.max(), np.int32)}
        shared |= _rotations(self.shape, cache.slots)
        hidden = x.contiguous().numpy()
        for layers, session in self._stages:
            binding = session.io_binding()
            binding.bind_output("y")
            for name, value in (shared | {"x": hidden}).items():
                binding.bind_cpu_input(name, value)
            # The past and the present are the same memory, so the cache changes in place.
            for n in range(2 * layers.start, 2 * layers.stop):
                place = ("cpu", 0, np.float32, size, first + n * stride)
                binding.bind_input(f"past{n}", *place)
                binding.bind_output(f"present{n}", *place)
            session.run_with_iobinding(binding)
            hidden = binding.get_outputs()[0].numpy().copy()
        cache.lengths.add_(x.shape[1])
        x = torch.from_numpy(hidden)
        return rms_norm(x, self.norm, self.shape.eps) if normed else x

    def _open(
        self, layers: Sequence[int], weights: Weights, threads: int
    ) -> onnxruntime.InferenceSession:
        graph = _Graph()
        x = graph.input("x", 3)
        graph.input("last", 1, TensorProto.INT32)
        graph.input("reach", 0, TensorProto.INT32)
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
