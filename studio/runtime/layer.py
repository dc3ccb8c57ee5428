"""The sizes of a Llama-family transformer, and the weights of one of its layers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from studio.errors import ModelUnavailable
from studio.runtime.weights import Weights


@dataclass(frozen=True)
class Shape:
    layers: int
    heads: int
    kv_heads: int
    head_dim: int
    eps: float
    rope_theta: float
    # The sliding attention window, including the current position.
    window: int | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """From a config.json as transformers 4 or 5 writes it."""
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        kind, activation = rope.get("rope_type", "default"), config.get("hidden_act", "silu")
        if (kind, activation) != ("default", "silu"):
            raise ModelUnavailable(
                f"This checkpoint has {kind} rotary positions and {activation} activations. "
                "Choose one with default positions and silu."
            )
        heads = config["num_attention_heads"]
        return cls(
            layers=config["num_hidden_layers"],
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head_dim=config.get("head_dim") or config["hidden_size"] // heads,
            eps=config["rms_norm_eps"],
            rope_theta=rope.get("rope_theta") or config["rope_theta"],
            window=config.get("sliding_window") if config.get("use_sliding_window", True) else None,
        )


class Layer:
    """One layer's weights, with the projections that share an input concatenated."""

    def __init__(self, weights: Weights, shape: Shape, norms: tuple[str, str]) -> None:
        self.attention_norm, self.mlp_norm = (weights[f"{name}.weight"] for name in norms)
        attention, mlp = weights.under("self_attn"), weights.under("mlp")
        self.qkv = _joined(attention, "q_proj", "k_proj", "v_proj")
        # [query and key heads, head size]: the gains of the per-head RMSNorm (QK norm).
        self.gains = None
        if "q_norm.weight" in attention:
            q, k = attention["q_norm.weight"], attention["k_norm.weight"]
            self.gains = torch.cat([q.expand(shape.heads, -1), k.expand(shape.kv_heads, -1)])
        self.out = _scaled(weights, "self_attn.o_proj", "self_attn_layer_scale.scale")
        self.gate_up = _joined(mlp, "gate_proj", "up_proj")
        self.down = _scaled(weights, "mlp.down_proj", "mlp_layer_scale.scale")


def _joined(weights: Weights, *names: str) -> tuple[Tensor, Tensor | None]:
    parts = [weights[f"{name}.weight"] for name in names]
    biases = [weights.get(f"{name}.bias") for name in names]
    if all(bias is None for bias in biases):
        return torch.cat(parts), None
    filled = [p.new_zeros(len(p)) if b is None else b for p, b in zip(parts, biases, strict=True)]
    return torch.cat(parts), torch.cat(filled)


def _scaled(weights: Weights, name: str, scale_name: str) -> tuple[Tensor, Tensor | None]:
    weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    if (scale := weights.get(scale_name)) is None:
        return weight, bias
    return weight * scale[:, None], None if bias is None else bias * scale
