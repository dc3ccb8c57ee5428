"""Files and live captions from a served model that transcribes one window for each request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from studio.context import Notice
from studio.engines.asr import long_form
from studio.engines.asr.live import LivePolicy, LiveStream, Partial
from studio.engines.asr.long_form import Batching, Decoding
from studio.engines.asr.terms import with_terms_in_prompt
from studio.engines.asr.words import DecodedWord, to_segments
from studio.engines.base import Call, Progress
from studio.engines.protocols.asr import Hints, LiveUpdate, TranscribeRequest, TranscriptionInfo
from studio.engines.vad.silero import SileroVad
from studio.engines.vad.speech import SpeechFrames
from studio.engines.vllm.servers import Servers
from studio.engines.vllm.window_transcriber import WindowTranscriber, spaced
from studio.text.transcript import Segment

# A model that gives no times gets shorter windows, since their edges are then the only true times.
_TIMED_WINDOW_S, _UNTIMED_WINDOW_S = 25.0, 12.0
_LIVE = LivePolicy(pause_s=0.6, step_s=0.7, longest_s=15.0)
# The tokenizer is on the server, so the prompt is limited in bytes, of which a token has at least
# one.
_MAX_PROMPT_BYTES = 200


def transcribe(
    servers: Servers, vad: SileroVad, request: TranscribeRequest, call: Call
) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
    file = _File(servers, _with_terms(servers, request.hints))
    return long_form.transcribe(file, vad, 1, request, call)


def listen(servers: Servers, vad: SileroVad, hints: Hints, call: Call) -> Iterator[LiveUpdate]:
    decoder = _Live(WindowTranscriber(servers, _with_terms(servers, hints), call))
    return LiveStream(decoder, vad, _LIVE).run(call)


def _gives_segments(servers: Servers) -> bool:
    """Such a model is a Whisper: it also reports the language and takes a prompt."""
    return servers.served.dialect.transcribe == "segments"


def _with_terms(servers: Servers, hints: Hints) -> Hints:
    if not _gives_segments(servers):
        return hints
    return with_terms_in_prompt(hints, lambda text: len(text.encode()) <= _MAX_PROMPT_BYTES)


class _File:
    def __init__(self, servers: Servers, hints: Hints) -> None:
        self._servers, self._hints = servers, hints
        longest_s = _TIMED_WINDOW_S if _gives_segments(servers) else _UNTIMED_WINDOW_S
        self.batching = Batching(1, servers.served.in_flight, longest_s / 2, longest_s)

    @property
    def language(self) -> str:
        return self._hints.language

    def start(self, windows: Sequence[SpeechFrames], call: Call) -> Decoding:
        (speech,), decoder = windows, WindowTranscriber(self._servers, self._hints, call)

        def decode() -> list[Segment]:
            return to_segments(speech, decoder.words(speech), "")

        if self.language or not _gives_segments(self._servers):
            return decode
        # Later windows are given the language of the first, so they wait for its reply.
        segments = decode()
        self._hints = replace(self._hints, language=decoder.hints.language)
        return lambda: segments


class _Live:
    """Word times are only estimates, so no word becomes final before its utterance ends."""

    def __init__(self, decoder: WindowTranscriber) -> None:
        self._decoder = decoder

    @property
    def language(self) -> str:
        return self._decoder.hints.language

    def partial(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> Partial:
        text = spaced(self._decoder.text(speech))
        return Partial(final, [DecodedWord(text, 0, len(speech))], may_finalise=False)

    def finish(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> list[DecodedWord]:
        return self._decoder.words(speech)
