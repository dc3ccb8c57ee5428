"""Voxtral Realtime: streaming ASR with a causal encoder and one decoder token per 80 ms step."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial

import numpy as np
import torch

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.asr.blanks import BlankWatch
from studio.engines.base import Call, EngineSpec, Progress
from studio.engines.protocols.asr import (
    Hints,
    LiveRequest,
    LiveUpdate,
    StreamingTranscriber,
    Transcriber,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.engines.vad.silero import SileroVad
from studio.engines.voxtral.network import Network, StreamState
from studio.engines.voxtral.replay import ReplayBuffer
from studio.engines.voxtral.stepper import Stepper
from studio.engines.voxtral.stream import TokenStream
from studio.engines.voxtral.tekken import Tekken
from studio.engines.voxtral.words import Segmenter, WordBuilder
from studio.errors import BadInput
from studio.runtime.device_thread import DeviceThread
from studio.runtime.runtime import Runtime
from studio.text.transcript import Segment

# The longest that the model was trained with: 2.4 s.
MAX_DELAY_STEPS = 30
_PROGRESS_EVERY_STEPS = 25
_DRY_RUN_STEPS = 24
_ADVICE = "Unload other models, run fewer streams at once, or choose a Whisper model."


class Engine(Transcriber, StreamingTranscriber):
    def __init__(self, spec: EngineSpec) -> None:
        self._model = spec.model
        self._max_tokens: int | None = spec.options.get("max_new_tokens")
        self.runtime = Runtime(spec.compute)
        self.on_device = DeviceThread(self.runtime, spec.model, _ADVICE)
        self.tekken = Tekken.read(spec.folder / "tekken.json")
        self.network = self.on_device(Network, self.runtime, spec.folder)
        self._spare: list[Stepper] = []
        self._lead_ins: dict[int, StreamState] = {}
        with self.stepper(self.network.default_delay):
            self.runtime.compile(self._dry_run)

    def describe(self) -> dict[str, str]:
        return self.runtime.describe()

    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        if self._max_tokens is not None:
            raise BadInput(
                f"{self._model} has a limit on new tokens, which is for files only: a stream ends "
                "with its audio. Remove max_new_tokens from the card."
            )
        yield from self._check(request.hints)
        step_s, delay = self.network.framing.step_s, self.network.default_delay
        if request.delay_s is not None:
            delay = max(1, round(request.delay_s / step_s))
        if delay > MAX_DELAY_STEPS:
            delay = MAX_DELAY_STEPS
            yield Notice(
                "option_unused",
                f"Voxtral's longest delay is {delay * step_s:g} s, so that is used.",
            )
        yield LiveUpdate(0.0)
        yield from self._updates(call.feed(), delay)

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        yield from self._check(request.hints)
        segmenter, processed_s = Segmenter(request.words), 0.0
        updates = self._updates(request.source.chunks(call), self.network.default_delay)
        for number, update in enumerate(updates):
            call.check()
            if isinstance(update, Notice):
                yield update
                continue
            processed_s = update.processed_s
            yield from segmenter.push(update)
            if number % _PROGRESS_EVERY_STEPS == 0:
                yield request.source.progress(processed_s)
        yield from segmenter.flush()
        yield TranscriptionInfo(processed_s)

    @cached_property
    def _vad(self) -> SileroVad:
        return SileroVad()

    def _updates(self, chunks: Iterable[Audio], delay: int) -> Iterator[LiveUpdate | Notice]:
        step_s, watch = self.network.framing.step_s, BlankWatch(self._vad)
        word_builder, replay, processed_s = (
            WordBuilder(self.tekken, step_s),
            ReplayBuffer(chunks, watch),
            0.0,
        )
        start_s: float | None = 0.0
        while start_s is not None:
            word_builder.step = math.ceil(round(start_s / step_s, 3))
            offset_s, start_s = word_builder.step * step_s, None
            with closing(self.steps(replay.since(offset_s), delay)) as steps:
                for tokens, since_s in steps:
                    if self._max_tokens is not None and word_builder.step >= self._max_tokens:
                        limit = f"its limit of {self._max_tokens} tokens"
                        yield Notice("transcript_cut", f"The transcript was cut at {limit}.")
                        return
                    processed_s = max(processed_s, offset_s + since_s)
                    for update in word_builder.write(tokens, processed_s):
                        if update.final:
                            watch.wrote(update.final[-1].end_s)
                        yield update
                    if (start_s := watch.restart(word_builder.step * step_s)) is not None:
                        break
                    yield from watch.notices()
                else:
                    start_s = watch.restart(processed_s, ended=True)
            yield from watch.notices()

    def steps(self, chunks: Iterable[Audio], delay: int) -> Generator[tuple[list[int], float]]:
        """For each step, yield its token (none during the delay) and the seconds consumed."""
        with self.stepper(delay) as stepper:
            choose = partial(self.on_device, stepper.choose)
            stream = TokenStream(choose, self.network.framing, self.tekken, delay)
            for chunk in chunks:
                yield from ((tokens, stream.processed_s) for tokens in stream.push(chunk.samples))
            yield from ((tokens, stream.processed_s) for tokens in stream.drain())

    @contextmanager
    def stepper(self, delay: int) -> Iterator[Stepper]:
        """Borrow a stepper that is primed with the lead-in. It is reused with its CUDA graph."""
        stepper = self.on_device(self._begin, delay)
        try:
            yield stepper
        finally:
            self._spare.append(stepper)

    def _begin(self, delay: int) -> Stepper:
        if self.runtime.activate():
            self._lead_ins.clear()
        stepper = self._spare.pop() if self._spare else Stepper(self.network, self.tekken)
        if delay not in self._lead_ins:
            self._lead_ins[delay] = stepper.lead_in(delay)
        stepper.state.copy_(self._lead_ins[delay])
        return stepper

    def _dry_run(self) -> torch.Tensor:
        stepper = Stepper(self.network, self.tekken, _DRY_RUN_STEPS)
        noise = np.random.default_rng(0).standard_normal((3, self.network.framing.window), "f")
        return torch.cat([stepper.logits(0.1 * window, self.tekken.pad) for window in noise])

    def _check(self, hints: Hints) -> Iterator[Notice]:
        if hints.translate:
            raise BadInput("Voxtral Realtime does not translate. Choose whisper-small.")
        if hints.prompt:
            yield Notice(
                "option_unused", "Voxtral Realtime takes no vocabulary hint. The Whisper models do."
            )
        if hints.language:
            yield Notice(
                "option_unused", "Voxtral Realtime cannot be told the language; it detects it."
            )
