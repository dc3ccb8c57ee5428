"""Autoregressive decoding for a Llama or Qwen checkpoint, one prompt at a time."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from studio.errors import ModelUnavailable
from studio.runtime.decoder import Decoder
from studio.runtime.graphs import Graphed
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import SamplerState, Sampling

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3")
_FIRST_SLOTS = 512


class Generator:
    """Keeps the last conversation's KV cache, so a follow-up prefills only its new tokens."""

    def __init__(self, runtime: Runtime, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        if config.get("model_type") not in _FAMILIES:
            raise ModelUnavailable(
                f"The chat engine runs {', '.join(_FAMILIES)} checkpoints, and {folder} holds "
                f"{config.get('model_type')}. Run it on a chat server instead."
            )
        self._runtime = runtime
        weights = runtime.weights(folder)
        self._decoder = Decoder(runtime, Shape.from_config(config), weights.under("model"))
        self._embeddings = weights["model.embed_tokens.weight"]
        tied = config.get("tie_word_embeddings") or "lm_head.weight" not in weights
        self._head = self._embeddings if tied else weights["lm_head.weight"]
        self.max_positions: int = config["max_position_embeddings"]
        ends = config.get("eos_token_id")
        self.ends: set[int] = set(ends) if isinstance(ends, list) else {ends}
        self._new_state()

    def start(self, prompt: Sequence[int], sampling: Sampling) -> Sequence[int]:
        """Trim the KV cache to the prefix that it shares with the prompt.

        Returns the tokens still to prefill, without the prompt's last, which starts decoding.
        """
        pairs = zip(self._cached_tokens, prompt[:-1], strict=False)
        same = min(len(self._cached_tokens), len(prompt) - 1)
        same = next((n for n, (old, new) in enumerate(pairs) if old != new), same)
        del self._cached_tokens[same:]
        self._cache.lengths.fill_(same)
        self._draws.start(0, sampling)
        return prompt[same:-1]

    def read(self, tokens: Sequence[int]) -> None:
        self._make_room(len(tokens))
        x = self._embeddings[torch.tensor([tokens], device=self._runtime.device)]
        self._decoder(x, self._cache, normed=False)
        self._cached_tokens += tokens

    def logits(self, token: int) -> Tensor:
        self._make_room(1)
        self._token.fill_(token)
        logits = self._graph()
        self._cached_tokens.append(token)
        return logits

    def after(self, token: int) -> int:
        """Decode one step: take a token, and sample the next."""
        self.logits(token)
        return int(self._token)

    def dry_run(self) -> Tensor:
        """Run a prefill and two decoding steps on a separate state, for `Runtime.compile`."""
        scratch = copy.copy(self)
        scratch._new_state()
        scratch.read(range(16))
        return torch.cat([scratch.logits(token).clone() for token in range(2)])

    def _new_state(self) -> None:
        device = self._runtime.device
        self._cached_tokens: list[int] = []
        self._cache = self._decoder.new_cache(1, _FIRST_SLOTS)
        self._token = torch.zeros(1, dtype=torch.int64, device=device)
        self._draws = SamplerState.empty(1, len(self._head), device)
        self._graph = Graphed(self._runtime, self._step)

    def _make_room(self, n_tokens: int) -> None:
        if (needed := len(self._cached_tokens) + n_tokens) > self._cache.slots:
            larger = self._decoder.new_cache(1, 1 << (needed - 1).bit_length())
            larger.copy_(self._cache)
            self._cache, self._graph = larger, Graphed(self._runtime, self._step)

    def _step(self) -> Tensor:
        runtime, decoder = self._runtime, self._decoder
        x = decoder(self._embeddings[self._token][None], self._cache, normed=False)
        logits = runtime.linear(x[0], self._head, norm=decoder.norm, eps=decoder.shape.eps)
        self._token.copy_(runtime.sample(logits, self._draws))
        return logits
