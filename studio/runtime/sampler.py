"""Batched token sampling, with settings and a seed for each row, and no host synchronisation."""

import importlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from studio.runtime.transfer import send

_LOW_32 = 0xFFFFFFFF
# A row's random numbers are generated when it starts, and repeat after this many draws.
NOISE = 8192


@dataclass(frozen=True)
class Sampling:
    """A temperature of 0 is greedy, and a `top_k` of 0 keeps every token."""

    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    seed: int = 0


@dataclass(frozen=True)
class SamplerState:
    """The sampler's state for a batch. Updated in place, as CUDA graphs require."""

    # [rows, 4]: temperature, top-k, top-p, repetition penalty.
    settings: Tensor
    # [rows, 2]: the seed, and the number of draws so far.
    counters: Tensor
    # [rows, vocabulary]: the tokens sampled so far, which the repetition penalty applies to.
    seen: Tensor
    # [rows, NOISE]: uniform random numbers.
    noise: Tensor

    @classmethod
    def empty(cls, rows: int, vocabulary: int, device: torch.device) -> Self:
        """Rows that are greedy until started."""
        return cls(
            torch.tensor([0.0, 0.0, 1.0, 1.0], device=device).repeat(rows, 1),
            torch.zeros(rows, 2, dtype=torch.int64, device=device),
            torch.zeros(rows, vocabulary, dtype=torch.bool, device=device),
            torch.zeros(rows, NOISE, device=device),
        )

    def start(self, row: int, sampling: Sampling) -> None:
        values = (sampling.temperature, sampling.top_k, sampling.top_p, sampling.repetition_penalty)
        seed = sampling.seed % 2**63
        send(torch.tensor(values, dtype=torch.float32), self.settings[row])
        send(torch.tensor([seed, 0]), self.counters[row])
        send(_noise(seed), self.noise[row])
        self.seen[row].zero_()

    def rows(self, start: int, stop: int) -> Self:
        """A view of some rows."""
        rows = slice(start, stop)
        return type(self)(
            self.settings[rows], self.counters[rows], self.seen[rows], self.noise[rows]
        )

    def copy_(self, other: Self) -> None:
        self.settings.copy_(other.settings)
        self.counters.copy_(other.counters)
        self.seen.copy_(other.seen)
        self.noise.copy_(other.noise)


def _noise(seed: int) -> Tensor:
    """Counter-based random numbers in [0, 1): each is a hash of the seed and its index."""
    state: Any = 0
    for word in (seed & _LOW_32, seed >> 32, np.arange(NOISE, dtype=np.int64)):
        state = (state + word + 0x3C6EF372) & _LOW_32
        state = ((state ^ (state >> 16)) * 0x21F0AAAD) & _LOW_32
        state = ((state ^ (state >> 15)) * 0x735A2D97) & _LOW_32
        state = state ^ (state >> 15)
    return torch.from_numpy((state >> 8).astype(np.float32) / 2**24)


class FlashInfer:
    """FlashInfer's sampling kernel. The constructor compiles it, so call it outside capture."""

    def __init__(self, device: torch.device) -> None:
        module = importlib.import_module("flashinfer.sampling")
        self._kernel = module.top_k_top_p_sampling_from_logits
        probe = SamplerState.empty(1, 64, device)
        probe.start(0, Sampling(temperature=1.0, top_k=1))
        scores = torch.arange(64.0, device=device).roll(8)[None]
        self.tensor_seeds = True
        try:
            token = self.draw(scores, probe)
        except (TypeError, RuntimeError, ValueError):
            self.tensor_seeds = False
            token = self.draw(scores, probe)
        if int(token) != 7:
            raise ArithmeticError("it did not pick the only token allowed")

    def usable(self, scores: Tensor) -> bool:
        """A CUDA graph would freeze an integer seed, and draw the same number at every replay."""
        return self.tensor_seeds or not (
            scores.is_cuda and torch.cuda.is_current_stream_capturing()
        )

    def draw(self, scores: Tensor, draws: SamplerState) -> Tensor:
        vocabulary = scores.shape[1]
        top_k = draws.settings[:, 1].int()
        top_k = torch.where(top_k > 0, top_k, vocabulary).clamp(max=vocabulary)
        top_p = draws.settings[:, 2].contiguous()
        seeds = draws.counters[:, 0].contiguous()
        # The kernel uses rejection sampling, so one token may consume many random numbers.
        offsets = draws.counters[:, 1] * 256
        tokens = []
        # One call per row: the kernel mixes the row index into its random numbers, and most
        # versions read only the first seed.
        for row in (slice(index, index + 1) for index in range(len(scores))):
            seed, offset = seeds[row], offsets[row]
            tokens.append(
                self._kernel(
                    logits=scores[row],
                    top_k=top_k[row],
                    top_p=top_p[row],
                    seed=seed if self.tensor_seeds else int(seed),
                    offset=offset if self.tensor_seeds else int(offset),
                )
            )
        return torch.cat(tokens).long()


def _torch_draw(scores: Tensor, draws: SamplerState) -> Tensor:
    vocabulary = scores.shape[1]
    # The last rank that top-k keeps. A top-k of 0 wraps round to the end.
    last = (draws.settings[:, 1:2].long().clamp(max=vocabulary) - 1) % vocabulary
    # Reading the largest k would synchronise a GPU, so a GPU sorts the whole vocabulary.
    ranked = (scores.topk(int(last.max()) + 1) if scores.is_cpu else scores.sort(1, True)).values
    ranked_mass = (ranked - ranked[:, :1]).exp().cumsum(1)
    needed = draws.settings[:, 2:3] * ranked_mass.gather(1, last)
    least = ranked.gather(1, torch.minimum(torch.searchsorted(ranked_mass, needed), last))
    weights = (scores - ranked[:, :1]).exp().masked_fill_(scores < least, 0)
    # Mask tokens of zero probability, since a parallel cumulative sum can rise by rounding alone.
    mass = weights.cumsum(1).masked_fill_(weights == 0, 0)
    target = draws.noise.gather(1, draws.counters[:, 1:] % NOISE) * mass.amax(1, keepdim=True)
    return (mass > target).int().argmax(1)


def sample(
    logits: Tensor, draws: SamplerState, suppress: Tensor | None, flashinfer: FlashInfer | None
) -> Tensor:
    temperature, penalty = draws.settings[:, :1], draws.settings[:, 3:]
    scores = logits.float()
    penalised = torch.where(scores > 0, scores / penalty, scores * penalty)
    scores = torch.where(draws.seen, penalised, scores)
    if suppress is not None:
        scores = scores.masked_fill(suppress, -torch.inf)
    tokens = scores.argmax(1)
    if not scores.is_cpu or temperature.any():
        scores = scores / temperature.clamp(min=1e-4)
        draw = flashinfer.draw if flashinfer and flashinfer.usable(scores) else _torch_draw
        tokens = torch.where(temperature[:, 0] > 0, draw(scores, draws), tokens)
    draws.seen.scatter_(1, tokens[:, None], True)
    draws.counters[:, 1] += 1
    return tokens
