"""A checkpoint's tensors as numpy arrays, read one at a time, for building ONNX graphs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

# Importing onnx teaches numpy the bfloat16 type.
import onnx  # noqa: F401
from numpy.typing import NDArray
from safetensors import safe_open


class Arrays(Mapping[str, NDArray[np.float32]]):
    """`arrays[name]` is in float32, whatever the precision of the file."""

    def __init__(self, folder: Path) -> None:
        # Every page of a mapped file that has been read would count towards the worker's memory.
        paths = sorted(folder.glob("model*.safetensors"))
        files = [safe_open(path, "np", backend="pread") for path in paths]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self._files:
            raise KeyError(f"the weights have no tensor {name}")
        return np.asarray(self._files[name].get_tensor(name), np.float32)

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
