"""CAM++ (Wang and others, 2023) as an ONNX graph, built once from a checkpoint's weights.

The graph ends before statistics pooling, and its inputs say over which frames each context-aware
mask averages. So one pass gives embeddings for any number of spans, such as one for each word.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from studio.audio.clip import Samples
from studio.errors import ModelUnavailable
from studio.runtime.onnx_graph import Graph

# Layers and dilation of each dense block.
_BLOCKS = ((12, 1), (24, 2), (16, 2))
_EPSILON = 1e-5


def build(checkpoint: Path) -> bytes:
    """From `bank` [80, 2T], `gather` [T, S] and `scatter` [S, T] to `frames` [512, T].

    The last layer follows the pooling, so the graph only outputs its `weight` and `bias`.
    """
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        return _Network({key: value.numpy() for key, value in state.items()}).build()
    except Exception as error:
        raise ModelUnavailable(
            f"{checkpoint} is damaged, or holds something other than the weights of CAM++. "
            "Download it again."
        ) from error


class _Network(Graph):
    def __init__(self, weights: Mapping[str, Samples]) -> None:
        super().__init__()
        self._weights = weights

    def build(self) -> bytes:
        for name in ("bank", "gather", "scatter"):
            self.input(name, 2)
        x = self._conv(self._head(), "xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", [2])
        x = self.op("Relu", x)
        for block, (n_layers, dilation) in enumerate(_BLOCKS, 1):
            for layer in range(1, n_layers + 1):
                new = self._layer(x, f"xvector.block{block}.tdnnd{layer}", dilation)
                x = self.op("Concat", x, new, axis=1)
            name = f"xvector.transit{block}"
            x = self._conv(self._activated(x, f"{name}.nonlinear.batchnorm"), f"{name}.linear")
        x = self._activated(x, "xvector.out_nonlinear.batchnorm")
        weight, bias = self._folded("xvector.dense.linear", "xvector.dense.nonlinear.batchnorm")
        self.output("frames", self.op("Squeeze", x, (0,)))
        self.output("weight", weight[..., 0])
        self.output("bias", bias)
        return self.serialise()

    def _head(self) -> str:
        """A small ResNet over frequency and time, which leaves an eighth of the frequencies."""
        x = self.op("Reshape", "bank", (1, 1, 80, -1))
        x = self.op("Relu", self._conv(x, "head.conv1", "head.bn1"))
        for name in (f"head.layer{layer}.{block}" for layer in (1, 2) for block in (0, 1)):
            strides = [2 if name.endswith("0") else 1, 1]
            y = self.op("Relu", self._conv(x, f"{name}.conv1", f"{name}.bn1", strides))
            y = self._conv(y, f"{name}.conv2", f"{name}.bn2")
            if name.endswith("0"):
                x = self._conv(x, f"{name}.shortcut.0", f"{name}.shortcut.1", strides)
            x = self.op("Relu", self.op("Add", y, x))
        x = self.op("Relu", self._conv(x, "head.conv2", "head.bn2", [2, 1]))
        return self.op("Reshape", x, (1, 320, -1))

    def _layer(self, x: str, name: str, dilation: int) -> str:
        x = self._activated(x, f"{name}.nonlinear1.batchnorm")
        x = self.op("Relu", self._conv(x, f"{name}.linear1", f"{name}.nonlinear2.batchnorm"))
        gate = self._conv(self.op("MatMul", x, "gather"), f"{name}.cam_layer.linear1")
        gate = self.op("Sigmoid", self._conv(self.op("Relu", gate), f"{name}.cam_layer.linear2"))
        local = self._conv(x, f"{name}.cam_layer.linear_local", dilation=dilation)
        return self.op("Mul", local, self.op("MatMul", gate, "scatter"))

    def _conv(
        self, x: str, name: str, norm: str = "", strides: list[int] | None = None, dilation: int = 1
    ) -> str:
        weight, bias = self._folded(name, norm)
        pads = [size // 2 * dilation for size in weight.shape[2:]]
        shape = {"strides": strides or [1] * len(pads), "dilations": [dilation] * len(pads)}
        return self.op("Conv", x, weight, bias, pads=pads * 2, **shape)

    def _activated(self, x: str, norm: str) -> str:
        scale, shift = self._norm(norm)
        zeros = np.zeros_like(scale)
        x = self.op("BatchNormalization", x, scale, shift, zeros, zeros + 1, epsilon=0.0)
        return self.op("Relu", x)

    def _folded(self, name: str, norm: str) -> tuple[Samples, Samples]:
        """A convolution's weight and bias, with the batch norm that follows it folded in."""
        weight = self._weights[f"{name}.weight"]
        bias = self._weights.get(f"{name}.bias", np.zeros(len(weight), np.float32))
        if not norm:
            return weight, bias
        scale, shift = self._norm(norm)
        return (weight.T * scale).T, bias * scale + shift

    def _norm(self, name: str) -> tuple[Samples, Samples]:
        mean, variance = (self._weights[f"{name}.running_{part}"] for part in ("mean", "var"))
        scale = self._weights.get(f"{name}.weight", 1) / np.sqrt(variance + _EPSILON)
        shift = self._weights.get(f"{name}.bias", 0) - mean * scale
        return np.asarray(scale, np.float32), np.asarray(shift, np.float32)
