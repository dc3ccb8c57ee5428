"""The codec's streaming decoder: residual vector quantiser (RVQ) codes in, audio out.

Every layer is causal and caches its left context, so no frame is decoded twice. Signals are [rows,
time, channels], which makes each convolution one matrix multiplication.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from studio.runtime import winograd
from studio.runtime.decoder import Cache, Decoder
from studio.runtime.layer import Shape
from studio.runtime.plain import Taps, with_left_context
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights

_DILATIONS = (1, 3, 9)
# A CPU takes at most this many values through a block at once, so that they stay in its caches.
_CACHED_VALUES = 250_000


@dataclass(frozen=True)
class CodecState:
    cache: Cache
    # [rows, values]: the left context of every convolution, concatenated.
    history: Tensor

    def rows(self, start: int, stop: int) -> Self:
        return type(self)(self.cache.rows(start, stop), self.history[start:stop])

    def copy_(self, other: Self) -> None:
        self.cache.copy_(other.cache)
        self.history.copy_(other.history)


@dataclass(frozen=True)
class Conv:
    # [outputs, taps * channels], oldest tap first; or as `winograd.prepare` gives it.
    weight: Tensor
    bias: Tensor
    taps: Taps
    # Its part of `CodecState.history`.
    past: slice

    def past_in(self, history: Tensor, x: Tensor) -> Tensor:
        steps = (self.taps.count - 1) * self.taps.dilation
        past: Tensor = history[:, self.past].unflatten(1, (steps, x.shape[2]))
        return past


def codebook(weights: Weights, sums: str) -> Tensor:
    usage = weights.stored("cluster_usage").float().clamp(min=1e-5)
    return weights.stored(sums).float() / usage[:, None]


class Codec:
    def __init__(self, runtime: Runtime, config: Mapping[str, Any], weights: Weights) -> None:
        self._runtime, self._weights = runtime, weights
        self._n_history = 0
        # The receptive field, in frames, of the layers after the transformer.
        self._receptive_frames = 0.0
        self.frame_samples = 1

        codebooks = []
        for group in range(config["num_quantizers"]):
            part = weights.under("quantizer.rvq_rest" if group else "quantizer.rvq_first")
            book = codebook(part.under(f"vq.layers.{max(group - 1, 0)}._codebook"), "embedding_sum")
            codebooks.append(
                weights.place(book @ part.stored("output_proj.weight")[..., 0].float().T)
            )
        self._codebooks, self._codebook_size = torch.cat(codebooks), len(codebooks[0])
        self._offsets = torch.arange(len(codebooks), device=runtime.device) * self._codebook_size

        self._first = self._conv("pre_conv")
        inner = weights.under("pre_transformer")
        self._transformer = Decoder(runtime, Shape.from_config(config), inner)
        self._input_proj = inner["input_proj.weight"], inner["input_proj.bias"]
        self._output_proj = inner["output_proj.weight"], inner["output_proj.bias"]

        self._upsamplers = []
        for index, factor in enumerate(config["upsampling_ratios"]):
            upsample = self._transposed(f"upsample.{index}.0", factor)
            block = weights.under(f"upsample.{index}.1")
            tensors = {name: block[name] for name in block.names()}
            self._upsamplers.append(
                (upsample, self._depthwise(f"upsample.{index}.1.dwconv"), tensors)
            )

        self._widen = self._conv("decoder.0")
        self._blocks = []
        for index, factor in enumerate(config["upsample_rates"], start=1):
            name = f"decoder.{index}.block"
            upsample = self._transposed(f"{name}.1", factor, f"{name}.0")
            units = [
                (
                    self._residual_conv(f"{name}.{unit}.conv1", f"{name}.{unit}.act1", dilation),
                    self._conv(f"{name}.{unit}.conv2", f"{name}.{unit}.act2"),
                )
                for unit, dilation in enumerate(_DILATIONS, start=2)
            ]
            self._blocks.append((upsample, units))
        count = len(self._blocks)
        self._last = self._conv(f"decoder.{count + 2}", f"decoder.{count + 1}")

    def new_state(self, rows: int) -> CodecState:
        slots = self._transformer.shape.window
        assert slots is not None
        history = self._codebooks.new_zeros(rows, self._n_history)
        return CodecState(self._transformer.new_cache(rows, slots), history)

    def __call__(self, codes: Tensor, state: CodecState) -> Tensor:
        """The float32 samples, [rows, samples], of the next codes, [rows, frames, groups]."""
        return self._waveform(self._latents(codes, state), state.history)

    def after(self, codes: Tensor) -> CodecState:
        """The state of one row after decoding `codes`, [frames, groups]."""
        state, codes = self.new_state(1), codes.to(self._runtime.device)[None]
        full = CodecState(self._transformer.new_cache(1, codes.shape[1]), state.history)
        self._waveform(
            self._latents(codes, full)[:, -math.ceil(self._receptive_frames) :], state.history
        )
        kept = torch.arange(codes.shape[1], device=codes.device)[-state.cache.slots :]
        state.cache.entries[:, :, :, kept % state.cache.slots] = full.cache.entries[:, :, :, kept]
        state.cache.lengths.copy_(full.cache.lengths)
        return state

    def _latents(self, codes: Tensor, state: CodecState) -> Tensor:
        linear, transformer = self._runtime.linear, self._transformer
        # The end-of-speech code is outside the codebooks. Its frame is decoded but discarded.
        places = codes.clamp(max=self._codebook_size - 1) + self._offsets
        x = functional.embedding(places, self._codebooks).sum(2)
        x = linear(self._apply(self._first, x, state.history), *self._input_proj)
        x = transformer(x, state.cache, normed=False)
        return linear(x, *self._output_proj, norm=transformer.norm, eps=transformer.shape.eps)

    def _waveform(self, x: Tensor, history: Tensor) -> Tensor:
        rows, channels = len(x), x.shape[2]
        for upsample, mix, block in self._upsamplers:
            x = self._apply(upsample, x, history).view(rows, -1, channels)
            y = (self._windows(mix, x, history) * mix.weight).unflatten(2, (-1, channels)).sum(2)
            y = functional.layer_norm(
                y + mix.bias, (channels,), block["norm.weight"], block["norm.bias"], 1e-6
            )
            y = functional.linear(y, block["pwconv1.weight"], block["pwconv1.bias"])
            y = functional.linear(
                functional.gelu(y), block["pwconv2.weight"], block["pwconv2.bias"]
            )
            x = torch.addcmul(x, y, block["gamma"])
        x = self._apply(self._widen, x, history)
        return self._from_block(0, x, history)

    def _from_block(self, index: int, x: Tensor, history: Tensor) -> Tensor:
        if index == len(self._blocks):
            return self._apply(self._last, x, history)[..., 0].float().clamp(-1, 1)
        upsample, units = self._blocks[index]
        most = max(1, _CACHED_VALUES // (x.shape[1] * len(upsample.bias)))
        if x.is_cpu and len(x) > most:
            parts = zip(x.split(most), history.split(most), strict=True)
            return torch.cat([self._from_block(index, *part) for part in parts])
        x = self._apply(upsample, x, history).view(len(x), -1, x.shape[2] // 2)
        for wide, narrow in units:
            x = x + self._apply(narrow, self._apply(wide, x, history), history)
        return self._from_block(index + 1, x, history)

    def _apply(self, conv: Conv, x: Tensor, history: Tensor) -> Tensor:
        if conv.weight.ndim == 3:
            x = with_left_context(x, conv.past_in(history, x), conv.taps)
            return winograd.convolve(x, conv.weight, conv.bias, conv.taps.dilation)
        return functional.linear(self._windows(conv, x, history), conv.weight, conv.bias)

    def _windows(self, conv: Conv, x: Tensor, history: Tensor) -> Tensor:
        return self._runtime.windows(x, conv.past_in(history, x), conv.taps)

    def _residual_conv(self, name: str, snake: str, dilation: int) -> Conv:
        """These convolutions are most of the codec's work, so a CPU uses Winograd's algorithm."""
        conv = self._conv(name, snake, dilation)
        if not self._runtime.fast_cpu_paths or conv.taps.count != winograd.TAPS:
            return conv
        return replace(conv, weight=winograd.prepare(conv.weight.unflatten(1, (winograd.TAPS, -1))))

    def _conv(self, name: str, snake: str = "", dilation: int = 1) -> Conv:
        weight = self._weights[f"{name}.conv.weight"].transpose(1, 2)
        return self._register(weight, self._weights[f"{name}.conv.bias"], snake, dilation)

    def _depthwise(self, name: str) -> Conv:
        weight = self._weights[f"{name}.conv.weight"].permute(1, 2, 0)
        return self._register(weight, self._weights[f"{name}.conv.bias"], "", 1)

    def _transposed(self, name: str, factor: int, snake: str = "") -> Conv:
        """A transposed convolution, as an ordinary one that outputs `factor` steps per input."""
        # [channels, outputs, taps, factor], newest tap first.
        weight = self._weights[f"{name}.conv.weight"].unflatten(2, (-1, factor))
        weight = weight.flip(2).permute(3, 1, 2, 0).flatten(0, 1)
        conv = self._register(weight, self._weights[f"{name}.conv.bias"].repeat(factor), snake, 1)
        self.frame_samples *= factor
        return conv

    def _register(self, weight: Tensor, bias: Tensor, snake: str, dilation: int) -> Conv:
        """Allocate left context in the history for a convolution of [outputs, taps, channels]."""
        _, taps, channels = weight.shape
        steps = (taps - 1) * dilation
        past = slice(self._n_history, self._n_history + steps * channels)
        self._n_history = past.stop
        self._receptive_frames += steps / self.frame_samples
        curve = None
        if snake:
            alpha, beta = (self._weights.stored(f"{snake}.{n}").float() for n in ("alpha", "beta"))
            curve = self._weights.place(alpha.exp()), self._weights.place(1 / (beta.exp() + 1e-9))
        return Conv(weight.flatten(1).contiguous(), bias, Taps(taps, dilation, curve), past)
