"""The takes that are being spoken, as the first rows of one set of tensors."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

import torch
from torch import Tensor

from studio.engines.qwen3_tts.codec import Codec, CodecState
from studio.engines.qwen3_tts.prompt import Prompt, VoicePrint
from studio.engines.qwen3_tts.talker import Choose, Talker, TalkerState
from studio.runtime.decoder import Cache
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import Draws, Sampling

# Prompts are padded to one of these lengths, each with its graph. Longer ones run eagerly.
_PROMPT_SIZES = (32, 64, 128, 256)
_FIRST_SLOTS = 512
_VOICES_KEPT = 8


@dataclass(frozen=True)
class _State:
    talker: TalkerState
    codec: CodecState
    # [rows]: 1 for a take, 0 for a row that only fills a graph's batch.
    live: Tensor

    def rows(self, start: int, stop: int) -> Self:
        talker, codec = self.talker.rows(start, stop), self.codec.rows(start, stop)
        return type(self)(talker, codec, self.live[start:stop])

    def copy_(self, other: Self) -> None:
        self.talker.copy_(other.talker)
        self.codec.copy_(other.codec)
        self.live.copy_(other.live)


class _PromptReader:
    """Reads prompts up to one length, through a graph and into a cache of its own."""

    def __init__(self, runtime: Runtime, talker: Talker, size: int) -> None:
        self._decoder, self._cache = talker.decoder, talker.decoder.new_cache(1, size)
        self._input = talker.decoder.norm.new_zeros(1, size, len(talker.decoder.norm))
        self.run = Graphed(runtime, self._run)

    def _run(self) -> Tensor:
        self._cache.lengths.zero_()
        return self._decoder(self._input, self._cache)

    def __call__(self, x: Tensor, cache: Cache) -> Tensor:
        count = x.shape[1]
        self._input[:, :count], self._input[:, count:] = x, 0
        hidden = self.run()
        cache.copy_(self._cache)
        cache.lengths.fill_(count)
        return hidden[:, :count]


class Batch:
    """It starts small and is grown on demand, since a row of 512 slots takes 60 MB."""

    def __init__(self, runtime: Runtime, talker: Talker, codec: Codec) -> None:
        self._runtime, self._talker, self._codec = runtime, talker, codec
        # Rounding depends on a batch's width and sampling magnifies it, so takes that must be
        # repeatable always run this wide. Spare rows are nearly free only under graphs.
        self.steady_rows = 8 if runtime.graphs else 1
        self.rows, self.slots = self.steady_rows, _FIRST_SLOTS
        self.count = 0
        self._state = self._new_state(self.rows, self.slots)
        self._steps: dict[int, Graphed[tuple[Tensor, Tensor]]] = {}
        sizes = _PROMPT_SIZES if runtime.graphs else ()
        self._readers = {size: _PromptReader(runtime, talker, size) for size in sizes}
        self._codec_after = lru_cache(_VOICES_KEPT)(self._play_reference)

    def grow(self, rows: int, slots: int) -> None:
        """Make room for at least this much. If memory runs out, the batch stays as it was."""
        rows, slots = max(self.rows, _power_of_two(rows)), max(self.slots, _power_of_two(slots))
        if (rows, slots) != (self.rows, self.slots):
            state = self._new_state(rows, slots)
            state.rows(0, self.count).copy_(self._state.rows(0, self.count))
            self._state, self.rows, self.slots = state, rows, slots
            self._steps.clear()
            self._runtime.release_memory()

    def join(self, prompt: Prompt, sampling: Sampling, detail: Sampling) -> None:
        """Add a take as the last row. Its text must be shorter than `slots`."""
        if not self.count:
            self._state.live.zero_()
            self._state.talker.cache.lengths.zero_()
        row = self._state.rows(self.count, self.count + 1)
        talker = row.talker
        x, text = self._talker.embed(prompt)
        # A masked slot still spoils attention if an earlier take left it infinite.
        talker.cache.entries.zero_()
        talker.cache.lengths.zero_()
        readers = (reader for size, reader in self._readers.items() if size >= len(x))
        talker.hidden.copy_(next(readers, self._talker.decoder)(x[None], talker.cache)[:, -1])
        talker.text[0, : len(text)], talker.text[0, len(text) :] = text, text[-1]
        talker.draws.start(0, sampling)
        talker.detail_draws.start(0, detail)
        row.codec.copy_(self._codec_after(prompt.continues))
        row.live.fill_(1)
        self.count += 1

    def leave(self, row: int) -> None:
        """The last row takes the place of this one."""
        self.count -= 1
        last = self._state.rows(self.count, self.count + 1)
        if row < self.count:
            self._state.rows(row, row + 1).copy_(last)
        last.live.zero_()
        last.talker.cache.lengths.zero_()

    def forget(self) -> None:
        """Drop every take without touching the device. `join` tidies up."""
        self.count = 0

    def step(self, steady: bool = False) -> tuple[Tensor, Tensor]:
        """Each take's next codes and their samples, on the device and valid until the next call."""
        width = _power_of_two(self.count) if self._runtime.graphs else self.count
        width = max(width, self.steady_rows) if steady else width
        if width not in self._steps:
            frame = partial(self._frame, self._state.rows(0, width), self._runtime.sample)
            self._steps[width] = Graphed(self._runtime, frame)
        codes, samples = self._steps[width]()
        return codes[: self.count], samples[: self.count]

    def warm(self) -> None:
        """Record the graphs that a lone take needs. The batch must be empty."""
        if self._runtime.graphs:
            for reader in self._readers.values():
                reader.run()
            self.join(Prompt([0], [[0]]), Sampling(), Sampling())
            self.step()
            self.step(steady=True)
            self.leave(0)

    def rehearse(self) -> Tensor:
        """Run every kind of step on state of its own, with fixed codes. For `Runtime.compile`."""
        outputs = []

        def choose(logits: Tensor, draws: Draws, suppress: Tensor | None) -> Tensor:
            outputs.append(logits)
            return torch.full_like(self._runtime.sample(logits, draws, suppress), len(outputs) % 7)

        x = self._talker.embed(Prompt(list(range(24)), [[code] for code in range(24)]))[0][None]
        for rows in (1, 2, 4, 32):
            state = self._new_state(rows, 32)
            state.live.fill_(1)
            hidden = self._talker.decoder(x.expand(rows, -1, -1), state.talker.cache)
            state.talker.hidden.copy_(hidden[:, -1])
            outputs += [self._frame(state, choose)[1], state.talker.hidden]
        return torch.cat([output.flatten().float() / output.float().norm() for output in outputs])

    def _frame(self, state: _State, choose: Choose) -> tuple[Tensor, Tensor]:
        codes = self._talker.predict(state.talker, choose)
        samples = self._runtime.overlap(
            lambda: self._codec(codes[:, None], state.codec),
            lambda: self._talker.advance(state.talker, codes),
        )
        state.talker.cache.lengths.mul_(state.live)
        return codes, samples

    def _play_reference(self, voice: VoicePrint | None) -> CodecState:
        return self._codec.after(voice.codes) if voice else self._codec.new_state(1)

    def _new_state(self, rows: int, slots: int) -> _State:
        live = torch.zeros(rows, dtype=torch.int64, device=self._runtime.device)
        return _State(self._talker.new_state(rows, slots), self._codec.new_state(rows), live)


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()
