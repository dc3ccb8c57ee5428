"""Voxtral Realtime: a causal encoder and a decoder that writes one token for each 80 ms."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from studio.audio.clip import Audio
from studio.engines.base import Call, EngineSpec, Notice, Progress
from studio.engines.device_thread import DeviceThread
from studio.engines.listening import (
    Heard,
    Hints,
    Listener,
    LiveRequest,
    LiveUpdate,
    Transcriber,
    TranscribeRequest,
)
from studio.engines.voxtral.network import Memory, Network
from studio.engines.voxtral.stepper import Stepper
from studio.engines.voxtral.stream import Stream
from studio.engines.voxtral.tekken import Tekken
from studio.engines.voxtral.words import Scribe, Segmenter
from studio.errors import BadInput
from studio.runtime.runtime import Runtime
from studio.text.transcript import Segment

# The longest that the model was trained with: 2.4 s.
MAX_DELAY_STEPS = 30
_PROGRESS_EVERY_STEPS = 25
_REHEARSED_STEPS = 24
_ADVICE = "Unload other models, run fewer streams at once, or choose a Whisper model."


class Engine(Transcriber, Listener):
    def __init__(self, spec: EngineSpec) -> None:
        self._model = spec.model
        self._max_tokens: int | None = spec.options.get("max_new_tokens")
        self.runtime = Runtime(spec.compute)
        self.on_device = DeviceThread(self.runtime, spec.model, _ADVICE)
        self.tekken = Tekken.read(spec.folder / "tekken.json")
        self.network = self.on_device(Network, self.runtime, spec.folder)
        self._spare: list[Stepper] = []
        self._lead_ins: dict[int, Memory] = {}
        with self.stepper(self.network.default_delay):
            self.runtime.compile(self._rehearse)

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
            yield Notice(f"Voxtral's longest delay is {delay * step_s:g} s, so that is used.")
        yield LiveUpdate(0.0)
        scribe = Scribe(self.tekken, step_s)
        for tokens, heard_s in self.steps(call.feed(), delay):
            yield from scribe.write(tokens, heard_s)

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | Heard]:
        yield from self._check(request.hints)
        scribe, segmenter = (
            Scribe(self.tekken, self.network.framing.step_s),
            Segmenter(request.words),
        )
        steps = self.steps(request.source.chunks(call), self.network.default_delay, offline=True)
        n_tokens, heard_s = 0, 0.0
        for number, (tokens, heard_s) in enumerate(steps):
            call.check()
            n_tokens += len(tokens)
            if self._max_tokens is not None and n_tokens > self._max_tokens:
                yield Notice(f"The transcript was cut at its limit of {self._max_tokens} tokens.")
                break
            for update in scribe.write(tokens, heard_s):
                yield from segmenter.push(update)
            if number % _PROGRESS_EVERY_STEPS == 0:
                yield request.source.progress(heard_s)
        yield from segmenter.flush()
        yield Heard(heard_s)

    def steps(
        self, chunks: Iterable[Audio], delay: int, offline: bool = False
    ) -> Iterator[tuple[list[int], float]]:
        """For each step, its token if one is due, and how much has been heard."""
        with self.stepper(delay) as stepper:
            choose = partial(self.on_device, stepper.choose)
            stream = Stream(choose, self.network.framing, self.tekken, delay)
            for chunk in chunks:
                yield from ((tokens, stream.heard_s) for tokens in stream.push(chunk.samples))
            yield from ((tokens, stream.heard_s) for tokens in stream.drain(offline))

    @contextmanager
    def stepper(self, delay: int) -> Iterator[Stepper]:
        """One that has had its lead-in. It is kept for the next stream, graph and all."""
        stepper = self.on_device(self._begin, delay)
        try:
            yield stepper
        finally:
            self._spare.append(stepper)

    def _begin(self, delay: int) -> Stepper:
        if self.runtime.adopt():
            self._lead_ins.clear()
        stepper = self._spare.pop() if self._spare else Stepper(self.network, self.tekken)
        if delay not in self._lead_ins:
            self._lead_ins[delay] = stepper.lead_in(delay)
        stepper.memory.copy_(self._lead_ins[delay])
        return stepper

    def _rehearse(self) -> torch.Tensor:
        stepper = Stepper(self.network, self.tekken, _REHEARSED_STEPS)
        noise = np.random.default_rng(0).standard_normal((3, self.network.framing.window), "f")
        return torch.cat([stepper.logits(0.1 * window, self.tekken.pad) for window in noise])

    def _check(self, hints: Hints) -> Iterator[Notice]:
        if hints.translate:
            raise BadInput("Voxtral Realtime does not translate. Choose whisper-small.")
        if hints.prompt:
            yield Notice("Voxtral Realtime takes no vocabulary hint. The Whisper models do.")
        if hints.language:
            yield Notice("Voxtral Realtime cannot be told the language; it detects it.")
