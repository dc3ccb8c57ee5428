"""A vocoder layer's tiles by the kernel in `layer_kernel`, for x86 CPUs with AVX2 or AVX-512."""

import threading
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor

from studio.engines.kokoro import layer_kernel
from studio.engines.kokoro.layer_kernel import GROUP, MAX_CHANNELS, MAX_GROUPS, SIZE, TAPS
from studio.engines.kokoro.resblocks import Layer
from studio.engines.kokoro.tiled import Operands, TiledLayer, count_tiles
from studio.runtime import jit

_TWIDDLES = torch.from_numpy(layer_kernel.twiddles())
_thread = threading.local()


@cache
def kernel(lanes: int) -> jit.Compiled:
    return jit.Compiled(layer_kernel.build(lanes))


class CompiledLayer(TiledLayer):
    def __init__(self, layer: Layer, lanes: int) -> None:
        super().__init__(layer)
        outputs, self._channels, self._taps = layer.weight.shape
        assert outputs == self._channels <= MAX_CHANNELS and self._taps in TAPS
        self._lanes, self._kernel = lanes, kernel(lanes)
        panels = torch.unflatten(layer.weight, 0, (-1, 2 * lanes))
        self._weights = panels.permute(0, 2, 3, 1).contiguous()
        self._no_shortcut = torch.zeros(self._channels)

    def tiles(self, n_steps: int, threads: int) -> list[range]:
        """Each is a range of groups of blocks."""
        span = (SIZE + 1 - self._taps) * self.dilation
        n_blocks = -(-n_steps // span) * self.dilation
        n_groups, n_tiles = -(-n_blocks // GROUP), count_tiles(n_blocks, threads)
        return [
            range(*ends) for ends in pairwise(n_groups * n // n_tiles for n in range(n_tiles + 1))
        ]

    def run(self, given: Operands, tile: range) -> Tensor:
        x, gain, shift, shortcut, out = given
        channels, moments = self._channels, torch.zeros(2, self._channels)
        # The kernel checks nothing.
        assert x.shape == out.shape == (len(x), channels) and len(gain) == len(shift) == channels
        assert len(tile) <= MAX_GROUPS and (shortcut is None or shortcut.shape == x.shape)
        pitch, shortcut = (0, self._no_shortcut) if shortcut is None else (channels, shortcut)
        scratch = _scratch(self._lanes)
        tensors = x, shortcut, out, gain, shift, moments, self._weights, _TWIDDLES, scratch
        assert all(one.dtype == torch.float32 and one.is_contiguous() for one in tensors)
        sizes = len(x), channels, pitch, self._taps, self.dilation, tile.start, len(tile)
        self._kernel(*(tensor.data_ptr() for tensor in tensors), *sizes)
        return moments


def _scratch(lanes: int) -> Tensor:
    """Each thread keeps its working memory, which then stays in the cache."""
    if len(getattr(_thread, "scratch", ())) < (size := layer_kernel.scratch_size(lanes)):
        _thread.scratch = torch.empty(size)
    scratch: Tensor = _thread.scratch
    return scratch
