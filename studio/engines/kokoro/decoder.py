"""Kokoro's decoder and iSTFTNet vocoder, for synthesis and for adaptation.

Activations are [time, channels].
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaIN, AdaINProjections
from studio.engines.kokoro.layers import Adapter, Layers, as_image, direct
from studio.engines.kokoro.low_rank import LAYERS
from studio.engines.kokoro.resblocks import ResBlock, ResBlocks, take_resblocks
from studio.engines.kokoro.source import STEP, HarmonicSource
from studio.engines.kokoro.weights import Weights

_UPSAMPLING = (10, 6)
_ISTFT_GAIN = 4


class Decoder:
    """`render` takes the tensors that `prepare` returns, whole or cropped to the same frames."""

    def __init__(
        self,
        weights: Weights,
        device: torch.device,
        dtype: torch.dtype,
        matmul_dtype: torch.dtype,
        make_resblocks: Callable[[dict[str, ResBlock]], ResBlocks],
    ) -> None:
        """Consumes `weights`, so that each tensor is freed once it has been converted."""
        self.projections, self.source = (
            AdaINProjections(weights, device),
            HarmonicSource(weights, device),
        )
        self._resblocks = make_resblocks(take_resblocks(weights))
        basis = _ISTFT_GAIN * weights.pop("generator/istft/stft.weight")
        self._basis = _transposed_as_dense(basis, STEP).to(device)
        for stage, factor in enumerate(_UPSAMPLING):
            name = f"generator/ups.{stage}"
            weights[f"{name}.weight"] = _transposed_as_dense(weights[f"{name}.weight"], factor)
            weights[f"{name}.bias"] = weights[f"{name}.bias"].repeat(factor)
        # Pad 22 output channels to 24, or cuDNN does not use the tensor cores.
        last = functional.pad(weights.pop("generator/conv_post.weight"), (0, 0, 0, 0, 0, 2))
        self._last = as_image(last).to(device, dtype)
        self._layers = Layers(weights, device, dtype, matmul_dtype)
        self.dtype = dtype
        adaptable = {name: self._layers.weights[f"{name}.weight"] for name in LAYERS}
        self.widths = {name: (w[0].numel(), len(w)) for name, w in adaptable.items()}

    def prepare(
        self, features: Tensor, pitch: Tensor, energy: Tensor, source: Tensor, norms: AdaIN
    ) -> list[Tensor]:
        """The part that adaptation freezes: the pitch and energy inputs and the source branches."""
        convolve, dtype = self._layers.convolve, self.dtype
        source = source.to(dtype)
        # The published graph has one more time step, which it fills by reflection padding.
        branches = [
            convolve("generator/noise_convs.0", norms.mask(source[:-1]), _UPSAMPLING[1]),
            self._layers.linear("generator/noise_convs.1", source[1:]),
        ]
        return [
            features.to(dtype),
            self.curves(pitch, energy),
            *(
                self._resblocks([f"generator/noise_res.{i}"], x, norms)
                for i, x in enumerate(branches)
            ),
        ]

    def curves(self, pitch: Tensor, energy: Tensor) -> Tensor:
        """Pitch and energy as the blocks take them, [frames, 2]."""
        columns = [
            self._layers.convolve(f"{name}_conv", curve[:, None].to(self.dtype), 2)
            for name, curve in (("F0", pitch), ("N", energy))
        ]
        return torch.cat(columns, 1)

    def render(
        self, prepared: list[Tensor], norms: AdaIN, adapter: Adapter | None = None
    ) -> Tensor:
        features, curves, *branches = prepared
        return self.generate(self.blocks(features, curves, norms, adapter), branches, norms)

    def blocks(
        self, features: Tensor, curves: Tensor, norms: AdaIN, adapter: Adapter | None
    ) -> Tensor:
        """The five blocks before the vocoder. They give one step for each hop."""
        layers = self._layers
        x = layers.block("encode", torch.cat([features, curves], 1), norms, adapter)
        skip = layers.linear("asr_res/asr_res.0", features)
        for index in range(4):
            x = layers.block(f"decode.{index}", torch.cat([x, skip, curves], 1), norms, adapter)
        return x

    def generate(self, x: Tensor, branches: list[Tensor], norms: AdaIN) -> Tensor:
        """The vocoder: upsample, predict magnitude and phase, and take the iSTFT in float32."""
        for stage, factor in enumerate(_UPSAMPLING):
            x = _windows(norms.mask(functional.leaky_relu(x, 0.1)), 2)
            x = self._layers.linear(f"generator/ups.{stage}", x).view(len(x) * factor, -1)
            x = x[factor // 2 : -factor // 2] + branches[stage]
            x = self._resblocks(
                [f"generator/resblocks.{3 * stage + i}" for i in range(3)], x, norms
            )
        bias = self._layers.weights["generator/conv_post.bias"]
        x = direct(norms.mask(functional.leaky_relu(x)), self._last)[:, : len(bias)]
        log_magnitude, raw_phase = (x.float() + bias).chunk(2, 1)
        magnitude, angle = norms.mask(log_magnitude.exp()), raw_phase.sin()
        parts = torch.cat([magnitude * angle.cos(), magnitude * angle.sin()], 1)
        return functional.linear(_windows(parts, 4), self._basis).flatten()[STEP : -2 * STEP]


def _transposed_as_dense(weight: Tensor, factor: int) -> Tensor:
    """A transposed convolution's weight as a linear layer from `_windows` to `factor` steps."""
    parts = torch.unflatten(weight, 2, (-1, factor)).flip(2)
    return parts.permute(3, 1, 2, 0).flatten(0, 1).flatten(1).contiguous()


def _windows(x: Tensor, count: int) -> Tensor:
    """Concatenate each `count` consecutive steps, with full zero padding at both ends."""
    padded = functional.pad(x, (0, 0, count - 1, count - 1))
    return padded.unfold(0, count, 1).mT.flatten(1).contiguous()
