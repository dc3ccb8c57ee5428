"""The VAD in a worker of its own, where no model's work can delay its answers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studio.audio.window import LevelProfile, LevelProfiler, Span
from studio.engines.base import Call, EngineSpec, Progress
from studio.engines.protocols.asr import Source, SpeechFinder
from studio.engines.vad.segmenter import VadSegmenter, as_rows
from studio.engines.vad.silero import SileroVad, VadState

_MIN_GAP_S = 0.1


class Engine(SpeechFinder):
    def __init__(self, spec: EngineSpec) -> None:
        self._vad, self._threads = SileroVad(), spec.compute.threads

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def probabilities(self, request: None, call: Call) -> Iterator[NDArray[np.float32]]:
        """Answer each piece of whole frames in `call.feed()` with their speech probabilities."""
        state = VadState(self._vad)
        for audio in call.feed():
            yield state.probabilities(as_rows(audio.samples))

    def regions(self, source: Source, call: Call) -> Iterator[Span | Progress | LevelProfile]:
        segmenter, profiler = VadSegmenter(self._vad, pause_s=0.3), LevelProfiler()
        held: Span | None = None
        for speech in segmenter.run(profiler.measure(source.chunks(call)), self._threads):
            call.check()
            if not len(speech):
                yield source.progress(segmenter.seconds)
            for start_s, end_s in (speech.span(*run) for run in speech.runs()):
                if held and start_s - held[1] < _MIN_GAP_S:
                    start_s = held[0]
                elif held:
                    yield held
                held = start_s, min(end_s, segmenter.seconds)
        if held:
            yield held
        yield profiler.profile()
