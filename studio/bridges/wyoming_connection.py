"""One Wyoming connection, serving text-to-speech and speech-to-text. Nothing is stored."""

import io
import logging
import queue
import socket
from collections.abc import Callable, Iterable
from typing import BinaryIO, cast

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, read_event, write_event
from wyoming.ping import Ping, Pong
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStopped,
    SynthesizeVoice,
)

from studio.api.compat.model_names import own_model
from studio.api.listening import vocabulary
from studio.audio.raw import decode_raw
from studio.audio.resample import resample_stream
from studio.bridges.wyoming_info import describe
from studio.context import Context, Notice
from studio.errors import BadInput, StudioError, TooLarge
from studio.tasks.listen.options import MAX_PROMPT_CHARS, ListenOptions
from studio.tasks.listen.turn_transcriber import Step, Turn
from studio.tasks.listen.turns import TurnDetector
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.wordless import speak_or_pause
from studio.tasks.studio import Studio
from studio.text.sentence_feed import SentenceFeed
from studio.workers.wire import Priority

MAX_EVENT_MB = 15
_SILENCE_S = 300
_RATE = 24000
_BLOCK_BYTES = 4096

log = logging.getLogger(__name__)


class _BoundedReader(io.BufferedReader):
    """Limits reads, since the `wyoming` package trusts the length that a client declares."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MAX_EVENT_MB * 10**6:
            raise TooLarge(f"An event may hold {MAX_EVENT_MB} MB. Send smaller ones.")
        return super().read(size)

    def readline(self, size: int | None = -1) -> bytes:
        return super().readline(MAX_EVENT_MB * 10**6)


class Connection:
    """Wyoming has no event for notices, so they are logged to the studio's terminal."""

    def __init__(
        self, studio: Studio, sock: socket.socket, used: set[tuple[str, Priority]]
    ) -> None:
        self._studio, self._used = studio, used
        sock.settimeout(_SILENCE_S)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader, self._writer = _BoundedReader(sock.makefile("rb", 0)), sock.makefile("wb")
        self._voice = SpeechOptions()
        # Set between `synthesize-start` and `synthesize-stop`.
        self._sentences: SentenceFeed | None = None
        self._audio_started = False
        self._turns: TurnDetector | None = None
        self._done: queue.SimpleQueue[Turn] = queue.SimpleQueue()

    def serve(self) -> None:
        """An error ends the connection, since Home Assistant would otherwise go on waiting."""
        handlers: dict[str, Callable[[Event], None]] = {
            "describe": lambda _: self._send(describe(self._studio)),
            "ping": lambda event: self._send(Pong(Ping.from_event(event).text)),
            "synthesize": self._synthesize,
            "synthesize-start": self._open_text,
            "synthesize-chunk": self._more_text,
            "synthesize-stop": self._close_text,
            "transcribe": self._transcribe,
            "audio-chunk": self._receive_audio,
            "audio-stop": self._send_transcript,
        }
        try:
            while event := read_event(cast(BinaryIO, self._reader)):
                # The protocol requires a server to ignore unknown events.
                handlers.get(event.type, lambda _: None)(event)
        except StudioError as error:
            self.refuse(error)
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
            self.refuse(BadInput(f"An event lacks a field, or has a wrong one ({error!r})."))
        finally:
            if self._turns:
                self._turns.close()

    def refuse(self, error: StudioError) -> None:
        _log(Notice.of_error(error))
        self._send(Error(str(error)[:2000].encode(errors="replace").decode(), error.code))

    def _send(self, event: Eventable) -> None:
        write_event(event.event(), cast(BinaryIO, self._writer))

    def _synthesize(self, event: Event) -> None:
        # During streaming, this event repeats the whole text for servers that cannot stream.
        if self._sentences is None:
            request = Synthesize.from_event(event)
            self._voice = _options(request.voice)
            self._say([request.text])
            self._stop_audio()

    def _open_text(self, event: Event) -> None:
        self._voice = _options(SynthesizeStart.from_event(event).voice)
        self._sentences = SentenceFeed()

    def _more_text(self, event: Event) -> None:
        if self._sentences is None:
            raise BadInput("Send `synthesize-start` before `synthesize-chunk`.")
        self._say(self._sentences.push(SynthesizeChunk.from_event(event).text))

    def _close_text(self, event: Event) -> None:
        self._say(self._sentences.flush() if self._sentences else [])
        self._sentences = None
        self._stop_audio()
        self._send(SynthesizeStopped())

    def _say(self, texts: Iterable[str]) -> None:
        for text in texts:
            with Context(on_notice=_log).scope() as context:
                speech = speak_or_pause(self._studio, self._voice, text, context)
                self._used.add((speech.setup.card.id, "main"))
                for audio in resample_stream(speech, _RATE):
                    self._start_audio()
                    data = audio.to_pcm16()
                    for at in range(0, len(data), _BLOCK_BYTES):
                        self._send(AudioChunk(_RATE, 2, 1, data[at : at + _BLOCK_BYTES]))

    def _start_audio(self) -> None:
        if not self._audio_started:
            self._audio_started = True
            self._send(AudioStart(_RATE, 2, 1))

    def _stop_audio(self) -> None:
        self._start_audio()
        self._send(AudioStop())
        self._audio_started = False

    def _transcribe(self, event: Event) -> None:
        wanted = Transcribe.from_event(event)
        context = Context(on_notice=_log)
        model = own_model(self._studio.models, wanted.name, "live", context)
        terms = [*(wanted.transcript_names or ()), *(wanted.transcript_terms or ())]
        # Home Assistant may send more entity names than fit in a prompt.
        prompt = (vocabulary(None, terms) or "")[-MAX_PROMPT_CHARS:]
        options = ListenOptions(model=model, language=wanted.language, prompt=prompt)
        plan = self._turn_detector().configure(options, None, False, context)
        self._used.add((plan.card.id, "live"))

    def _turn_detector(self) -> TurnDetector:
        self._turns = self._turns or TurnDetector(self._studio, self._on_step)
        return self._turns

    def _on_step(self, step: Step, turn: Turn) -> None:
        if step == "done":
            self._done.put(turn)

    def _receive_audio(self, event: Event) -> None:
        chunk = AudioChunk.from_event(event)
        if not (
            8000 <= chunk.rate <= 192_000 and chunk.width in (2, 3, 4) and chunk.channels in (1, 2)
        ):
            raise BadInput("Send 8 to 192 kHz, in one or two channels of 16, 24 or 32 bits.")
        subtype = f"PCM_{8 * chunk.width}"
        self._turn_detector().send(decode_raw(chunk.audio, subtype, chunk.rate, chunk.channels))

    def _send_transcript(self, event: Event) -> None:
        if not self._turn_detector().commit():
            return self._send(Transcript(""))
        turn = self._done.get()
        for notice in turn.context.notices:
            _log(notice)
        if turn.error:
            raise turn.error
        self._send(Transcript(turn.text, language=turn.language or None))


def _options(voice: SynthesizeVoice | None) -> SpeechOptions:
    if voice is None:
        return SpeechOptions()
    return SpeechOptions(voice=voice.name or "", language=(voice.language or "").replace("_", "-"))


def _log(notice: Notice) -> None:
    log.warning("Wyoming: %.2000s", notice)
