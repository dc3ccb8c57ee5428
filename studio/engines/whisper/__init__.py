"""Whisper: ONNX Runtime on a CPU, torch elsewhere, and always behind the VAD."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from studio.context import Notice
from studio.engines.asr.live import LivePolicy, LiveStream
from studio.engines.asr.long_form import transcribe
from studio.engines.asr.terms import with_terms_in_prompt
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
from studio.engines.vad.speech import FRAME, SpeechFrames
from studio.engines.whisper.backend import Backend
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.decoder import WindowDecoder
from studio.engines.whisper.live import WhisperLive
from studio.engines.whisper.long_form import WhisperFile
from studio.engines.whisper.tokeniser import Tokeniser
from studio.errors import BadInput
from studio.text.transcript import Segment


def _backend(spec: EngineSpec, checkpoint: Checkpoint) -> Backend:
    if spec.compute.device != "cpu" or spec.options.get("backend") == "torch":
        from studio.engines.whisper.torch_backend import TorchBackend

        return TorchBackend(spec, checkpoint)
    from studio.engines.whisper.onnx_backend import OnnxBackend

    return OnnxBackend(spec, checkpoint)


class Engine(Transcriber, StreamingTranscriber):
    def __init__(self, spec: EngineSpec) -> None:
        self._spec = spec
        checkpoint, shorten = Checkpoint(spec.folder), spec.options.get("short_input", False)
        backend, tokeniser = (
            _backend(spec, checkpoint),
            Tokeniser(spec.folder, checkpoint.languages),
        )
        self.decoder = WindowDecoder(backend, tokeniser, checkpoint.n_mels, shorten)
        if spec.compute.device != "cpu":
            # Compile kernels and record CUDA graphs now, and not at a microphone's first word.
            silence = SpeechFrames.whole(np.zeros(FRAME, np.float32))
            self.decoder.decode([self.decoder.encode(silence)], Hints("en"))

    @cached_property
    def vad(self) -> SileroVad:
        return SileroVad()

    def describe(self) -> dict[str, str]:
        return self.decoder.backend.describe()

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        hints, notices = self.usable(request.hints)
        yield from notices
        file, threads = WhisperFile(self.decoder, hints), self._spec.compute.threads
        yield from transcribe(file, self.vad, threads, request, call)

    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        yield from self.usable(request.hints)[1]
        yield from self.stream(request).run(call)

    def stream(self, request: LiveRequest) -> LiveStream:
        decoder = WhisperLive(self.decoder, self.usable(request.hints)[0])
        return LiveStream(decoder, self.vad, LivePolicy().with_delay(request.delay_s))

    def usable(self, hints: Hints) -> tuple[Hints, list[Notice]]:
        """Check the hints and put the terms in the prompt. Notices say what did not fit."""
        tokeniser = self.decoder.tokeniser
        for code in (hints.language, *hints.languages):
            tokeniser.check_language(code)
        if hints.translate and not self._spec.options.get("translates", True):
            raise BadInput(f"{self._spec.model} was not trained to translate. Use whisper-small.")
        usable, notices = with_terms_in_prompt(hints, tokeniser.fits_prompt), []
        if not tokeniser.fits_prompt(hints.prompt):
            text = "The vocabulary hint is too long for Whisper, so only its end is used."
            notices.append(Notice("prompt_cut", text))
        elif usable.terms:
            n_used = len(hints.terms) - len(usable.terms)
            text = (
                f"Whisper has room for only the first {n_used} of the {len(hints.terms)} terms in "
                "your vocabulary list."
            )
            notices.append(Notice("terms_cut", text))
        return usable, notices
