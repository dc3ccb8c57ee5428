"""The state for continuous batching. Active takes occupy the first rows of one set of tensors."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from typing import Any, Self

import torch
from torch import Tensor

from studio.engines.qwen3_tts.codec import Codec, CodecState
from studio.engines.qwen3_tts.prompt import Prompt, ReferenceFeatures
from studio.engines.qwen3_tts.talker import Sample, Talker, TalkerState
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import SamplerState, Sampling

# Prompts are padded to one of these lengths, each with a CUDA graph. Longer ones run eagerly.
_PROMPT_SIZES = (32, 64, 128, 256)
# Prefilling this many short prompts together costs about as much as two alone.
GROUP, _GROUP_SIZES = 8, (64, 128)
FIRST_SLOTS = 256
_REPRODUCIBLE_ROWS = 8
_VOICES_KEPT = 8
# The limit on KV cache slots over all rows on a CPU (940 MB). The system would swap long before an
# allocation failed.
_CPU_SLOTS = 4096


@dataclass(frozen=True)
class TakeInputs:
    """`sampling` is for a frame's first code, and `residual_sampling` for the others."""

    prompt: Prompt
    sampling: Sampling
    residual_sampling: Sampling


@dataclass(frozen=True)
class State:
    talker: TalkerState
    codec: CodecState
    # [rows]: 1 for an active take, 0 for a row that only pads the batch.
    live: Tensor

    def rows(self, start: int, stop: int) -> Self:
        talker, codec = self.talker.rows(start, stop), self.codec.rows(start, stop)
        return type(self)(talker, codec, self.live[start:stop])

    def copy_(self, other: Self) -> None:
        self.talker.copy_(other.talker)
        self.codec.copy_(other.codec)
        self.live.copy_(other.live)


def _copied_to_cpu(state: Any) -> Any:
    if isinstance(state, Tensor):
        return state.to("cpu", copy=True)
    return replace(state, **{f.name: _copied_to_cpu(getattr(state, f.name)) for f in fields(state)})


class _Prefill:
    """Prefills prompts of up to one length, with its own CUDA graph and KV cache."""

    def __init__(self, runtime: Runtime, talker: Talker, rows: int, size: int) -> None:
        self._decoder, self._cache = talker.decoder, talker.decoder.new_cache(rows, size)
        self._input = talker.decoder.norm.new_zeros(rows, size, len(talker.decoder.norm))
        self.run = Graphed(runtime, self._run)

    def _run(self) -> Tensor:
        self._cache.lengths.zero_()
        return self._decoder(self._input, self._cache)

    def __call__(self, prompts: Sequence[Tensor], state: TalkerState) -> None:
        self._input.zero_()
        for row, x in enumerate(prompts):
            self._input[row, : len(x)] = x
        hidden = self.run()
        state.cache.copy_(self._cache.rows(0, len(prompts)))
        for row, x in enumerate(prompts):
            state.cache.lengths[row].fill_(len(x))
            state.hidden[row] = hidden[row, len(x) - 1]


class Batch:
    """Starts small and grows on demand, since a row of 256 KV cache slots takes 30 MB."""

    def __init__(self, runtime: Runtime, talker: Talker, codec: Codec) -> None:
        self._runtime, self._talker, self._codec = runtime, talker, codec
        self.count, self.reproducible_frame_s = 0, math.inf
        self._state: State
        self._steps: dict[int, Graphed[tuple[Tensor, Tensor]]] = {}
        self._prefill_graph = lru_cache(None)(partial(_Prefill, runtime, talker))
        self._codec_after = lru_cache(_VOICES_KEPT)(self._codec_state_after)
        self.rebuild(_REPRODUCIBLE_ROWS if runtime.graphs else 1, FIRST_SLOTS)

    @property
    def rows(self) -> int:
        return len(self._state.live)

    @property
    def slots(self) -> int:
        return self._state.talker.cache.slots

    @property
    def reproducible_rows(self) -> int:
        """The fixed batch size at which seeded takes run.

        Rounding depends on the batch size and sampling amplifies it, so the size must not vary.
        Padding rows are nearly free only with CUDA graphs.
        """
        return min(_REPRODUCIBLE_ROWS, self.rows) if self._runtime.graphs else 1

    def grow(self, rows: int, slots: int) -> None:
        """Make room for at least this much. If memory runs out, the batch stays as it was."""
        rows, slots = max(self.rows, _power_of_two(rows)), max(self.slots, _power_of_two(slots))
        if (rows, slots) == (self.rows, self.slots):
            return
        state, steps = self._new_state(rows, slots), {}
        if rows > self.rows and self._runtime.device.type != "cpu":
            # Running out of memory in mid-frame would corrupt every take, so try a frame now.
            steps[rows] = self._graphed(state)
            steps[rows]()
        state.rows(0, self.count).copy_(self._state.rows(0, self.count))
        self._state, self._steps = state, steps
        self._runtime.release_memory()

    def rebuild(self, rows: int, slots: int) -> None:
        """Reallocate an empty batch. Unlike `grow`, this never holds two states at once."""
        self._state, self._steps = self._new_state(1, 1), {}
        self._runtime.release_memory()
        self._state = self._new_state(rows, _power_of_two(slots))

    def groups(self, prompt: Prompt) -> bool:
        """Whether this prompt can be prefilled together with others."""
        wide_enough = self._runtime.graphs and self.rows > 2 * GROUP
        return wide_enough and len(prompt.codes) <= _GROUP_SIZES[-1]

    def join(self, *takes: TakeInputs) -> None:
        """Prefill up to `GROUP` takes into the next free rows. Each text must fit in `slots`."""
        new = self._free_rows(len(takes))
        inputs, texts = zip(*(self._talker.embed(take.prompt) for take in takes), strict=True)
        self._prefill(inputs, new.talker)
        for row, (take, text) in enumerate(zip(takes, texts, strict=True)):
            new.talker.text[row, : len(text)], new.talker.text[row, len(text) :] = text, text[-1]
            new.talker.draws.start(row, take.sampling)
            new.talker.residual_draws.start(row, take.residual_sampling)
            new.codec.rows(row, row + 1).copy_(self._codec_after(take.prompt.continues))
        new.live.fill_(1)
        self.count += len(takes)

    def offload(self, row: int) -> State:
        """A copy of a take's state in CPU memory, for `resume`."""
        state: State = _copied_to_cpu(self._state.rows(row, row + 1))
        return state

    def resume(self, state: State) -> None:
        self._free_rows(1).copy_(state)
        self.count += 1

    def leave(self, row: int) -> None:
        """Remove a take. The last active row moves into its place."""
        self.count -= 1
        last = self._state.rows(self.count, self.count + 1)
        if row < self.count:
            self._state.rows(row, row + 1).copy_(last)
        last.live.zero_()
        last.talker.cache.lengths.zero_()

    def forget(self) -> None:
        """Drop every take without touching the device. The next `join` clears the rows."""
        self.count = 0

    def step(self, reproducible: bool = False) -> tuple[Tensor, Tensor]:
        """Generate one frame per take. The codes and samples stay valid until the next call."""
        width = _power_of_two(self.count) if self._runtime.graphs else self.count
        width = max(width, self.reproducible_rows) if reproducible else width
        if width not in self._steps:
            self._steps[width] = self._graphed(self._state.rows(0, width))
        codes, samples = self._steps[width]()
        return codes[: self.count], samples[: self.count]

    def warm(self) -> None:
        """Capture the CUDA graphs for a single take, and time a frame. The batch must be empty."""
        if self._runtime.graphs:
            for size in _PROMPT_SIZES:
                self._prefill_graph(1, size).run()
            self.join(TakeInputs(Prompt([0], [[0]]), Sampling(), Sampling()))
            self.step()
            for _ in ("recorded", "timed"):
                start = time.perf_counter()
                self.step(reproducible=True)[0].cpu()
            self.reproducible_frame_s = time.perf_counter() - start
            self.leave(0)

    def dry_run(self) -> Tensor:
        """Run every kind of step on a separate state with fixed codes, for `Runtime.compile`."""
        outputs = []

        def choose(logits: Tensor, draws: SamplerState, suppress: Tensor | None) -> Tensor:
            outputs.append(logits)
            return torch.full_like(self._runtime.sample(logits, draws, suppress), len(outputs) % 7)

        x = self._talker.embed(Prompt(list(range(24)), [[code] for code in range(24)]))[0][None]
        for rows in (1, 2, 4, 17):
            state = self._new_state(rows, 32)
            state.live.fill_(1)
            hidden = self._talker.decoder(x.expand(rows, -1, -1), state.talker.cache)
            state.talker.hidden.copy_(hidden[:, -1])
            outputs += [self._frame(state, choose)[1], state.talker.hidden]
        return torch.cat([output.flatten().float() / output.float().norm() for output in outputs])

    def _free_rows(self, count: int) -> State:
        if not self.count:
            self._state.live.zero_()
            self._state.talker.cache.lengths.zero_()
        rows = self._state.rows(self.count, self.count + count)
        # An infinity left by an earlier take would give NaN in attention, even in a masked slot.
        rows.talker.cache.entries.zero_()
        rows.talker.cache.lengths.zero_()
        return rows

    def _prefill(self, prompts: Sequence[Tensor], state: TalkerState) -> None:
        rows, sizes = (1, _PROMPT_SIZES) if len(prompts) == 1 else (GROUP, _GROUP_SIZES)
        size = next((size for size in sizes if size >= max(map(len, prompts))), 0)
        if size and (self._runtime.graphs or rows > 1):
            self._prefill_graph(rows, size)(prompts, state)
        else:
            state.hidden.copy_(self._talker.decoder(prompts[0][None], state.cache)[:, -1])

    def _graphed(self, state: State) -> Graphed[tuple[Tensor, Tensor]]:
        return Graphed(self._runtime, partial(self._frame, state, self._runtime.sample))

    def _frame(self, state: State, choose: Sample) -> tuple[Tensor, Tensor]:
        codes = self._talker.predict(state.talker, choose)
        samples = self._runtime.overlap(
            lambda: self._codec(codes[:, None], state.codec),
            lambda: self._talker.advance(state.talker, codes),
        )
        state.talker.cache.lengths.mul_(state.live)
        return codes, samples

    def _codec_state_after(self, voice: ReferenceFeatures | None) -> CodecState:
        return self._codec.after(voice.codes) if voice else self._codec.new_state(1)

    def _new_state(self, rows: int, slots: int) -> State:
        if self._runtime.device.type == "cpu" and rows > 1 and rows * slots > _CPU_SLOTS:
            raise MemoryError
        live = torch.zeros(rows, dtype=torch.int64, device=self._runtime.device)
        return State(self._talker.new_state(rows, slots), self._codec.new_state(rows), live)


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
