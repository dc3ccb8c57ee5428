"""Building ONNX graphs by hand, with int8 linear layers. This module does not import torch."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import external_data_helper, helper, numpy_helper

# The name of a value in the graph, or a constant. A tuple is a list of int64, such as a shape.
Value = Any

_ORT_DOMAIN = "com.microsoft"
_ORT_OPERATORS = {"GroupQueryAttention", "MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu"}
# Smaller constants stay inside the graph, where shape inference can read them.
_EXTERNAL_BYTES = 1024
# ONNX Runtime maps external weights into memory, and its kernels want them aligned.
_ALIGNMENT = 64


@cache
def hartley(size: int) -> NDArray[np.float32]:
    """An orthogonal, symmetric matrix with no large entry, of any size.

    Rotating both a layer's input and its weights by it leaves their product unchanged, and spreads
    outlier channels over all the others, so that both can be quantised more finely.
    """
    spectrum = np.fft.fft(np.eye(size), norm="ortho")
    return np.asarray(spectrum.real - spectrum.imag, np.float32)


def quantise_rows(
    matrix: NDArray[np.float32], levels: int = 127
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Integers from -`levels` to `levels`, and the scale of each row."""
    peaks = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    scales = np.maximum(peaks, np.float32(1e-12)) / np.float32(levels)
    scaled = matrix / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales.astype(np.float32)


@dataclass(frozen=True)
class Quantised:
    """Activations [rows, width] as uint8, with a scale for each row, as [rows, 1]."""

    values: str
    scales: str
    zero_point: np.uint8


class Graph:
    """A graph under construction, in which values are known by their names.

    With a `path`, weights go straight to a file beside it, so a large model is never in memory.
    """

    def __init__(self, path: Path | None = None) -> None:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_ORT_DOMAIN, 1)]
        empty = helper.make_graph([], "graph", [], [])
        self._model = helper.make_model(empty, opset_imports=opsets, ir_version=10)
        self._graph = self._model.graph
        self._path = path

    def input(self, name: str, rank: int, dtype: DTypeLike = np.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, name: str, value: Value = None, dtype: DTypeLike = np.float32) -> str:
        """Declare an output. Without `value`, an operator must have a result of this name."""
        if value is not None:
            self.op_into([name], "Identity", value)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add an operator with one result, and return that result's name."""
        return self.op_into([f"{kind}{len(self._graph.node)}"], kind, *inputs, **attributes)

    def op_into(self, results: list[str], kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add an operator whose results have these names, and return the first."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        domain = _ORT_DOMAIN if kind in _ORT_OPERATORS else ""
        self._graph.node.append(helper.make_node(kind, names, results, domain=domain, **attributes))
        return results[0]

    def constant(self, value: Value) -> str:
        name = f"constant{len(self._graph.initializer)}"
        array = np.array(value, np.int64) if isinstance(value, tuple) else np.asarray(value)
        tensor = numpy_helper.from_array(array, name)
        if self._path and array.nbytes >= _EXTERNAL_BYTES:
            location = self._path.with_suffix(".weights")
            with location.open("ab") as file:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                offset, length = file.tell(), file.write(tensor.raw_data)
            external_data_helper.set_external_data(tensor, location.name, offset, length)
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
        return name

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def split(self, x: str, *widths: int) -> list[str]:
        """Split along the last axis."""
        parts = [f"{x}.{n}" for n in range(len(widths))]
        self.op_into(parts, "Split", x, widths, axis=-1)
        return parts

    def silu(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.0)

    def scales(self, x: str) -> str:
        """The scales that bring the peaks along the second axis to 127."""
        peak = self.op("ReduceMax", self.op("Abs", x), (1,), keepdims=0)
        return self.op("Div", self.op("Add", peak, np.float32(1e-12)), np.float32(127))

    def quantise(self, x: str, scales: str = "", zero_point: int = 128) -> Quantised:
        """Quantise [rows, width] to uint8: symmetrically, unless each row's scale is given.

        Each row has its own scale. With one for all, a few rows of huge values would cost the
        others their precision, and a result would depend on the rest of its batch.
        """
        scales, zero = scales or self.scales(x), np.uint8(zero_point)
        zeros = self.op("Expand", zero, self.op("Shape", scales))
        values = self.op("QuantizeLinear", x, scales, zeros, axis=0)
        return Quantised(values, self.op("Unsqueeze", scales, (1,)), zero)

    def int8_linear(
        self, x: Quantised, weight: NDArray[np.float32], bias: Value = None, levels: int = 127
    ) -> str:
        """A linear layer in int8. As in torch, `weight` is [outputs, inputs].

        Without VNNI, x86 sums pairs of products in 16 bits. So either the activations or the
        weights (with `levels` of 63) must keep to 7 bits, or the session needs `full_range_int8`.
        """
        integers, scales = quantise_rows(weight, levels)
        inputs = x.values, integers.T, np.float32(1), scales, x.zero_point
        y = self.op("Mul", self.op("MatMulIntegerToFloat", *inputs), x.scales)
        return y if bias is None else self.op("Add", y, bias)

    def serialise(self) -> bytes:
        return bytes(self._model.SerializeToString())

    def save(self) -> None:
        assert self._path
        self._path.write_bytes(self.serialise())
