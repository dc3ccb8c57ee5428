"""Compiling CUDA kernels with NVRTC, which comes with torch and needs no C compiler or toolkit.

torch's own wrapper looks for a toolkit's headers, and fails without them.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

import torch
from torch import Tensor


@cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.CDLL]:
    """The compiler and the driver."""
    major = str(torch.version.cuda).partition(".")[0]
    if sys.platform == "win32":
        return ctypes.CDLL(f"nvrtc64_{major}0_0.dll"), ctypes.CDLL("nvcuda.dll")
    return ctypes.CDLL(f"libnvrtc.so.{major}"), ctypes.CDLL("libcuda.so.1")


def _check(status: int) -> None:
    """The driver's name for an error, such as "out of memory", is what callers look for."""
    if status:
        text = c_char_p()
        _libraries()[1].cuGetErrorString(status, byref(text))
        raise RuntimeError(f"CUDA error: {(text.value or b'unknown').decode()}")


def _compile(source: str, capability: tuple[int, int]) -> ctypes.Array[ctypes.c_char]:
    nvrtc, program, size = _libraries()[0], c_void_p(), c_size_t()
    option = c_char_p(b"--gpu-architecture=sm_%d%d" % capability)
    nvrtc.nvrtcCreateProgram(byref(program), source.encode(), None, 0, None, None)
    try:
        if nvrtc.nvrtcCompileProgram(program, 1, byref(option)):
            nvrtc.nvrtcGetProgramLogSize(program, byref(size))
            nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
            raise RuntimeError(f"NVRTC failed: {log.value.decode(errors='replace')}")
        nvrtc.nvrtcGetCUBINSize(program, byref(size))
        nvrtc.nvrtcGetCUBIN(program, binary := ctypes.create_string_buffer(size.value))
        return binary
    finally:
        nvrtc.nvrtcDestroyProgram(byref(program))


class Kernel:
    """Runs on torch's current stream, so a CUDA graph can capture it."""

    def __init__(self, source: str, name: str, threads: int) -> None:
        """`name` is an `extern "C"` function, and `threads` is the size of its blocks.

        Raises OSError if a library is missing, and RuntimeError if it does not compile or load.
        """
        binary, driver = _compile(source, torch.cuda.get_device_capability()), _libraries()[1]
        # This gives the thread the context that the driver's calls need.
        torch.cuda.synchronize()
        module, self._function, self._threads = c_void_p(), c_void_p(), threads
        _check(driver.cuModuleLoadData(byref(module), binary))
        _check(driver.cuModuleGetFunction(byref(self._function), module, name.encode()))

    def __call__(self, grid: tuple[int, int, int], *arguments: Tensor | int | None) -> None:
        """A tensor is passed as its address, and None as a null pointer."""
        values = [
            c_int(one)
            if isinstance(one, int)
            else c_void_p(None if one is None else one.data_ptr())
            for one in arguments
        ]
        addresses = (c_void_p * len(values))(*map(ctypes.addressof, values))
        stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        launch = _libraries()[1].cuLaunchKernel
        _check(launch(self._function, *grid, self._threads, 1, 1, 0, stream, addresses, None))
