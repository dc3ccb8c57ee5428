"""Kokoro's text encoders and prosody predictor: duration, pitch and energy from phonemes.

Each row of a batch holds several utterances, packed with a gap after each. `segment_ids` holds the
index of the utterance at each position, or -1 in a gap.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.adain import AdaINProjections, PackedBatch
from studio.engines.kokoro.layers import Layers
from studio.engines.kokoro.weights import Weights

_ALBERT = "bert/encoder/albert_layer_groups.0/albert_layers.0"
_N_PASSES, _N_HEADS = 12, 12
# Extra LSTM inputs that are 1 in a gap. One would do, but eight keep rows aligned in memory.
_FLAGS = 8
# From [rows, steps, inputs] to both directions' outputs.
LSTM = Callable[[Tensor], Tensor]


class ProsodyPredictor:
    """Always in float32: durations are rounded to frames, and must not vary with the batch."""

    def __init__(
        self, weights: Weights, device: torch.device, place_lstm: Callable[[torch.nn.LSTM], LSTM]
    ) -> None:
        """`place_lstm` moves an LSTM from the CPU to the device."""
        self._projections = AdaINProjections(weights, device)
        names = [key.removesuffix(".state") for key in weights if key.endswith(".state")]
        self._lstms = {name: place_lstm(_lstm(weights, name)) for name in names}
        for role in ("weight", "bias"):
            parts = [f"{_ALBERT}/attention/{part}.{role}" for part in ("query", "key", "value")]
            weights[f"{_ALBERT}/attention/all.{role}"] = torch.cat(list(map(weights.pop, parts)))
        self._layers = Layers(weights, device, torch.float32, torch.float32)

    def encode(
        self, tokens: Tensor, segment_ids: Tensor, prosody_styles: Tensor, speeds: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each token: text features, the input of `pitch_and_energy`, and the duration."""
        params = self._projections.split(self._projections.table(prosody_styles))
        prosody_style, used = prosody_styles[segment_ids], segment_ids >= 0
        x = self._layers.linear("bert_encoder", self._albert(tokens, segment_ids))
        x = torch.cat([x, prosody_style], 2)
        for index in (0, 2, 4):
            x = self._run_lstm(f"predictor/text_encoder/lstms.{index}", x, used)
            gain, shift = params[f"predictor/text_encoder/lstms.{index + 1}"][segment_ids].chunk(
                2, 2
            )
            x = torch.cat(
                [functional.layer_norm(x, x.shape[2:]) * (gain + 1) + shift, prosody_style], 2
            )
        logits = self._layers.linear(
            "predictor/duration_proj/linear_layer", self._run_lstm("predictor/lstm", x, used)
        )
        durations = (logits.sigmoid().sum(2) / speeds[segment_ids]).round().clamp_min(1).long()
        return self._text_features(tokens, used).flatten(0, 1), x.flatten(0, 1), durations.flatten()

    def pitch_and_energy(self, x: Tensor, segment_ids: Tensor, prosody_styles: Tensor) -> Tensor:
        """Predict both curves, [2, 2 * frames], from features repeated for each frame."""
        packed = PackedBatch(
            segment_ids.flatten(), self._projections.split(self._projections.table(prosody_styles))
        )
        shared, curves = self._run_lstm("shared", x, segment_ids >= 0).flatten(0, 1), []
        for name in ("F0", "N"):
            curve = shared
            for index in range(3):
                curve = self._layers.block(f"{name}.{index}", curve, packed)
            curves.append(self._layers.linear(f"{name}_proj", curve).flatten())
        return torch.stack(curves)

    def _albert(self, tokens: Tensor, segment_ids: Tensor) -> Tensor:
        linear = self._layers.linear
        words, kinds, places = (
            self._layers.weights[f"bert/embeddings/{name}_embeddings.weight"]
            for name in ("word", "token_type", "position")
        )
        together = segment_ids[:, :, None] == segment_ids[:, None]
        before = torch.where(segment_ids >= 0, together.tril(-1).sum(2), 0)
        mask = torch.where(together[:, None], 0.0, -torch.inf)
        x = words[tokens] + kinds[0] + places[before]
        x = self._norm("bert/embeddings/LayerNorm", x, 1e-12)
        x = linear("bert/encoder/embedding_hidden_mapping_in", x)
        for _ in range(_N_PASSES):
            heads = linear(f"{_ALBERT}/attention/all", x).unflatten(2, (3, _N_HEADS, -1))
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            seen = functional.scaled_dot_product_attention(query, key, value, mask)
            x = x + linear(f"{_ALBERT}/attention/dense", seen.transpose(1, 2).flatten(2))
            x = self._norm(f"{_ALBERT}/attention/LayerNorm", x, 1e-12)
            wide = functional.gelu(linear(f"{_ALBERT}/ffn", x), approximate="tanh")
            x = x + linear(f"{_ALBERT}/ffn_output", wide)
            x = self._norm(f"{_ALBERT}/full_layer_layer_norm", x, 1e-12)
        return x

    def _text_features(self, tokens: Tensor, used: Tensor) -> Tensor:
        x = self._layers.weights["text_encoder/embedding.weight"][tokens]
        for index in range(3):
            name = f"text_encoder/cnn.{index}/cnn.{index}"
            x = self._layers.convolve(f"{name}.0", x * used[..., None])
            x = functional.leaky_relu(self._norm(f"{name}.1", x, 1e-5), 0.2)
        return self._run_lstm("text_encoder/lstm", x, used)

    def _norm(self, name: str, x: Tensor, epsilon: float) -> Tensor:
        weight, bias = (self._layers.weights[f"{name}.{role}"] for role in ("weight", "bias"))
        return functional.layer_norm(x, weight.shape, weight, bias, epsilon)

    def _run_lstm(self, name: str, x: Tensor, used: Tensor) -> Tensor:
        flags = (~used)[..., None].expand(-1, -1, _FLAGS).float()
        return self._lstms[name](torch.cat([x, flags], 2))


def plain_lstm(lstm: torch.nn.LSTM, device: torch.device) -> LSTM:
    lstm = lstm.to(device)
    return lambda x: lstm(x)[0]


def _lstm(weights: Weights, name: str) -> torch.nn.LSTM:
    """Build a bidirectional LSTM, removing its tensors from `weights`.

    The gap flags close the input and forget gates, so both directions enter each utterance with a
    zero state. Unlike torch's `PackedSequence`, this keeps shapes fixed, as a CUDA graph needs.
    """
    inputs, states, biases = (weights.pop(f"{name}.{role}") for role in ("input", "state", "bias"))
    width = states.shape[2]
    # ONNX has the gates as input, output, forget, cell; torch has the output gate last.
    order = torch.arange(4 * width).view(4, -1)[[0, 2, 3, 1]].flatten()
    inputs = functional.pad(inputs, (0, _FLAGS))
    inputs[:, :width, -_FLAGS:] = inputs[:, 2 * width : 3 * width, -_FLAGS:] = -20
    stored = {"weight_ih": inputs, "weight_hh": states}
    stored["bias_ih"], stored["bias_hh"] = biases.chunk(2, 1)
    lstm = torch.nn.LSTM(inputs.shape[2], width, batch_first=True, bidirectional=True)
    lstm.load_state_dict(
        {
            f"{role}_l0{suffix}": both[direction, order]
            for role, both in stored.items()
            for direction, suffix in enumerate(("", "_reverse"))
        }
    )
    return lstm.requires_grad_(False).eval()
