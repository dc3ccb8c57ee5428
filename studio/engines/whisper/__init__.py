"""Whisper: ONNX Runtime on a CPU, torch elsewhere, and always behind a voice detector."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from studio.audio.window import Span, Survey, Surveyor
from studio.context import Notice
from studio.engines.base import Call, EngineSpec, Progress
from studio.engines.protocols.asr import (
    Hints,
    LiveRequest,
    LiveUpdate,
    Source,
    SpeechFinder,
    StreamingTranscriber,
    Transcriber,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.engines.vad.silero import FRAME, SileroVad, SpeechFrames, VadSegmenter
from studio.engines.whisper import long_form
from studio.engines.whisper.backend import Backend
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.reader import Reader
from studio.engines.whisper.stream import Stream
from studio.engines.whisper.vocabulary import MAX_HINT_TOKENS, Vocabulary
from studio.errors import BadInput
from studio.text.transcript import Segment


def _backend(spec: EngineSpec, checkpoint: Checkpoint) -> Backend:
    if spec.compute.device != "cpu" or spec.options.get("backend") == "torch":
        from studio.engines.whisper.torch_backend import TorchBackend

        return TorchBackend(spec, checkpoint)
    from studio.engines.whisper.onnx_backend import OnnxBackend

    return OnnxBackend(spec, checkpoint)


class Engine(Transcriber, StreamingTranscriber, SpeechFinder):
    def __init__(self, spec: EngineSpec) -> None:
        self._spec = spec
        checkpoint, shorten = Checkpoint(spec.folder), spec.options.get("short_input", False)
        vocabulary = Vocabulary(spec.folder, checkpoint.languages)
        self.reader = Reader(_backend(spec, checkpoint), vocabulary, checkpoint.n_mels, shorten)
        if spec.compute.device != "cpu":
            # Kernels are built and graphs recorded now, and not at a microphone's first word.
            silence = SpeechFrames(
                np.zeros((1, FRAME), np.float32), np.zeros(1, np.float32), np.arange(1)
            )
            self.reader.draft([self.reader.encode(silence)], Hints("en"))

    @cached_property
    def vad(self) -> SileroVad:
        return SileroVad()

    def describe(self) -> dict[str, str]:
        return self.reader.backend.describe()

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        yield from self._check(request.hints)
        yield from long_form.transcribe(self.reader, self.vad, request, call)

    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        yield from self._check(request.hints)
        stream = Stream(self.reader, self.vad, request)
        yield LiveUpdate(0.0)
        yield from stream.run(call)

    def regions(self, source: Source, call: Call) -> Iterator[Span | Progress | Survey]:
        segmenter, surveyor = VadSegmenter(self.vad, pause_s=0.3), Surveyor()
        held: Span | None = None
        for speech in segmenter.run(surveyor.passing(source.chunks(call))):
            call.check()
            if not len(speech):
                yield source.progress(segmenter.seconds)
            for start_s, end_s in (speech.span(*run) for run in speech.runs()):
                if held and start_s - held[1] < 0.1:
                    start_s = held[0]
                elif held:
                    yield held
                held = start_s, min(end_s, segmenter.seconds)
        if held:
            yield held
        yield surveyor.survey()

    def _check(self, hints: Hints) -> Iterator[Notice]:
        vocabulary = self.reader.vocabulary
        for code in (hints.language, *hints.languages):
            vocabulary.check(code)
        if hints.translate and not self._spec.options.get("translates", True):
            raise BadInput(f"{self._spec.model} was not trained to translate. Use whisper-small.")
        if len(vocabulary.encode(hints.prompt)) > MAX_HINT_TOKENS:
            yield Notice(
                "prompt_cut",
                "The vocabulary hint is too long for Whisper, so only its end is used.",
            )
