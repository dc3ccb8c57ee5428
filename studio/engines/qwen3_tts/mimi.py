"""The codec's Mimi encoder: a reference recording's codes. It runs once per voice, on the CPU."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.qwen3_tts.codec import codebook
from studio.runtime.attention import torch_attention
from studio.runtime.weights import Weights


def encode(samples: Tensor, groups: int, config: Mapping[str, Any], net: Weights) -> Tensor:
    """The codes, [frames, groups]. An incomplete last frame is padded."""
    x = _convolve(samples[None], config, net.under("encoder.layers")).T
    for index in range(config["num_hidden_layers"]):
        x = _layer(x, config, net.under(f"encoder_transformer.layers.{index}"))
    x = _conv(net, "downsample", x.T, stride=2, fill="replicate").T
    semantic = config["num_semantic_quantizers"]
    codes = []
    for kind, count in (("semantic", semantic), ("acoustic", groups - semantic)):
        part = net.under(f"quantizer.{kind}_residual_vector_quantizer")
        left = x @ part["input_proj.weight"][..., 0].T
        for index in range(count):
            book = codebook(part.under(f"layers.{index}.codebook"), "embed_sum")
            codes.append(torch.cdist(left, book).argmin(1))
            left = left - book[codes[-1]]
    return torch.stack(codes, dim=1)


def _conv(
    net: Weights, name: str, x: Tensor, stride: int = 1, dilation: int = 1, fill: str = "constant"
) -> Tensor:
    weight = net[f"{name}.conv.weight"]
    before = (weight.shape[2] - 1) * dilation + 1 - stride
    x = functional.pad(x, (before, -x.shape[1] % stride), mode=fill)
    return functional.conv1d(x, weight, net.get(f"{name}.conv.bias"), stride, dilation=dilation)


def _convolve(x: Tensor, config: Mapping[str, Any], net: Weights) -> Tensor:
    elu = functional.elu
    # The checkpoint's layer indices count the activations too.
    x, index = _conv(net, "0", x), 1
    for stride in reversed(config["upsampling_ratios"]):
        for depth in range(config["num_residual_layers"]):
            dilation = config["dilation_growth_rate"] ** depth
            inner = _conv(net, f"{index}.block.1", elu(x), dilation=dilation)
            x, index = x + _conv(net, f"{index}.block.3", elu(inner)), index + 1
        x, index = _conv(net, str(index + 1), elu(x), stride), index + 2
    return _conv(net, str(index + 1), elu(x))


def _layer(x: Tensor, config: Mapping[str, Any], net: Weights) -> Tensor:
    def norm(name: str) -> Tensor:
        gain, bias = net[f"{name}.weight"], net[f"{name}.bias"]
        return functional.layer_norm(x, gain.shape, gain, bias, config["norm_eps"])

    size, theta = config["head_dim"], (config.get("rope_parameters") or config)["rope_theta"]
    angles = torch.arange(len(x))[:, None, None] * theta ** (-torch.arange(0, size, 2) / size)
    cos, sin = angles.cos().repeat(1, 1, 2), torch.cat([-angles.sin(), angles.sin()], dim=2)
    normed = norm("input_layernorm")
    q, k, v = (
        (normed @ net[f"self_attn.{part}_proj.weight"].T).view(1, len(x), -1, size)
        for part in "qkv"
    )
    q, k = (heads * cos + heads.roll(size // 2, dims=-1) * sin for heads in (q, k))
    mixed = torch_attention(q, k, v, causal=True)[0].flatten(1) @ net["self_attn.o_proj.weight"].T
    x = x + mixed * net["self_attn_layer_scale.scale"]
    inner = functional.gelu(norm("post_attention_layernorm") @ net["mlp.fc1.weight"].T)
    return x + inner @ net["mlp.fc2.weight"].T * net["mlp_layer_scale.scale"]
