"""Parakeet TDT: ONNX Runtime on a CPU, torch elsewhere, and always behind the VAD.

The card's companion, a Whisper, identifies the language and takes the speech that Parakeet cannot.
"""

from collections.abc import Iterator
from functools import cached_property

from studio.context import Notice
from studio.engines import whisper
from studio.engines.asr.live import LiveStream
from studio.engines.asr.long_form import transcribe
from studio.engines.asr.terms import phrases_to_boost
from studio.engines.base import Call, EngineSpec, Progress
from studio.engines.parakeet.backend import load_backend
from studio.engines.parakeet.decoder import WindowDecoder
from studio.engines.parakeet.languages import LANGUAGES, Router
from studio.engines.parakeet.live import POLICY, ParakeetLive
from studio.engines.parakeet.long_form import ParakeetFile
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
from studio.errors import BadInput
from studio.text.language.codes import NAMES
from studio.text.transcript import Segment


class Engine(Transcriber, StreamingTranscriber):
    def __init__(self, spec: EngineSpec) -> None:
        self._spec, self.backend = spec, load_backend(spec)
        self._whisper = whisper.Engine(spec.companion) if spec.companion else None

    @cached_property
    def vad(self) -> SileroVad:
        return SileroVad()

    def describe(self) -> dict[str, str]:
        return self.backend.describe()

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        file = ParakeetFile(self.router(request.hints))
        yield from transcribe(file, self.vad, self._spec.compute.threads, request, call)

    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        yield from self.stream(request).run(call)

    def stream(self, request: LiveRequest) -> LiveStream:
        decoder = ParakeetLive(self.router(request.hints))
        return LiveStream(decoder, self.vad, POLICY.with_delay(request.delay_s))

    def router(self, hints: Hints) -> Router:
        if hints.translate:
            raise BadInput(f"{self._spec.model} does not translate. Use whisper-small.")
        if hints.language and hints.language not in LANGUAGES:
            name = NAMES.get(hints.language, hints.language)
            raise BadInput(f"{self._spec.model} does not know {name}. Choose a Whisper model.")
        parakeet = WindowDecoder(self.backend, phrases_to_boost(hints))
        if self._whisper is None:
            return Router(parakeet, None, hints)
        # Parakeet uses every term, so there is no notice if Whisper's prompt is too short for all.
        return Router(parakeet, self._whisper.decoder, self._whisper.usable(hints)[0])
