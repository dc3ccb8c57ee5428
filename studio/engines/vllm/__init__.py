"""Models behind vLLM or vLLM-Omni: a server that the studio starts, or ones attached by URL."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, EngineSpec, Progress, SpeakRequest, TTSEngine
from studio.engines.protocols.asr import (
    Hints,
    LiveRequest,
    LiveUpdate,
    StreamingTranscriber,
    Transcriber,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.engines.protocols.chat import (
    AudioChatEngine,
    ChatEngine,
    ChatRequest,
    SpokenChatEngine,
    TextDelta,
)
from studio.engines.protocols.server_spec import ServerSpec
from studio.engines.vad.silero import SileroVad
from studio.engines.vllm import answers, realtime, speech, transcription
from studio.engines.vllm.servers import Servers
from studio.errors import BadInput
from studio.text.transcript import Segment


class Engine(
    TTSEngine, Transcriber, StreamingTranscriber, ChatEngine, AudioChatEngine, SpokenChatEngine
):
    def __init__(self, spec: EngineSpec) -> None:
        self._served: ServerSpec = spec.options["served"]
        self._servers = Servers(self._served, spec.on_status)
        try:
            # Wait for a server: the first attempt is yielded once one is up and has listed its
            # model.
            next(self._servers.attempts(Call()))
        except BaseException:
            self.close()
            raise

    @cached_property
    def _vad(self) -> SileroVad:
        return SileroVad()

    def describe(self) -> dict[str, str]:
        launch, servers = self._served.launch, self._servers.all
        states = (
            f"{s.url} ({'failing' if s.failures else s.model or 'not yet used'})" for s in servers
        )
        return {"device": launch.device if launch else "attached", "notes": ", ".join(states)}

    def close(self) -> None:
        self._servers.close()

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice]:
        if not request.reference:
            request = replace(request, voice=self._voice(request.voice))
        yield from speech.speak(self._servers, request, call)

    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        hints, notices = self._usable(request.hints)
        yield from notices
        if request.words:
            yield Notice(
                "word_times_estimated",
                f"{self._served.name} does not time single words, so these are estimates.",
            )
        request = replace(request, hints=hints)
        yield from transcription.transcribe(self._servers, self._vad, request, call)

    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        hints, notices = self._usable(request.hints)
        yield from notices
        if request.delay_s is not None:
            yield Notice(
                "option_unused", f"The delay of {self._served.name} is fixed by its server."
            )
        if self._served.dialect.live == "realtime":
            yield from realtime.listen(self._servers, self._vad, call)
        else:
            yield from transcription.listen(self._servers, self._vad, hints, call)

    def understand(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Notice]:
        with closing(answers.answer(self._servers, request, call, spoken=False)) as outputs:
            yield from (output for output in outputs if not isinstance(output, Audio))

    def converse(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Audio | Notice]:
        request = replace(request, voice=self._voice(request.voice))
        yield from answers.answer(self._servers, request, call, spoken=True)

    chat = understand

    def _voice(self, name: str) -> str:
        """Checked here, since some servers accept any name and silently use another voice."""
        voices = self._served.voices
        if name and name not in voices:
            choices = f"Choose one of: {', '.join(voices)}" if voices else "It has no stock voices"
            raise BadInput(f"{self._served.name} has no voice '{name}'. {choices}.")
        return name or next(iter(voices), "")

    def _usable(self, hints: Hints) -> tuple[Hints, list[Notice]]:
        name, dialect = self._served.name, self._served.dialect
        if hints.translate and not dialect.translates:
            raise BadInput(f"{name} does not translate. Use whisper-small.")
        if dialect.transcribe == "segments" or not (hints.language or hints.prompt):
            return hints, []
        return Hints(), [Notice("option_unused", f"{name} ignores language and vocabulary hints.")]
