"""Check each fused kernel separately against its plain torch implementation.

An error in one kernel can all but vanish in a deep model's output. So each kind of call that a
model makes is repeated on random inputs, which cover what a short dry run does not: long and
wrapped KV caches, and every sampler setting.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from studio.runtime import plain, sampler
from studio.runtime.attention import torch_attention
from studio.runtime.layer import Shape
from studio.runtime.sampler import SamplerState, Sampling

if TYPE_CHECKING:
    from studio.runtime.fused import Kernels

# The relative error allowed. Rounding to bfloat16 gives under 1% in one operation.
_MAX_ERROR = 0.02
# The fraction of sampled tokens that may differ, since rounding can flip a borderline draw.
_MAX_DIFFERING_DRAWS = 0.04
_LONG_CACHE, _SHORT_CACHE = 300, 16
_SAMPLINGS = (Sampling(), Sampling(0.6), Sampling(1.4, 5), Sampling(0.9, 50, 0.6, 1.5))


class CheckedKernels:
    """Wraps the kernels during a dry run, and raises at the first that gives a wrong result."""

    def __init__(self, kernels: "Kernels", device: torch.device) -> None:
        self._kernels, self._device = kernels, device
        self._generator = torch.Generator(device).manual_seed(0)
        self._verified: set[object] = set()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        kernel: Callable[..., Any] = getattr(self._kernels, name)
        if name.startswith("can_"):
            return kernel

        def call(*arguments: Any, **named: Any) -> Any:
            if (kind := (name, *map(_kind, (*arguments, *named.values())))) not in self._verified:
                getattr(self, f"_{name}")(*arguments, **named)
                self._verified.add(kind)
            return kernel(*arguments, **named)

        return call

    def _random(self, like: Tensor, *shape: int) -> Tensor:
        size = shape or like.shape
        return torch.randn(size, generator=self._generator, device=self._device).to(like.dtype)

    def _linear(self, x: Tensor, *others: Any) -> None:
        x, (weight, bias, norm, eps, gated, residual) = self._random(x), others
        layer = weight, bias, norm, eps, gated
        wanted = plain.linear(x, *layer)
        if residual is not None:
            # Scaled to match the layer's output, so that neither hides an error in the other.
            residual = self._random(residual) * wanted.std()
            wanted = wanted + residual
        _compare("linear layer", self._kernels.linear(x, *layer, residual), wanted)

    def _windows(self, x: Tensor, past: Tensor, taps: plain.Taps) -> None:
        # Two rows are enough, and take little memory.
        x, past = self._random(x[:2]), self._random(past[:2])
        wanted_past = past.to(torch.float32, copy=True)
        wanted = plain.windows(x.float(), wanted_past, taps)
        _compare("convolution", self._kernels.windows(x, past, taps), wanted)
        if taps.count > 1:
            _compare("convolution's history", past, wanted_past)

    def _attend(
        self,
        qkv: Tensor,
        gains: Tensor | None,
        entries: Tensor,
        lengths: Tensor,
        frequencies: Tensor,
        shape: Shape,
    ) -> None:
        rows, count = qkv.shape[:2]
        # Many rows get a shorter cache, since a small card has little memory to spare.
        longer = _LONG_CACHE if rows <= 2 else _LONG_CACHE // 8
        slots = longer if entries.shape[2] > _SHORT_CACHE else entries.shape[2]
        ring = shape.window is not None
        shape = replace(shape, window=slots - count + 1) if ring else shape
        gains = gains if gains is None else 1 + 0.3 * self._random(gains)
        for longest in (2, 5 * slots + 3 if ring else slots - count):
            lengths = torch.linspace(longest, 0, rows, device=self._device).long()
            qkv, before = self._random(qkv), self._random(qkv, 2, rows, slots, *entries.shape[3:])
            ours, theirs = before.clone(), before.to(torch.float32, copy=True)
            got = self._kernels.attend(qkv, gains, ours, lengths, frequencies, shape)
            sizes = count, slots, torch.float32, None, ring
            attend = plain.CachedAttention(torch_attention, shape, frequencies, lengths, *sizes)
            wanted = attend(qkv.to(torch.float32, copy=True), gains, theirs)
            _compare("attention", got, wanted, by_row=True)
            _compare("attention's cache", ours.float() - before, theirs - before)

    def _sample(self, logits: Tensor, _: SamplerState, suppress: Tensor | None) -> None:
        rows, vocabulary = 16, logits.shape[1]
        logits = 2 * self._random(logits, rows, vocabulary)
        if suppress is not None:
            suppress = (self._random(logits) > 0)[slice(None) if suppress.ndim == 2 else 0]
        for sampling in _SAMPLINGS:
            ours, theirs = (SamplerState.empty(rows, vocabulary, self._device) for _ in range(2))
            for row in range(rows):
                theirs.start(row, replace(sampling, seed=row))
            agreed = []
            for _draw in range(8):
                ours.copy_(theirs)
                got = self._kernels.sample(logits, ours, suppress)
                same = got == sampler.sample(logits, theirs, suppress, None)
                same &= (ours.seen == theirs.seen).all(1) & (ours.counters == theirs.counters).all(
                    1
                )
                agreed.append(same)
            if (share := 1 - float(torch.cat(agreed).float().mean())) > _MAX_DIFFERING_DRAWS:
                raise ArithmeticError(f"their sampler differs in {share:.0%} of its draws.")


def _kind(argument: object) -> object:
    """The properties of an argument that can select a different kernel specialisation."""
    if isinstance(argument, Tensor):
        return argument.shape
    if isinstance(argument, plain.Taps):
        return argument.count, argument.dilation, argument.snake is None
    return argument.seen.shape if isinstance(argument, SamplerState) else argument


def _compare(what: str, got: Tensor, wanted: Tensor, by_row: bool = False) -> None:
    rows = len(wanted) if by_row else 1
    got, wanted = got.float().reshape(rows, -1), wanted.float().reshape(rows, -1)
    error = float(((got - wanted).norm(dim=1) / wanted.norm(dim=1).clamp(min=1e-20)).max())
    if not error < _MAX_ERROR:
        raise ArithmeticError(f"their {what} is off by {error:.0%}.")
