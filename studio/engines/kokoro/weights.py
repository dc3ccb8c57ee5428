"""Kokoro's weights, read out of its published ONNX export."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from studio.errors import ModelUnavailable
from studio.runtime.onnx_file import Node, OnnxFile

Weights = dict[str, Tensor]

_ROLES = {
    "Conv": ("weight", "bias"),
    "ConvTranspose": ("weight", "bias"),
    "Gemm": ("weight", "bias"),
    "LayerNormalization": ("weight", "bias"),
    "LSTM": ("input", "state", "bias"),
    "MatMul": ("weight",),
}
_HALVES = ("/encoder/", "/decoder/decoder/")
_N_CONVOLUTIONS = 88


def read(path: Path) -> tuple[Weights, Weights]:
    """The prosody predictor's and the decoder's weights, by names such as `encode/conv1.weight`."""
    with path.open("rb") as file:
        graph = OnnxFile(file)
        convolutions = [node for node in graph.nodes if node.op_type == "Conv"]
        if sum(node.inputs[1] in graph for node in convolutions) != _N_CONVOLUTIONS:
            raise ModelUnavailable(
                f"{path.name} is not the Kokoro export that the studio knows. "
                "Use onnx/model.onnx of onnx-community/Kokoro-82M-v1.0-ONNX."
            )
        predictor, decoder = (dict(_half(graph, prefix)) for prefix in _HALVES)
    return predictor, decoder


def _half(graph: OnnxFile, prefix: str) -> Iterator[tuple[str, Tensor]]:
    """Name weights after their nodes: folding weight normalisation lost their own names."""
    seen = set()
    for node in graph.nodes:
        if not node.name.startswith(prefix):
            continue
        layer = node.name.removeprefix(prefix).rpartition("/")[0]
        for role, name in _parameters(node, [name for name in node.inputs if name in graph]):
            # ALBERT runs one layer twelve times.
            if name not in seen or not layer.startswith("bert/"):
                seen.add(name)
                value = torch.from_numpy(graph.weight(name))
                yield f"{layer}.{role}", value.T.contiguous() if node.op_type == "MatMul" else value


def _parameters(node: Node, names: list[str]) -> Iterator[tuple[str, str]]:
    yield from zip(_ROLES.get(node.op_type, ()), names, strict=False)
    if node.op_type in ("Add", "Gather", "Mul"):
        for name in names:
            if ".alpha" in name:
                yield name[name.index("alpha") :], name
            elif name.endswith((".weight", ".bias")):
                yield name.rpartition(".")[2], name
