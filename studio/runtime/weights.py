"""A checkpoint's tensors, read one at a time so that loading needs little spare memory."""

import copy
from pathlib import Path
from typing import Self

import torch
from safetensors import safe_open
from torch import Tensor

from studio.errors import ModelUnavailable


class Weights:
    """`weights[name]` is on the model's device and in its precision."""

    def __init__(
        self, folder: Path, device: torch.device, dtype: torch.dtype, files: str = "model*"
    ) -> None:
        self.device, self.dtype = device, dtype
        self._folder, self._prefix = folder, ""
        # Use pread, since the pages of a memory-mapped file would count towards the worker's
        # memory.
        paths = sorted(folder.glob(f"{files}.safetensors"))
        opened = [(path, safe_open(path, "pt", backend="pread")) for path in paths]
        self._files = {name: one for one in opened for name in one[1].keys()}  # noqa: SIM118

    def under(self, prefix: str) -> Self:
        """The tensors whose names start with `prefix` and a dot, named without those."""
        part = copy.copy(self)
        part._prefix = f"{self._prefix}{prefix}."
        return part

    def names(self) -> list[str]:
        return [n.removeprefix(self._prefix) for n in self._files if n.startswith(self._prefix)]

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._files

    def __getitem__(self, name: str) -> Tensor:
        return self.place(self.stored(name))

    def get(self, name: str) -> Tensor | None:
        return self[name] if self._prefix + name in self._files else None

    def stored(self, name: str) -> Tensor:
        """The tensor as the file has it, on the CPU."""
        tensor: Tensor = self._holder(name)[1].get_tensor(self._prefix + name)
        return tensor

    def mapped(self, name: str) -> Tensor:
        """Like `stored`, but memory-mapped, for a large table of which few rows are read."""
        tensor: Tensor = safe_open(self._holder(name)[0], "pt").get_tensor(self._prefix + name)
        return tensor

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype).contiguous()

    def _holder(self, name: str) -> tuple[Path, safe_open]:
        name = self._prefix + name
        if name not in self._files:
            raise ModelUnavailable(
                f"The weights in {self._folder} have no tensor {name}. They are incomplete or "
                "belong to another model; download them again."
            )
        return self._files[name]
