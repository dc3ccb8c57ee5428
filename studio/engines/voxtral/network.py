"""Voxtral Realtime's network, run one step at a time."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu

from studio.engines.voxtral.features import LogMel
from studio.engines.voxtral.framing import CONTEXT_FRAMES, Framing
from studio.runtime.decoder import Cache, Decoder
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights

_KERNEL = 3
_DELAY_THETA = 10_000


@dataclass(frozen=True)
class StreamState:
    """One stream's encoder and decoder KV caches. Updated in place, as CUDA graphs require."""

    audio: Cache
    text: Cache
    # [layers, hidden]: the adaptive RMSNorm gains that condition the decoder on the delay.
    scales: Tensor

    def copy_(self, other: "StreamState") -> None:
        self.audio.copy_(other.audio)
        self.text.copy_(other.text)
        self.scales.copy_(other.scales)


class Network:
    def __init__(self, runtime: Runtime, folder: Path) -> None:
        self.runtime = runtime
        config = _read(folder / "config.json")
        mel = _read(folder / "processor_config.json")["feature_extractor"]
        self.framing = Framing(
            mel["sampling_rate"], mel["hop_length"], mel["n_fft"], config["audio_length_per_tok"]
        )
        self.default_delay: int = config["default_num_delay_tokens"]
        self._stacked: int = config["downsample_factor"]
        self._mel = LogMel(
            self.framing, mel["feature_size"], mel["global_log_mel_max"], runtime.device
        )
        weights = runtime.weights(folder)
        audio, text = weights.under("audio_tower"), weights.under("language_model.model")
        self._convolutions = [_as_linear(audio.under(f"embedder.conv{n}")) for n in (1, 2)]
        norms = ("self_attn_layer_norm", "final_layer_norm")
        self._encoder = Decoder(runtime, Shape.from_config(config["audio_config"]), audio, norms)
        self._adapter = [weights[f"multi_modal_projector.linear_{n}.weight"] for n in (1, 2)]
        self._decoder = Decoder(runtime, Shape.from_config(config["text_config"]), text)
        self.embeddings = text["embed_tokens.weight"]
        self._conditioners = [
            [text.stored(f"layers.{layer}.ada_rms_norm.linear{n}.weight").float() for n in (1, 2)]
            for layer in range(self._decoder.shape.layers)
        ]

    def new_state(self, n_steps: int | None = None) -> StreamState:
        """Caches for `n_steps` steps, or if None, ring buffers for a stream of any length."""

        def cache(decoder: Decoder, per_step: int) -> Cache:
            assert decoder.shape.window
            ring = decoder.shape.window + per_step - 1
            return decoder.new_cache(1, min(ring, n_steps * per_step) if n_steps else ring)

        scales = self.embeddings.new_ones(len(self._conditioners), self.embeddings.shape[1])
        return StreamState(cache(self._encoder, self._stacked), cache(self._decoder, 1), scales)

    def reset(self, state: StreamState, delay: int) -> None:
        half = self.embeddings.shape[1] // 2
        angles = delay * torch.exp(-math.log(_DELAY_THETA) * torch.arange(half) / half)
        code = torch.cat([angles.cos(), angles.sin()])
        state.scales.copy_(torch.stack([1 + b @ gelu(a @ code) for a, b in self._conditioners]))
        state.audio.lengths.zero_()
        state.text.lengths.zero_()

    def step(self, window: Tensor, token: Tensor, state: StreamState) -> Tensor:
        """Logits [1, vocabulary] from one window of samples and the previous token [1]."""
        linear, decoder = self.runtime.linear, self._decoder
        heard = self._encoder(self._frames(window, state.text.lengths > 0)[None], state.audio)
        inner = gelu(linear(heard.flatten(1), self._adapter[0]))
        x = linear(inner, self._adapter[1], residual=self.embeddings[token])
        x = decoder(x[None], state.text, mlp_scale=state.scales, normed=False)
        return linear(x[0], self.embeddings, norm=decoder.norm, eps=decoder.shape.eps)

    def _frames(self, window: Tensor, has_past: Tensor) -> Tensor:
        """The convolutional stem. Windows overlap, so it needs no state.

        At a stream's first step its left context is zero padding, unlike the features of silence.
        """
        x = self._mel(window).to(self.runtime.dtype)
        for (weight, bias), n_past, stride in zip(
            self._convolutions, (CONTEXT_FRAMES, 1), (1, 2), strict=True
        ):
            x[:n_past] *= has_past
            x = gelu(self.runtime.linear(x.unfold(0, _KERNEL, stride).flatten(1), weight, bias))
        return x


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _as_linear(convolution: Weights) -> tuple[Tensor, Tensor]:
    return convolution["weight"].flatten(1), convolution["bias"]
