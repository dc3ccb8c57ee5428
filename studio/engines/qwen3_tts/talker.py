"""The talker and the code predictor, which generate frames of codes from a prompt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.qwen3_tts.prompt import Prompt
from studio.runtime.decoder import Cache, Decoder
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import SamplerState
from studio.runtime.transfer import send
from studio.runtime.weights import Weights

if TYPE_CHECKING:
    from studio.runtime.int8 import EightBitDecoder

Sample = Callable[[Tensor, SamplerState, Tensor | None], Tensor]

# The first codebook's vocabulary ends with control and speaker tokens, which are never sampled.
_CONTROL_CODES = 1024
_MIN_FRAMES = 2


@dataclass(frozen=True)
class TalkerState:
    cache: Cache
    # [rows, hidden]: the output at the last position.
    hidden: Tensor
    # [rows, slots, hidden]: the text embedding that is added to the input at each position.
    text: Tensor
    # Sampler state for a frame's first code, and for its residual codes.
    draws: SamplerState
    residual_draws: SamplerState

    def rows(self, start: int, stop: int) -> Self:
        return type(self)(
            self.cache.rows(start, stop),
            self.hidden[start:stop],
            self.text[start:stop],
            self.draws.rows(start, stop),
            self.residual_draws.rows(start, stop),
        )

    def copy_(self, other: Self) -> None:
        """`other` may have fewer slots. Its text always ends in padding, which fills the rest."""
        self.cache.copy_(other.cache)
        self.hidden.copy_(other.hidden)
        self.text[:, : other.cache.slots] = other.text
        self.text[:, other.cache.slots :] = self.text[:, other.cache.slots - 1, None].clone()
        self.draws.copy_(other.draws)
        self.residual_draws.copy_(other.residual_draws)


class Talker:
    def __init__(
        self, runtime: Runtime, config: Mapping[str, Any], weights: Weights, int8: bool
    ) -> None:
        self._runtime, self.int8 = runtime, int8
        talker, small = config["talker_config"], weights.under("code_predictor")
        self.groups: int = talker["num_code_groups"]
        self.end_code: int = talker["codec_eos_token_id"]
        # The model's M-RoPE has the same position on all three axes, which is plain RoPE.
        self.decoder = self._decoder(Shape.from_config(talker), weights.under("model"))
        self._head = self._linear(weights["codec_head.weight"])
        shape = Shape.from_config(talker["code_predictor_config"])
        self._predictor = self._decoder(shape, small.under("model"))
        self._residual_heads = [
            self._linear(small[f"lm_head.{n}.weight"], norm=self._predictor.norm, eps=shape.eps)
            for n in range(self.groups - 1)
        ]

        # The text embeddings are a sixth of the 1.7B model and are read once per sentence, so they
        # stay memory-mapped on the CPU.
        self._words = weights.mapped("model.text_embedding.weight")
        self._word_layers = [
            _affine(weights, f"text_projection.linear_fc{number}") for number in (1, 2)
        ]
        self._pad_token: int = config["tts_pad_token_id"]

        tables = [weights["model.codec_embedding.weight"]]
        tables += [small[f"model.codec_embedding.{n}.weight"] for n in range(self.groups - 1)]
        sizes = [len(table) for table in tables]
        self._starts = [sum(sizes[:group]) for group in range(self.groups)]
        self._offsets = torch.tensor(self._starts, device=runtime.device)
        # The last row is zeros, for a position without a code.
        self._table = torch.cat([*tables, torch.zeros_like(tables[0][:1])])
        name = "small_to_mtp_projection"
        narrow = _affine(small, name) if f"{name}.weight" in small else None
        self._narrow = self._linear(*narrow) if narrow else None
        narrowed = functional.linear(self._table, *narrow) if narrow else self._table
        self._predictor_tables = narrowed[:-1].split(sizes)

        ids = torch.arange(sizes[0], device=runtime.device)
        self._control, self._end = ids >= sizes[0] - _CONTROL_CODES, ids == self.end_code

    def new_state(self, rows: int, slots: int) -> TalkerState:
        device, hidden = self._runtime.device, self._table.shape[1]
        return TalkerState(
            self.decoder.new_cache(rows, slots),
            self._table.new_zeros(rows, hidden),
            self._table.new_zeros(rows, slots, hidden),
            SamplerState.empty(rows, len(self._predictor_tables[0]), device),
            SamplerState.empty(rows, len(self._predictor_tables[1]), device),
        )

    def embed(self, prompt: Prompt) -> tuple[Tensor, Tensor]:
        """The prompt's input embeddings, and the whole text's with one padding token appended."""
        runtime, (inner, outer) = self._runtime, self._word_layers
        words = self._words[[*prompt.text, self._pad_token]].to(runtime.dtype)
        words = send(words, self._table.new_empty(words.shape))
        text = functional.linear(functional.silu(functional.linear(words, *inner)), *outer)
        nothing = [len(self._table) - 1] * self.groups
        rows = [
            [start + code for start, code in zip(self._starts, codes, strict=False)]
            + nothing[len(codes) :]
            for codes in prompt.codes
        ]
        places = send(torch.tensor(rows), self._offsets.new_empty(len(rows), self.groups))
        sounds = self._table[places].sum(1)
        if prompt.speaker:
            position, vector = prompt.speaker
            send(vector.to(sounds.dtype), sounds[position])
        return text[: len(sounds)] + sounds, text

    def predict(self, state: TalkerState, choose: Sample) -> Tensor:
        """The next frame's codes, [rows, groups]."""
        predictor = self._predictor
        may_end = state.draws.counters[:, 1:] >= _MIN_FRAMES
        suppress = self._control & ~(self._end & may_end)
        codes = [choose(self._head(state.hidden), state.draws, suppress)]
        cache = predictor.new_cache(len(state.hidden), self.groups)
        lead = self._narrow(state.hidden) if self._narrow else state.hidden
        for table, head in zip(self._predictor_tables, self._residual_heads, strict=False):
            x = functional.embedding(codes[-1][:, None], table)
            if len(codes) == 1:
                x = torch.cat([lead[:, None], x], dim=1)
            start = len(codes) + 1 - x.shape[1]
            hidden = predictor(x, cache, normed=False, start=start)[:, -1]
            codes.append(choose(head(hidden), state.residual_draws, None))
        return torch.stack(codes, dim=1)

    def advance(self, state: TalkerState, codes: Tensor) -> None:
        """Feed a frame's codes to the talker, so that `predict` gives the next frame."""
        places = state.cache.lengths.view(-1, 1, 1).expand(-1, 1, state.text.shape[2])
        sounds = functional.embedding(codes + self._offsets, self._table).sum(1, keepdim=True)
        state.hidden.copy_(self.decoder(sounds + state.text.gather(1, places), state.cache)[:, 0])

    def _decoder(self, shape: Shape, weights: Weights) -> "Decoder | EightBitDecoder":
        if not self.int8:
            return Decoder(self._runtime, shape, weights)
        # Imported late, since a GPU needs no ONNX Runtime.
        from studio.runtime.int8 import EightBitDecoder

        return EightBitDecoder(shape, weights, self._runtime.threads)

    def _linear(
        self, weight: Tensor, bias: Tensor | None = None, **norm: Any
    ) -> Callable[[Tensor], Tensor]:
        if not self.int8:
            return partial(self._runtime.linear, weight=weight, bias=bias, **norm)
        from studio.runtime.int8 import EightBitLinear

        return EightBitLinear(weight, bias, **norm)


def _affine(weights: Weights, name: str) -> tuple[Tensor, Tensor]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
