"""The vocoder's residual blocks on a CPU, cache-blocked, for one utterance.

Each layer runs in tiles that stay in the CPU cache from its AdaIN to the next layer's statistics.
Threads take whole tiles and sleep when idle. torch's intra-op threads would spin between small
operations, and take cores from live transcription.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro import fourier
from studio.engines.kokoro.adain import AdaIN, affine
from studio.engines.kokoro.layers import as_image
from studio.engines.kokoro.resblocks import Layer, ResBlock
from studio.runtime import cpu

# Convolution blocks per tile. With fewer, reading weights dominates; more overflow the cache.
_MIN_BLOCKS, _MAX_BLOCKS = 24, 96


class TiledResBlocks:
    """`dtype` is for the convolutions alone. Residuals and statistics stay in float32."""

    def __init__(
        self,
        resblocks: dict[str, ResBlock],
        dtype: torch.dtype,
        threads: int,
        check: Callable[[], None],
    ) -> None:
        """`check` is called between layers, and may raise to stop the work."""
        self._threads, self._check = threads, check
        self._pool = ThreadPoolExecutor(threads, initializer=cpu.use_threads, initargs=(1,))
        convolution = _Direct if dtype == torch.bfloat16 and cpu.has_matrix_units() else _Fourier
        self._biases = {name: stack.bias for name, stack in resblocks.items()}
        # Popping frees each block's original weights before the next is converted.
        self._layers: dict[str, list[_TileConvolution]] = {
            name: [convolution(layer, dtype) for layer in resblocks.pop(name).layers]
            for name in list(resblocks)
        }

    def __call__(self, names: Sequence[str], x: Tensor, norms: AdaIN) -> Tensor:
        x = x.contiguous()
        first = sum(map(_moments, x.split(4096)), torch.zeros(()))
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
        convolution: "_TileConvolution",
        norms: AdaIN,
        moments: Tensor,
        x: Tensor,
        shortcut: Tensor | None,
        out: Tensor,
    ) -> Tensor:
        """Run one layer into `out`. Return the sums of the output and of its squares."""
        self._check()
        mean, mean_square = moments / len(x)
        gain, shift = affine(
            norms.params[convolution.norm][0], mean, mean_square, convolution.alpha
        )
        n_blocks = -(-len(x) // convolution.stride)
        n_tiles = -(-n_blocks // (_MAX_BLOCKS * self._threads)) * self._threads
        each = max(_MIN_BLOCKS, n_blocks / n_tiles)
        length = math.ceil(each / convolution.dilation) * convolution.dilation * convolution.stride

        @torch.inference_mode()
        def tile(start: int) -> Tensor:
            place = slice(start, min(start + length, len(x)))
            output = _tile(convolution, x, place, gain, shift)
            if shortcut is None:
                return _moments(out[place].copy_(output))
            return _moments(torch.add(shortcut[place], output, out=out[place]))

        return torch.stack(list(self._pool.map(tile, range(0, len(x), length)))).sum(0)


class _TileConvolution:
    """A convolution over one tile. It keeps only its own transformed copy of the weight."""

    # Output steps per block.
    stride = 16

    def __init__(self, layer: Layer) -> None:
        self.norm, self.alpha, self.dilation = layer.norm, layer.alpha, layer.dilation
        self.reach = layer.weight.shape[2] // 2 * layer.dilation

    def convolve(self, rows: Tensor, sines: Tensor) -> Tensor:
        raise NotImplementedError


class _Direct(_TileConvolution):
    """torch's convolution, which is fastest on a CPU with AMX."""

    def __init__(self, layer: Layer, dtype: torch.dtype) -> None:
        super().__init__(layer)
        self._weight = as_image(layer.weight.to(dtype))

    def convolve(self, rows: Tensor, sines: Tensor) -> Tensor:
        image = (
            rows.addcmul_(sines, sines).to(self._weight.dtype)[None, :, None].permute(0, 3, 1, 2)
        )
        output = functional.conv2d(image, self._weight, dilation=(self.dilation, 1))
        return output[0, :, :, 0].T


class _Fourier(_TileConvolution):
    def __init__(self, layer: Layer, dtype: torch.dtype) -> None:
        super().__init__(layer)
        parts = fourier.transform(layer.weight)
        self._analysis, self._weights, self._synthesis = (part.to(dtype) for part in parts)
        self.stride = len(parts.synthesis)

    def convolve(self, rows: Tensor, sines: Tensor) -> Tensor:
        """A dilated convolution is several undilated ones, interleaved."""
        width, size = rows.shape[1], self._analysis.shape[1]
        plain, sine = (
            part.view(-1, self.dilation * width).unfold(0, size, self.stride).permute(2, 0, 1)
            for part in (rows, sines)
        )
        blocks = torch.addcmul(plain, sine, sine, out=self._analysis.new_empty(plain.shape))
        spectra = (self._analysis @ blocks.flatten(1)).unflatten(1, (-1, width))
        output: Tensor = self._synthesis @ (spectra @ self._weights).flatten(1)
        return output.view(-1, *plain.shape[1:]).transpose(0, 1).reshape(-1, width)


def _tile(
    convolution: _TileConvolution, x: Tensor, place: slice, gain: Tensor, shift: Tensor
) -> Tensor:
    """The layer's output for the time steps in `place`."""
    count, dilation, reach = place.stop - place.start, convolution.dilation, convolution.reach
    rows = x.new_empty(count + -count % (convolution.stride * dilation) + 2 * reach, x.shape[1])
    first = place.start - reach
    low, high = max(0, -first), min(len(rows), len(x) - first)
    rows[:low], rows[high:] = 0, 0
    torch.addcmul(shift, x[first + low : first + high], gain, out=rows[low:high])
    return convolution.convolve(rows, rows.sin())[:count]


def _moments(x: Tensor) -> Tensor:
    return torch.stack([x.sum(0), (x * x).sum(0)])
