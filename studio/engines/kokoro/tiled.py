"""The vocoder's residual blocks on a CPU, cache-blocked, for one utterance.

Each layer runs in tiles that stay in the CPU cache from its AdaIN to the next layer's statistics.
Threads take whole tiles and sleep when idle. torch's intra-op threads would spin between small
operations, and take cores from live transcription.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from studio.engines.kokoro.adain import AdaIN, affine
from studio.engines.kokoro.resblocks import Layer, ResBlock
from studio.runtime import cpu

# Convolution blocks per tile. With fewer, reading weights dominates; more overflow the cache.
_MIN_BLOCKS, _MAX_BLOCKS = 24, 96


class Operands(NamedTuple):
    """`out` is to be `shortcut` plus the convolution of the Snake of `x * gain + shift`."""

    x: Tensor
    gain: Tensor
    shift: Tensor
    shortcut: Tensor | None
    out: Tensor


class TiledLayer:
    """A way to run one layer in tiles. It keeps only its own transformed copy of the weight."""

    def __init__(self, layer: Layer) -> None:
        self.norm, self.alpha, self.dilation = layer.norm, layer.alpha, layer.dilation

    def tiles(self, n_steps: int, threads: int) -> list[range]:
        """Divide the work into parts, which `run` may do in parallel."""
        raise NotImplementedError

    def run(self, given: Operands, tile: range) -> Tensor:
        """Write one tile's output, and return its `moments_of`."""
        raise NotImplementedError


class TiledResBlocks:
    """Residuals and statistics are in float32, whatever the precision of the convolutions."""

    def __init__(
        self,
        resblocks: dict[str, ResBlock],
        make_layer: Callable[[Layer], TiledLayer],
        threads: int,
        check: Callable[[], None],
    ) -> None:
        """`check` is called between layers, and may raise to stop the work."""
        self._threads, self._check = threads, check
        self._pool = ThreadPoolExecutor(threads, initializer=cpu.use_threads, initargs=(1,))
        self._biases = {name: stack.bias for name, stack in resblocks.items()}
        # Popping frees each block's original weights before the next is converted.
        self._layers = {
            name: [make_layer(layer) for layer in resblocks.pop(name).layers]
            for name in list(resblocks)
        }

    def __call__(self, names: Sequence[str], x: Tensor, norms: AdaIN) -> Tensor:
        x = x.contiguous()
        first = sum(map(moments_of, x.split(4096)), torch.zeros(()))
        total, inner, outer = (torch.empty_like(x) for _ in range(3))
        for name in names:
            result = total if name == names[0] else outer
            shortcut, moments, layers = x, first, self._layers[name]
            for opening, closing in zip(layers[::2], layers[1::2], strict=True):
                moments = self._run(opening, norms, moments, shortcut, None, inner)
                moments = self._run(closing, norms, moments, inner, shortcut, result)
                shortcut = result
            if result is outer:
                total += outer
        bias = torch.stack([self._biases[name] for name in names]).mean(0)
        return torch.add(bias, total, alpha=1 / len(names), out=total)

    def _run(
        self,
        layer: TiledLayer,
        norms: AdaIN,
        moments: Tensor,
        x: Tensor,
        shortcut: Tensor | None,
        out: Tensor,
    ) -> Tensor:
        """Run one layer into `out`, and return the output's moments."""
        self._check()
        mean, mean_square = moments / len(x)
        gain, shift = affine(norms.params[layer.norm][0], mean, mean_square, layer.alpha)
        run = partial(layer.run, Operands(x, gain, shift, shortcut, out))
        return torch.stack(list(self._pool.map(run, layer.tiles(len(x), self._threads)))).sum(0)


def count_tiles(n_blocks: int, threads: int) -> int:
    """The same number for each thread, unless that would make them too small."""
    even = -(-n_blocks // (_MAX_BLOCKS * threads)) * threads
    return min(even, -(-n_blocks // _MIN_BLOCKS))


def moments_of(x: Tensor) -> Tensor:
    """For each channel, the sum of its values and the sum of their squares."""
    return torch.stack([x.sum(0), (x * x).sum(0)])
