"""A vocoder layer's tiles in torch's operations, for CPUs that do not use the compiled kernel."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro import fourier
from studio.engines.kokoro.layers import as_image
from studio.engines.kokoro.resblocks import Layer
from studio.engines.kokoro.tiled import Operands, TiledLayer, count_tiles, moments_of


class _TorchLayer(TiledLayer):
    # Output steps per block.
    stride = 16

    def __init__(self, layer: Layer) -> None:
        super().__init__(layer)
        self._reach = layer.weight.shape[2] // 2 * layer.dilation

    def tiles(self, n_steps: int, threads: int) -> list[range]:
        """Each is a range of time steps."""
        n_blocks = -(-n_steps // self.stride)
        each = n_blocks / count_tiles(n_blocks, threads)
        length = math.ceil(each / self.dilation) * self.dilation * self.stride
        return [range(start, min(start + length, n_steps)) for start in range(0, n_steps, length)]

    @torch.inference_mode()
    def run(self, given: Operands, tile: range) -> Tensor:
        x, place = given.x, slice(tile.start, tile.stop)
        padding = -len(tile) % (self.stride * self.dilation) + 2 * self._reach
        rows, first = x.new_empty(len(tile) + padding, x.shape[1]), tile.start - self._reach
        low, high = max(0, -first), min(len(rows), len(x) - first)
        rows[:low], rows[high:] = 0, 0
        torch.addcmul(given.shift, x[first + low : first + high], given.gain, out=rows[low:high])
        output = self.convolve(rows, rows.sin())[: len(tile)]
        if given.shortcut is None:
            return moments_of(given.out[place].copy_(output))
        return moments_of(torch.add(given.shortcut[place], output, out=given.out[place]))

    def convolve(self, rows: Tensor, sines: Tensor) -> Tensor:
        raise NotImplementedError


class DirectLayer(_TorchLayer):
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


class FourierLayer(_TorchLayer):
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
