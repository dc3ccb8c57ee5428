"""Whisper's encoder and decoder in torch, on the shared attention."""

import json
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import conv1d, gelu, layer_norm

from studio.runtime.decoder import Cache
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights

Affine = tuple[Tensor, Tensor]


def _affine(weights: Weights, *names: str) -> Affine:
    """The named layers, concatenated into one. Whisper's key projections have no bias."""
    parts = [(weights[f"{name}.weight"], weights.get(f"{name}.bias")) for name in names]
    biases = [weight.new_zeros(len(weight)) if bias is None else bias for weight, bias in parts]
    return torch.cat([weight for weight, _ in parts]), torch.cat(biases)


def _normed(x: Tensor, norm: Affine) -> Tensor:
    return layer_norm(x, x.shape[-1:], *norm)


class _Layer:
    def __init__(self, weights: Weights) -> None:
        self.attention_norm = _affine(weights, "self_attn_layer_norm")
        self.qkv = _affine(weights.under("self_attn"), "q_proj", "k_proj", "v_proj")
        self.out = _affine(weights, "self_attn.out_proj")
        self.mlp_norm = _affine(weights, "final_layer_norm")
        self.up, self.down = _affine(weights, "fc1"), _affine(weights, "fc2")


class _DecoderLayer(_Layer):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self.cross_norm = _affine(weights, "encoder_attn_layer_norm")
        cross = weights.under("encoder_attn")
        self.cross_q, self.cross_kv = _affine(cross, "q_proj"), _affine(cross, "k_proj", "v_proj")
        self.cross_out = _affine(cross, "out_proj")


class Network:
    def __init__(self, runtime: Runtime, folder: Path) -> None:
        self.runtime = runtime
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        weights = runtime.weights(folder)
        encoder, decoder = weights.under("model.encoder"), weights.under("model.decoder")
        self.heads: int = config["decoder_attention_heads"]
        self._head_dim = config["d_model"] // self.heads
        self._convolutions = _affine(encoder, "conv1"), _affine(encoder, "conv2")
        self._audio_positions = encoder["embed_positions.weight"]
        self._encoder = [
            _Layer(encoder.under(f"layers.{n}")) for n in range(config["encoder_layers"])
        ]
        self._encoder_norm = _affine(encoder, "layer_norm")
        self._embeddings = decoder["embed_tokens.weight"]
        self._text_positions = decoder["embed_positions.weight"]
        self._decoder = [
            _DecoderLayer(decoder.under(f"layers.{n}")) for n in range(config["decoder_layers"])
        ]
        self._decoder_norm = _affine(decoder, "layer_norm")
        self.layers = len(self._decoder)

    def encode(self, features: Tensor) -> Tensor:
        """From [rows, mels, frames] to states as [rows, frames / 2, width]."""
        linear = self.runtime.linear
        x = gelu(conv1d(features, *self._convolutions[0], padding=1))
        x = gelu(conv1d(x, *self._convolutions[1], stride=2, padding=1)).transpose(1, 2)
        x = x.contiguous() + self._audio_positions[: x.shape[1]]
        for layer in self._encoder:
            q, k, v = self._split(linear(_normed(x, layer.attention_norm), *layer.qkv), 3)
            x = linear(self.runtime.attention(q, k, v).flatten(2), *layer.out, residual=x)
            x = self._mlp(x, layer)
        return _normed(x, self._encoder_norm)

    def cross_kv(self, states: Tensor) -> Tensor:
        """Cross-attention's KV cache, as [layers, 2, rows, positions, heads, head size]."""
        projected = (self.runtime.linear(states, *layer.cross_kv) for layer in self._decoder)
        return torch.stack([self._split(x, 2) for x in projected])

    def new_cache(self, rows: int, slots: int) -> Cache:
        entries = self._embeddings.new_zeros(
            self.layers, 2, rows, slots, self.heads, self._head_dim
        )
        return Cache(entries, torch.zeros(rows, dtype=torch.int64, device=entries.device))

    def decode(
        self,
        tokens: Tensor,
        cross_kv: Tensor,
        cache: Cache,
        queries: Mapping[int, Tensor] | None = None,
    ) -> Tensor:
        """Append tokens [rows, n] to a cache whose rows are of one length; return hidden states.

        A layer whose number is in `queries` stores its cross-attention queries there.
        """
        linear, attention = self.runtime.linear, self.runtime.attention
        positions = cache.lengths[0] + torch.arange(tokens.shape[1], device=tokens.device)
        cache.lengths.add_(tokens.shape[1])
        x = self._embeddings[tokens] + self._text_positions[positions]
        for n, layer in enumerate(self._decoder):
            qkv = self._split(linear(_normed(x, layer.attention_norm), *layer.qkv), 3)
            cache.entries[n][:, :, positions] = qkv[1:]
            mixed = attention(qkv[0], *cache.entries[n], causal=True, lengths=cache.lengths)
            x = linear(mixed.flatten(2), *layer.out, residual=x)
            (q,) = self._split(linear(_normed(x, layer.cross_norm), *layer.cross_q), 1)
            if queries and n in queries:
                queries[n][:, positions] = q
            x = linear(attention(q, *cross_kv[n]).flatten(2), *layer.cross_out, residual=x)
            x = self._mlp(x, layer)
        return x

    def logits(self, hidden: Tensor) -> Tensor:
        return self.runtime.linear(_normed(hidden, self._decoder_norm), self._embeddings)

    def _split(self, x: Tensor, parts: int) -> Tensor:
        """[parts, rows, positions, heads, head size]."""
        return torch.unflatten(x, -1, (parts, -1, self._head_dim)).movedim(2, 0)

    def _mlp(self, x: Tensor, layer: _Layer) -> Tensor:
        linear = self.runtime.linear
        return linear(gelu(linear(_normed(x, layer.mlp_norm), *layer.up)), *layer.down, residual=x)
