"""Writing a Parakeet checkpoint as four ONNX graphs with int8 weights.

Activations are quantised to 8 bits with a scale for each frame, and weights to 7 bits with a scale
for each output. With 8 bits for both, x86 without VNNI would overflow, and this model's activations
have the larger outliers, so they get the extra bit.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studio.engines.parakeet.checkpoint import (
    MAX_FRAMES,
    SEPARABLE_LAYERS,
    Checkpoint,
    depthwise_with_norm,
)
from studio.runtime.onnx_graph import Graph, Quantised, Value, hartley
from studio.runtime.onnx_weights import Arrays

Floats = NDArray[np.float32]

_WEIGHT_LEVELS = 63
# SiLU is never below -0.2785, so most of the 256 levels can go to positive values.
_SILU_MINIMUM, _SILU_ZERO_POINT = -0.2785, 32
# The channels that are rotated together.
_BLOCK = 32


class _Layers(Graph):
    """Activations are [frames, width], for one window."""

    def __init__(self, path: Path, weights: Arrays, checkpoint: Checkpoint) -> None:
        super().__init__(path)
        self.weights, self.checkpoint = weights, checkpoint

    def affine(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.affine(name))

    def float_linear(self, x: str, name: str) -> str:
        return self.op("Gemm", x, *self.affine(name), transB=1)

    def linear(self, x: str | Quantised, weight: Floats, bias: Value = None) -> str:
        x = self.quantise(x) if isinstance(x, str) else x
        return self.int8_linear(x, weight, bias, _WEIGHT_LEVELS)

    def silu_linear(self, x: str, weight: Floats) -> str:
        x = self.silu(x)
        peaks = self.op("ReduceMax", x, (1,), keepdims=0)
        scales = self.op("Div", peaks, np.float32(255 - _SILU_ZERO_POINT))
        scales = self.op("Max", scales, np.float32(-_SILU_MINIMUM / _SILU_ZERO_POINT))
        return self.linear(self.quantise(x, scales, _SILU_ZERO_POINT), weight)

    def feed_forward(self, x: str, layer: str, name: str) -> str:
        """Its input has outlier channels, whose weights are small.

        So each channel's scale moves from the weights into the layer norm, and then channels are
        rotated in blocks. Together these cut the first layer's quantisation error to a third.
        """
        up, down = (self.weights[f"{layer}.{name}.linear{n}.weight"] for n in (1, 2))
        width, scales = up.shape[1], np.maximum(np.linalg.norm(up, axis=0), np.float32(1e-6))
        gain, bias = (part * scales for part in self.affine(f"{layer}.norm_{name}"))
        rotation = hartley(block := math.gcd(width, _BLOCK))
        up = ((up / scales).reshape(-1, block) @ rotation).reshape(-1, width).astype(np.float32)
        y = self.op("Reshape", self.op("LayerNormalization", x, gain, bias), (-1, block))
        y = self.op("Reshape", self.op("MatMul", y, rotation), (-1, width))
        # A Conformer adds half of each feed-forward module's output.
        return self.op("Add", x, self.silu_linear(self.linear(y, up), down * np.float32(0.5)))

    def attention(self, x: str, layer: str, positions: Floats, shift: "_Shift") -> str:
        """Self-attention with Transformer-XL's relative positions, which are projected here."""
        name, heads, size = f"{layer}.self_attn", self.checkpoint.heads, self.checkpoint.head_size
        normed = self.quantise(self.norm(x, f"{layer}.norm_self_att"))
        q, k, v = (self.linear(normed, self.weights[f"{name}.{p}_proj.weight"]) for p in "qkv")
        projected = positions @ self.weights[f"{name}.relative_k_proj.weight"].T
        projected = projected.reshape(-1, heads, size).transpose(1, 2, 0) * np.float32(size**-0.5)
        queries = self.op("Reshape", q, (-1, heads, size))
        queries = self.op("Add", queries, self.weights[f"{name}.bias_v"])
        queries = self.op("Transpose", queries, perm=(1, 0, 2))
        by_key = shift.by_key(self.op("MatMul", queries, shift.distances(projected)))
        bias = np.pad(self.weights[f"{name}.bias_u"].ravel(), (0, 2 * heads * size))
        qkv = [self.op("Unsqueeze", part, (0,)) for part in (q, k, v)]
        attended = self.op("MultiHeadAttention", *qkv, bias, "", by_key, num_heads=heads)
        attended = self.op("Squeeze", attended, (0,))
        return self.op("Add", x, self.linear(attended, self.weights[f"{name}.o_proj.weight"]))

    def convolution(self, x: str, layer: str) -> str:
        up, down = (self.weights[f"{layer}.conv.pointwise_conv{n}.weight"][..., 0] for n in (1, 2))
        normed, width = self.quantise(self.norm(x, f"{layer}.norm_conv")), len(down)
        value, gate = (self.linear(normed, half) for half in np.split(up, 2))
        y = self.op("Mul", value, self.op("Sigmoid", gate))
        # As an image of height 1, since only 2D depthwise convolutions have a fast kernel.
        y = self.op("Transpose", self.op("Reshape", y, (1, 1, -1, width)), perm=(0, 3, 1, 2))
        weight, bias = depthwise_with_norm(self.weights.__getitem__, layer)
        pads = (0, weight.shape[-1] // 2) * 2
        y = self.op("Conv", y, weight[:, :, None], bias, pads=pads, group=width)
        y = self.op("Reshape", self.op("Transpose", y, perm=(0, 2, 3, 1)), (-1, width))
        return self.op("Add", x, self.silu_linear(y, down))


class _Shift:
    """Index arithmetic for relative positions in a window of n frames, shared by all layers."""

    def __init__(self, g: Graph, x: str, heads: int) -> None:
        self._g, self._heads = g, heads
        self._n = n = g.op("Shape", x, end=1)
        self._range = g.op("Sub", (MAX_FRAMES,), n), g.op("Add", (MAX_FRAMES,), n)
        row = g.op("Sub", g.op("Add", n, n), (1,))
        first = g.op("Sub", n, (1,))
        self._flat_range = first, g.op("Add", first, g.op("Mul", n, row))
        self._shape = g.op("Concat", (1, heads), n, row, axis=0)

    def distances(self, table: Floats) -> str:
        """The table's columns for the 2n distances from n - 1 down to -n."""
        return self._g.op("Slice", table, *self._range, (2,))

    def by_key(self, by_distance: str) -> str:
        """From [heads, n, 2n] to [1, heads, n, n].

        Query i finds key j in column n - 1 - i + j, so rows one column shorter line the keys up.
        """
        g = self._g
        flat = g.op(
            "Slice", g.op("Reshape", by_distance, (self._heads, -1)), *self._flat_range, (1,)
        )
        return g.op("Slice", g.op("Reshape", flat, self._shape), (0,), self._n, (3,))


def _subsampling(g: _Layers) -> None:
    """From features [frames, mels] to an eighth as many frames, in float32."""

    def conv(x: str, n: int, **attributes: Any) -> str:
        return g.op("Conv", x, *g.affine(f"encoder.subsampling.layers.{n}"), **attributes)

    halving = {"strides": (2, 2), "pads": (1, 1, 1, 1)}
    channels = len(g.weights["encoder.subsampling.layers.0.bias"])
    x = g.op("Relu", conv(g.op("Unsqueeze", g.input("features", 2), (0, 1)), 0, **halving))
    for depthwise, pointwise in SEPARABLE_LAYERS:
        x = g.op("Relu", conv(conv(x, depthwise, group=channels, **halving), pointwise))
    g.output("subsampled", g.op("Flatten", g.op("Transpose", x, perm=(0, 2, 1, 3)), axis=2))


def _encoder(g: _Layers) -> None:
    """From one window's subsampled frames to the joint network's inputs."""
    x = g.float_linear(g.input("subsampled", 2), "encoder.subsampling.linear")
    positions, shift = g.checkpoint.relative_positions(), _Shift(g, x, g.checkpoint.heads)
    for layer in (f"encoder.layers.{n}" for n in range(g.checkpoint.layers)):
        x = g.feed_forward(x, layer, "feed_forward1")
        x = g.convolution(g.attention(x, layer, positions, shift), layer)
        x = g.norm(g.feed_forward(x, layer, "feed_forward2"), f"{layer}.norm_out")
    g.output("encoded", g.float_linear(x, "encoder_projector"))


def _predictor(g: _Layers) -> None:
    """One step of the LSTM. `state` has each layer's hidden and cell state as rows."""
    x = g.op("Gather", g.weights["decoder.embedding.weight"], g.input("token", 1, np.int64))
    state, parts = g.input("state", 2), []
    for n in range(g.checkpoint.predictor_layers):
        hidden, cell = (g.op("Gather", state, (row,)) for row in (2 * n, 2 * n + 1))
        products = [
            g.linear(
                y, *(g.weights[f"decoder.lstm.{part}_{of}_l{n}"] for part in ("weight", "bias"))
            )
            for y, of in ((x, "ih"), (hidden, "hh"))
        ]
        gates = g.split(g.op("Add", *products), *[g.checkpoint.predictor_width] * 4)
        input_gate, forget_gate, output_gate = (g.op("Sigmoid", gates[at]) for at in (0, 1, 3))
        added = g.op("Mul", input_gate, g.op("Tanh", gates[2]))
        cell = g.op("Add", g.op("Mul", forget_gate, cell), added)
        x = g.op("Mul", output_gate, g.op("Tanh", cell))
        parts += [x, cell]
    g.output("prediction", g.float_linear(x, "decoder.decoder_projector"))
    g.output("next_state", g.op("Concat", *parts, axis=0))


def _joint(g: _Layers) -> None:
    """The logits of the tokens, followed by those of the durations."""
    x = g.op("Relu", g.op("Add", g.input("encoded", 2), g.input("prediction", 2)))
    weight, bias = g.affine("joint.head")
    # Softmax ignores what its logits have in common, so that need not use up the weights' range.
    parts = np.split(weight, [g.checkpoint.blank + 1])
    weight = np.concatenate([part - part.mean(axis=0) for part in parts])
    # After ReLU, all 256 levels can go to positive values.
    scales = g.op("Mul", g.scales(x), np.float32(127 / 255))
    g.output("logits", g.linear(g.quantise(x, scales, zero_point=0), weight, bias))


def write(source: Path, folder: Path) -> None:
    weights, checkpoint = Arrays(source), Checkpoint(source)
    builders = {
        "subsampling": _subsampling,
        "encoder": _encoder,
        "predictor": _predictor,
        "joint": _joint,
    }
    for name, build in builders.items():
        build(graph := _Layers(folder / f"{name}.onnx", weights, checkpoint))
        graph.save()
