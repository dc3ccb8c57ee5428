"""The nodes and weights of an ONNX file, read directly from its protobuf encoding.

The `onnx` package copies a file's weights three times, and takes several times as long.
"""

import mmap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

# Field numbers in onnx.proto: of a model, a graph, a node and a tensor.
_GRAPH = 7
_NODE, _INITIALIZER = 1, 5
_INPUT, _NODE_NAME, _OP_TYPE = 1, 3, 4
_DIMS, _DATA_TYPE, _FLOAT_DATA, _TENSOR_NAME, _RAW_DATA = 1, 2, 4, 8, 9
_DTYPES = {1: "<f4", 10: "<f2"}
# Protobuf's wire types.
_VARINT, _LENGTH, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


@dataclass(frozen=True)
class Node:
    name: str
    op_type: str
    inputs: list[str]


class OnnxFile:
    """Raises ValueError if the file is damaged. Weights are read from `file` when asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.nodes: list[Node] = []
        self._tensors: dict[str, tuple[list[int], int, list[slice]]] = {}
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for place in _Message(data, slice(0, len(data))).places[_GRAPH]:
                graph = _Message(data, place)
                for node in graph.messages(_NODE):
                    name, op_type = ("".join(node.texts(n)) for n in (_NODE_NAME, _OP_TYPE))
                    self.nodes.append(Node(name, op_type, node.texts(_INPUT)))
                for tensor in graph.messages(_INITIALIZER):
                    self._tensors["".join(tensor.texts(_TENSOR_NAME))] = (
                        tensor.integers[_DIMS],
                        sum(tensor.integers[_DATA_TYPE]),
                        tensor.places[_RAW_DATA] or tensor.places[_FLOAT_DATA],
                    )

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def weight(self, name: str) -> NDArray[np.float32]:
        shape, data_type, places = self._tensors[name]
        values = np.empty(shape, _DTYPES.get(data_type, "<f4"))
        if data_type not in _DTYPES or [p.stop - p.start for p in places] != [values.nbytes]:
            raise ValueError(f"{name} is not stored in the file as float32 or float16.")
        self._file.seek(places[0].start)
        self._file.readinto(values)  # type: ignore[attr-defined]
        return values.astype(np.float32, copy=False)


class _Message:
    """By field number, a message's integers, and the places of its strings and inner messages."""

    def __init__(self, data: mmap.mmap, place: slice) -> None:
        self._data = data
        self.integers: dict[int, list[int]] = defaultdict(list)
        self.places: dict[int, list[slice]] = defaultdict(list)
        at = place.start
        while at < place.stop:
            tag, at = _varint(data, at)
            field, wire_type = divmod(tag, 8)
            if wire_type == _VARINT:
                value, at = _varint(data, at)
                self.integers[field].append(value)
            elif wire_type == _LENGTH:
                length, at = _varint(data, at)
                self.places[field].append(slice(at, at := at + length))
            elif wire_type in _FIXED_SIZES:
                at += _FIXED_SIZES[wire_type]
            else:
                raise ValueError("It is not an ONNX file.")
        if at > place.stop:
            raise ValueError("The file is cut short.")

    def texts(self, field: int) -> list[str]:
        return [self._data[place].decode() for place in self.places[field]]

    def messages(self, field: int) -> Iterator["_Message"]:
        return (_Message(self._data, place) for place in self.places[field])


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    """An integer of seven bits a byte, and the place after it."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return value, at + count + 1
    raise ValueError("The file is cut short, or is not an ONNX file.")
