"""Asynchronous copies between the CPU and a CUDA device. On other devices they block."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def send(values: Tensor, place: Tensor) -> Tensor:
    """Fill `place`, on the device, with `values` from the CPU."""
    return place.copy_(values.pin_memory() if place.is_cuda else values, place.is_cuda)


def to_device(values: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(values)
    return send(tensor, torch.empty_like(tensor, device=device))


class HostCopy:
    """Copies tensors to the CPU once the work queued so far is done. `wait` returns them."""

    def __init__(self, *tensors: Tensor) -> None:
        queued = tensors[0].is_cuda
        self._tensors = [tensor.to("cpu", non_blocking=queued) for tensor in tensors]
        self._arrived = torch.cuda.current_stream().record_event() if queued else None

    def wait(self) -> list[Tensor]:
        if self._arrived:
            self._arrived.synchronize()
        return self._tensors
