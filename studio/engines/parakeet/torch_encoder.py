"""Parakeet's features and FastConformer encoder in torch, for padded batches of windows."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from studio.engines.parakeet import features
from studio.engines.parakeet.checkpoint import (
    MAX_FRAMES,
    SEPARABLE_LAYERS,
    SUBSAMPLING,
    Checkpoint,
    depthwise_with_norm,
)
from studio.runtime.weights import Weights

Affine = tuple[Tensor, Tensor]

# Subsampling needs 50 MB for each window, far more than the layers do, so it takes a few at a time.
_SUBSAMPLED_ROWS = 4
# These accept an additive bias. So does cuDNN's, but it compiles a kernel for each new shape.
_ATTENTION_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def affine(weights: Weights, name: str) -> Affine:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


def _padding(lengths: Tensor, size: int) -> Tensor:
    """True beyond each row's length, as [rows, size]."""
    return torch.arange(size, device=lengths.device) >= lengths[:, None]


def _normed(x: Tensor, norm: Affine) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], *norm)


class _FeedForward:
    def __init__(self, weights: Weights, name: str) -> None:
        self._norm = affine(weights, f"norm_{name}")
        self._up = weights[f"{name}.linear1.weight"]
        # A Conformer adds half of each feed-forward module's output.
        self._down = weights[f"{name}.linear2.weight"] / 2

    def __call__(self, x: Tensor) -> Tensor:
        inner = functional.silu(functional.linear(_normed(x, self._norm), self._up), inplace=True)
        return functional.linear(inner, self._down)


class _Attention:
    """Self-attention with Transformer-XL's relative positions."""

    def __init__(self, weights: Weights, checkpoint: Checkpoint, positions: Tensor) -> None:
        self._norm, own = affine(weights, "norm_self_att"), weights.under("self_attn")
        self._qkv = torch.cat([own[f"{part}_proj.weight"] for part in "qkv"])
        self._out = own["o_proj.weight"]
        self._content_bias, self._position_bias = own["bias_u"][:, None], own["bias_v"][:, None]
        self._heads = checkpoint.heads, checkpoint.head_size
        projection = own.stored("relative_k_proj.weight").to(positions)
        projected = positions @ projection.T * checkpoint.head_size**-0.5
        self._positions = own.place(projected.view(-1, *self._heads).transpose(0, 1))

    def __call__(self, x: Tensor, mask: Tensor) -> Tensor:
        rows, n, _ = x.shape
        qkv = functional.linear(_normed(x, self._norm), self._qkv)
        q, k, v = qkv.view(rows, n, 3, *self._heads).permute(2, 0, 3, 1, 4)
        positions = self._positions[:, MAX_FRAMES - n : MAX_FRAMES + n]
        queries = (q + self._position_bias).transpose(0, 1).flatten(1, 2)
        by_distance = torch.bmm(queries, positions.mT)
        # Query i finds key j in column n - 1 - i + j, so each row starts one column earlier.
        strides = 2 * n * n, rows * 2 * n * n, 2 * n - 1, 1
        by_key = by_distance.as_strided((rows, len(positions), n, n), strides, n - 1)
        attended = functional.scaled_dot_product_attention(
            q + self._content_bias, k, v, attn_mask=by_key + mask
        )
        return functional.linear(attended.transpose(1, 2).flatten(2), self._out)


class _Convolution:
    def __init__(self, weights: Weights, layer: str) -> None:
        own = weights.under(layer)
        self._norm = affine(own, "norm_conv")
        self._up, self._down = (own[f"conv.pointwise_conv{n}.weight"][..., 0] for n in (1, 2))
        folded = depthwise_with_norm(lambda name: weights.stored(name).float(), layer)
        self._depthwise, self._bias = map(weights.place, folded)

    def __call__(self, x: Tensor, padding: Tensor) -> Tensor:
        x = functional.glu(functional.linear(_normed(x, self._norm), self._up))
        x = x.masked_fill_(padding[..., None], 0).mT
        reach, channels = self._depthwise.shape[-1] // 2, len(self._depthwise)
        x = functional.conv1d(x, self._depthwise, self._bias, padding=reach, groups=channels)
        return functional.linear(functional.silu(x, inplace=True).mT.contiguous(), self._down)


class _Layer:
    def __init__(self, weights: Weights, n: int, checkpoint: Checkpoint, positions: Tensor) -> None:
        own = weights.under(name := f"encoder.layers.{n}")
        self._first, self._last = (_FeedForward(own, f"feed_forward{n}") for n in (1, 2))
        self._attention = _Attention(own, checkpoint, positions)
        self._convolution = _Convolution(weights, name)
        self._norm = affine(own, "norm_out")

    def __call__(self, x: Tensor, padding: Tensor, mask: Tensor) -> Tensor:
        x += self._first(x)
        x += self._attention(x, mask)
        x += self._convolution(x, padding)
        x += self._last(x)
        return _normed(x, self._norm)


class Encoder:
    def __init__(self, weights: Weights, checkpoint: Checkpoint) -> None:
        self._dtype = weights.dtype
        self._hann, self._filters, positions = (
            torch.from_numpy(array).to(weights.device)
            for array in (
                features.HANN,
                features.filters(checkpoint.n_mels),
                checkpoint.relative_positions(),
            )
        )
        subsampling = weights.under("encoder.subsampling")
        self._first = affine(subsampling, "layers.0")
        self._separable = [
            [affine(subsampling, f"layers.{n}") for n in stage] for stage in SEPARABLE_LAYERS
        ]
        self._input = affine(subsampling, "linear")
        self._layers = [_Layer(weights, n, checkpoint, positions) for n in range(checkpoint.layers)]
        self._output = affine(weights, "encoder_projector")

    def log_mel(self, samples: Tensor, n_samples: Tensor) -> Tensor:
        """What `features.log_mel` gives, as [rows, frames, mels], with zeros as padding."""
        previous = functional.pad(samples[:, :-1], (1, 0))
        emphasised = samples - features.PRE_EMPHASIS * previous
        emphasised.masked_fill_(_padding(n_samples, samples.shape[1]), 0)
        padded = functional.pad(emphasised, (features.N_FFT // 2,) * 2)
        frames = padded.unfold(1, features.N_FFT, features.HOP)[:, :-1]
        power = torch.fft.rfft(frames * self._hann).abs().square_()
        level: Tensor = (power @ self._filters.T + features.LOG_GUARD).log_()
        n_frames = n_samples // features.HOP
        padding, count = _padding(n_frames, level.shape[1])[..., None], n_frames[:, None, None]
        # Measured from its first frame, a constant band is exactly zero and has no rounding error.
        level = (level - level[:, :1]).masked_fill_(padding, 0)
        level = (level - level.sum(1, keepdim=True) / count).masked_fill_(padding, 0)
        deviation = (level.square().sum(1, keepdim=True) / (count - 1)).sqrt_()
        return level / (deviation + features.DEVIATION_GUARD)

    def __call__(self, samples: Tensor, n_samples: Tensor) -> tuple[Tensor, Tensor]:
        """The joint network's inputs as [rows, frames, width], and each row's count of frames."""
        n_frames = n_samples // features.HOP
        mel = self.log_mel(samples, n_samples).to(self._dtype)
        parts = zip(mel.split(_SUBSAMPLED_ROWS), n_frames.split(_SUBSAMPLED_ROWS), strict=True)
        x = torch.cat([self._subsample(*part) for part in parts])
        lengths = (n_frames + SUBSAMPLING - 1) // SUBSAMPLING
        padding = _padding(lengths, x.shape[1])
        mask = torch.zeros_like(padding, dtype=x.dtype).masked_fill_(padding, -torch.inf)
        with sdpa_kernel(_ATTENTION_KERNELS):
            for layer in self._layers:
                x = layer(x, padding, mask[:, None, None])
        return functional.linear(x, *self._output), lengths

    def _subsample(self, mel: Tensor, lengths: Tensor) -> Tensor:
        x = functional.conv2d(mel[:, None], *self._first, stride=2, padding=1).relu_()
        for depthwise, pointwise in self._separable:
            lengths = (lengths + 1) // 2
            x.masked_fill_(_padding(lengths, x.shape[2])[:, None, :, None], 0)
            x = functional.conv2d(x, *depthwise, stride=2, padding=1, groups=x.shape[1])
            x = functional.conv2d(x, *pointwise).relu_()
        return functional.linear(x.transpose(1, 2).flatten(2), *self._input)
