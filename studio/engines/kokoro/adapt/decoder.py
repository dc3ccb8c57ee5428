"""Kokoro's decoder in torch, for gradients. Activations are [time, channels].

The decoder normalises every layer over the whole utterance, but a step of fitting can afford only
a short crop. So a pass over the whole remembers how each frame's statistics relate to the
utterance's, and a crop is corrected by them.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adapt.convolution import Convolution

Weights = Mapping[str, Tensor]

_DILATIONS = (1, 3, 5)

_UPSAMPLING = (10, 6)
_ISTFT_HOP = 5
_ISTFT_GAIN = 4


class Decoder:
    """Call `listen` with an utterance, then `render` all of it, and after that any crops."""

    def __init__(self, weights: Weights, timbre: Tensor) -> None:
        self.weights = dict(weights)
        self.timbre = timbre
        self._convolutions: dict[str, Convolution] = {}
        self._moments: dict[str, Tensor] = {}
        self._crop: slice | None = None
        self._inputs: list[Tensor] = []
        self._n_frames = 0

    @torch.no_grad()
    def listen(self, features: Tensor, pitch: Tensor, energy: Tensor, source: Tensor) -> None:
        """Compute what fitting leaves alone: the prosody inputs and the harmonic branches."""
        self._n_frames, self._crop = features.shape[1], None
        curves = [
            self._direct(f"{name}_conv", curve[:, None], stride=2, padding=1)
            for name, curve in (("F0", pitch), ("N", energy))
        ]
        branches = [
            self._direct("generator/noise_convs.0", source.T, stride=6, padding=3),
            self._direct("generator/noise_convs.1", source.T)[1:],
        ]
        branches = [self._snakes(f"generator/noise_res.{i}", x) for i, x in enumerate(branches)]
        self._inputs = [features.T, torch.cat(curves, 1), *branches]

    def render(self, crop: slice | None = None) -> Tensor:
        """The samples of these frames, with the present `weights`."""
        self._crop = crop
        features, curves, *branches = (
            x.unflatten(0, (self._n_frames, -1))[crop or slice(None)].flatten(0, 1)
            for x in self._inputs
        )
        x = self._block("encode", torch.cat([features, curves], 1))
        skip = self._linear("asr_res/asr_res.0", features)
        for index in range(4):
            x = self._block(f"decode.{index}", torch.cat([x, skip, curves], 1))
        for stage, factor in enumerate(_UPSAMPLING):
            x = self._upsample(f"generator/ups.{stage}", functional.leaky_relu(x, 0.1), factor)
            x = x + branches[stage]
            a, b, c = (self._snakes(f"generator/resblocks.{3 * stage + i}", x) for i in range(3))
            x = (a + b + c) / 3
        x = self._direct("generator/conv_post", functional.leaky_relu(x), padding=3)
        log_size, turn = x.T.chunk(2)
        parts = torch.cat([turn.sin().cos(), turn.sin().sin()]) * log_size.exp().repeat(2, 1)
        basis = self.weights["generator/istft/stft.weight"]
        samples = functional.conv_transpose1d(parts[None], basis, stride=_ISTFT_HOP)
        return _ISTFT_GAIN * samples[0, 0, _ISTFT_HOP : -2 * _ISTFT_HOP]

    def _block(self, name: str, x: Tensor) -> Tensor:
        shortcut = self._linear(f"{name}/conv1x1", x)
        x = functional.leaky_relu(self._normalise(f"{name}/norm1", x), 0.2)
        if (pool := self.weights.get(f"{name}/pool.weight")) is not None:
            shortcut = shortcut.repeat_interleave(2, 0)
            early, middle, late = pool[:, 0].T
            between = x * late + functional.pad(x[1:], (0, 0, 0, 1)) * early
            x = torch.stack([x * middle, between], 1).flatten(0, 1)
            x = x + self.weights[f"{name}/pool.bias"]
        x = self._linear(f"{name}/conv1", x)
        x = functional.leaky_relu(self._normalise(f"{name}/norm2", x), 0.2)
        return (self._linear(f"{name}/conv2", x) + shortcut) / math.sqrt(2)

    def _snakes(self, name: str, x: Tensor) -> Tensor:
        for index, dilation in enumerate(_DILATIONS):
            y = self._snake(name, f"1.{index}", x, dilation)
            # The first layer's bias is left out, as the normalisation after it would remove it.
            y = self._snake(name, f"2.{index}", y, 1)
            x = (x + y).add_(self.weights[f"{name}/convs2.{index}.bias"])
        return x

    def _snake(self, block: str, layer: str, x: Tensor, dilation: int) -> Tensor:
        """x + sin²(αx) / α, with the α folded into the layers on each side."""
        alpha, name = self.weights[f"{block}/alpha{layer}"].flatten(), f"{block}/convs{layer}"
        if name not in self._convolutions:
            weight = self.weights[f"{name}.weight"] / alpha[:, None]
            self._convolutions[name] = Convolution(weight, dilation)
        x = self._normalise(f"{block}/adain{layer}", x, alpha)
        return self._convolutions[name](_Snake.apply(x))  # type: ignore[no-untyped-call]

    def _normalise(self, name: str, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        gain, shift = self._linear(f"{name}/fc", self.timbre).chunk(2)
        gain = gain + 1
        if self._crop is None:
            variance, mean = torch.var_mean(x, 0, correction=0)
            frames = ((x - mean) * (variance + 1e-5).rsqrt()).unflatten(0, (self._n_frames, -1))
            self._moments[name] = torch.stack([frames.mean(1), frames.square().mean(1)], 1).detach()
        else:
            mean, square = self._moments[name][self._crop].mean(0)
            gain, shift = gain * (square - mean**2).clamp_min(0).sqrt(), shift + gain * mean
        return functional.batch_norm(x, None, None, gain * scale, shift * scale, training=True)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        """A dense layer, or a convolution over few enough steps to be done as one."""
        weight = self.weights[f"{name}.weight"]
        if weight.shape[2:] == (3,):
            x = functional.pad(x, (0, 0, 1, 1)).unfold(0, 3, 1).flatten(1)
        return functional.linear(x, weight.flatten(1), self.weights.get(f"{name}.bias"))

    def _upsample(self, name: str, x: Tensor, factor: int) -> Tensor:
        spread = (x @ self.weights[f"{name}.weight"].flatten(1)).view(len(x), -1, 2, factor)
        early, late = (half.flatten(0, 1) for half in spread.permute(2, 0, 3, 1))
        summed = functional.pad(early, (0, 0, 0, factor)) + functional.pad(late, (0, 0, factor, 0))
        return summed[factor // 2 : -factor // 2] + self.weights[f"{name}.bias"]

    def _direct(self, name: str, x: Tensor, stride: int = 1, padding: int = 0) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        image = x.contiguous()[None, None].permute(0, 3, 1, 2)
        return functional.conv2d(image, weight[:, :, None], bias, stride, (0, padding))[0, :, 0].T


class _Snake(torch.autograd.Function):
    """x + sin²(x), in half the passes over memory that autograd would make."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        sine = x.sin()
        return torch.addcmul(x, sine, sine, out=sine)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        slope: Tensor = (2 * ctx.saved_tensors[0]).sin_()
        return torch.addcmul(gradients[0], gradients[0], slope, out=slope)
