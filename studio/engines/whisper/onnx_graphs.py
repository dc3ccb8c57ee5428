"""Writing a Whisper checkpoint as three ONNX graphs with int8 weights."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studio.runtime.onnx_graph import Graph, Quantised, quantise_rows
from studio.runtime.onnx_weights import Arrays

_EMBEDDING, _OUTPUT = "decoder.embed_tokens", "proj_out"


class _Layers(Graph):
    """Activations are [positions, width], with the rows of a batch one after another."""

    def __init__(self, path: Path, weights: Arrays, heads: int, width: int) -> None:
        super().__init__(path)
        self._weights, self.heads, self.width = weights, heads, width
        # A checkpoint of the bare model, without its output layer, lacks the prefix.
        self._names = {name.removeprefix("model."): name for name in weights}
        # Tied weights are stored once, under either name.
        for one, other in ((_EMBEDDING, _OUTPUT), (_OUTPUT, _EMBEDDING)):
            if f"{other}.weight" in self._names:
                self._names.setdefault(f"{one}.weight", self._names[f"{other}.weight"])
        self._quantised: dict[str, Quantised] = {}

    def weight(self, name: str) -> NDArray[np.float32]:
        weight = self._weights[self._names.get(name, name)]
        if ".q_proj." in name:
            # Attention's scale is folded into the queries.
            return weight * np.float32((self.width // self.heads) ** -0.5)
        return weight

    def linear(self, x: str, name: str) -> str:
        if x not in self._quantised:
            self._quantised[x] = self.quantise(x)
        bias = self.weight(f"{name}.bias") if f"{name}.bias" in self._names else None
        return self.int8_linear(self._quantised[x], self.weight(f"{name}.weight"), bias)

    def affine(self, kind: str, x: str, name: str, **attributes: Any) -> str:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op(kind, x, weight, bias, **attributes)

    def norm(self, x: str, name: str) -> str:
        return self.affine("LayerNormalization", x, name)

    def mlp(self, x: str, layer: str) -> str:
        up = self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.op("Add", x, self.linear(self.op("Gelu", up), f"{layer}.fc2"))

    def flat(self, x: str) -> str:
        return self.op("Reshape", x, (-1, self.width))

    def shaped(self, x: str, like: str, *last: int) -> str:
        """Reshape to the rows and positions of `like`, followed by the `last` dimensions."""
        shape = self.op("Concat", self.op("Shape", like, end=2), last, axis=0)
        return self.op("Reshape", x, shape)

    def by_head(self, x: str, like: str) -> str:
        """As [rows, heads, positions, head size]."""
        return self.op("Transpose", self.shaped(x, like, self.heads, -1), perm=(0, 2, 1, 3))

    def add_attention(self, x: str, attended: str, name: str) -> str:
        return self.op("Add", x, self.linear(self.flat(attended), f"{name}.out_proj"))


def _encoder(g: _Layers, n_layers: int) -> None:
    """From one window's features to its states."""
    x = g.input("features", 3)
    for stride in (1, 2):
        x = g.affine("Conv", x, f"encoder.conv{stride}", pads=(1, 1), strides=(stride,))
        x = g.op("Gelu", x)
    x = g.flat(g.op("Transpose", x, perm=(0, 2, 1)))
    positions = g.weight("encoder.embed_positions.weight")
    x = g.op("Add", x, g.op("Slice", positions, (0,), g.op("Shape", x, end=1)))
    for layer in (f"encoder.layers.{n}" for n in range(n_layers)):
        normed = g.norm(x, f"{layer}.self_attn_layer_norm")
        parts = (g.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        qkv = [g.op("Unsqueeze", part, (0,)) for part in parts]
        attended = g.op("MultiHeadAttention", *qkv, num_heads=g.heads, scale=1.0)
        x = g.mlp(g.add_attention(x, attended, f"{layer}.self_attn"), layer)
    g.output("states", g.norm(x, "encoder.layer_norm"))


def _cross(g: _Layers, n_layers: int) -> None:
    """From a batch's states to the keys and values of cross-attention.

    The decoder reads them all for every token, so they are quantised too, with a scale for each
    channel of each window.
    """
    x = g.flat(states := g.input("states", 3))
    for n, part in product(range(n_layers), ("keys", "values")):
        y = g.linear(x, f"decoder.layers.{n}.encoder_attn.{part[0]}_proj")
        y = g.shaped(y, states, g.width)
        scales = g.op("Unsqueeze", g.scales(y), (1,))
        integers = g.op("QuantizeLinear", g.op("Div", y, scales), np.float32(1), np.int8(0))
        g.output(f"audio_{part}{n}", g.by_head(integers, states), np.int8)
        g.output(f"scale_{part}{n}", scales)


def _cross_attention(g: _Layers, queries: str, n: int, keep_scores: bool) -> str:
    """By GroupQueryAttention, the only operator that reads int8 keys and values."""
    keys, values = (g.input(f"audio_{part}{n}", 4, np.int8) for part in ("keys", "values"))
    queries = g.op("Mul", queries, g.input(f"scale_keys{n}", 3))
    empty = g.op("Slice", queries, (0,), (0,), (1,))
    length = g.cast(g.op("Shape", keys, start=2, end=3), np.int32)
    last = g.op("Expand", g.op("Sub", length, np.int32(1)), g.op("Shape", keys, end=1))
    unused, one = [""] * 5, np.ones(1, np.float32)
    # It returns the keys and values, which costs a copy unless they are bound to the same memory.
    returned = [g.output(f"same_{name}", dtype=np.int8) for name in (keys, values)]
    attended = g.op_into(
        [f"attended{n}", *returned, *([f"scores{n}"] if keep_scores else [])],
        "GroupQueryAttention",
        *(queries, empty, empty, keys, values, last, length, *unused, one, one),
        num_heads=g.heads,
        kv_num_heads=g.heads,
        scale=1.0,
        causal=0,
        k_quant_type="PER_TENSOR",
        v_quant_type="PER_TENSOR",
        kv_cache_bit_width=8,
        qk_output=int(keep_scores),
    )
    return g.op("Mul", attended, g.input(f"scale_values{n}", 3))


def _decoder(g: _Layers, n_layers: int, alignment_heads: Sequence[Sequence[int]]) -> None:
    """Reads any number of new tokens at once.

    It gives the logits after the tokens at the indices `wanted`, the cross-attention scores of the
    alignment heads, and the self-attention keys and values of all tokens so far.
    """
    tokens = g.input("tokens", 2, np.int64)
    positions, wanted = (g.input(name, 1, np.int64) for name in ("positions", "wanted"))
    mask = g.input("mask", 2)
    embeddings, scales = quantise_rows(g.weight(f"{_EMBEDDING}.weight"))
    x = g.cast(g.op("Gather", embeddings, tokens), np.float32)
    x = g.op("Mul", x, g.op("Gather", scales[:, None], tokens))
    x = g.op("Add", x, g.op("Gather", g.weight("decoder.embed_positions.weight"), positions))
    x, alignment = g.flat(x), []
    for n in range(n_layers):
        layer = f"decoder.layers.{n}"
        normed = g.norm(x, f"{layer}.self_attn_layer_norm")
        parts = (g.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv")
        q, k, v = (g.by_head(part, tokens) for part in parts)
        g.output(f"all_keys{n}", k := g.op("Concat", g.input(f"keys{n}", 4), k, axis=2))
        g.output(f"all_values{n}", v := g.op("Concat", g.input(f"values{n}", 4), v, axis=2))
        scores = g.op("Add", g.op("MatMul", q, g.op("Transpose", k, perm=(0, 1, 3, 2))), mask)
        attended = g.op("Transpose", g.op("MatMul", g.op("Softmax", scores), v), perm=(0, 2, 1, 3))
        x = g.add_attention(x, attended, f"{layer}.self_attn")
        q = g.linear(g.norm(x, f"{layer}.encoder_attn_layer_norm"), f"{layer}.encoder_attn.q_proj")
        heads = tuple(head for at, head in alignment_heads if at == n)
        attended = _cross_attention(g, g.shaped(q, tokens, g.width), n, bool(heads))
        if heads:
            alignment.append(g.op("Gather", f"scores{n}", heads, axis=1))
        x = g.mlp(g.add_attention(x, attended, f"{layer}.encoder_attn"), layer)
    x = g.op("Gather", g.shaped(x, tokens, g.width), wanted, axis=1)
    logits = g.linear(g.norm(g.flat(x), "decoder.layer_norm"), _OUTPUT)
    g.output("logits", g.shaped(logits, x, -1))
    g.output("cross_attention", g.op("Concat", *alignment, axis=1))


def write(checkpoint: Path, folder: Path, alignment_heads: Sequence[Sequence[int]]) -> None:
    config = json.loads((checkpoint / "config.json").read_text(encoding="utf-8"))
    weights, heads, width = Arrays(checkpoint), config["decoder_attention_heads"], config["d_model"]
    graphs = [
        _Layers(folder / f"{name}.onnx", weights, heads, width)
        for name in ("encoder", "cross", "decoder")
    ]
    _encoder(graphs[0], config["encoder_layers"])
    _cross(graphs[1], config["decoder_layers"])
    _decoder(graphs[2], config["decoder_layers"], alignment_heads)
    for graph in graphs:
        graph.save()
