"""One connection of `/v1/audio/speech/stream`: text in as it comes, in vLLM-Omni's protocol.

An utterance is the text up to an `input.done`. One thread speaks the messages in order, while the
event loop goes on receiving, so that `input.cancel` acts at once.
"""

import base64
import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, ValidationError, model_validator

from studio.api.common import error_body, unused_fields
from studio.api.compat.model_names import own_model
from studio.api.realtime.events import Event, Refusal, dispatch, parse
from studio.api.speech_request import Answer, AudioFormat, VoiceId, VoiceSettings
from studio.context import Context, Notice
from studio.errors import BadInput, Cancelled, StudioError, TooLarge
from studio.settings import explain
from studio.tasks.speak.incremental import SentenceSpeaker
from studio.tasks.speak.output import encoded
from studio.tasks.studio import Studio
from studio.text.sentence_feed import QUIET_S, SentenceFeed

IDLE_S = 300
# Room in the backlog for messages other than text, such as `session.config`.
_OTHER_CHARS = 10_000

log = logging.getLogger(__name__)


class StreamConfig(VoiceSettings):
    """The fields of `session.config`."""

    voice: str | VoiceId = Field("", validation_alias=AliasChoices("voice", "speaker"))
    response_format: AudioFormat = "wav"
    stream_audio: bool = False
    word_timestamps: bool = False
    split_granularity: Literal["none", "sentence", "clause"] = "none"

    @model_validator(mode="after")
    def _can_time_words(self) -> Self:
        if self.word_timestamps and not (self.stream_audio and self.response_format == "pcm"):
            raise ValueError("word_timestamps needs stream_audio, and pcm as the response_format")
        return self


def error_event(error: Exception, **more: object) -> Event:
    if isinstance(error, Refusal):
        return {"type": "error", "message": str(error), "code": error.code}
    if not isinstance(error, StudioError):
        log.error("A speech stream failed", exc_info=error)
        error = StudioError("The studio hit a bug. Its terminal shows the details.")
    body = error_body(error)["error"]
    return {
        "type": "error",
        **{k: body[k] for k in ("message", "code", "details") if k in body},
        **more,
    }


class SpeechStream:
    def __init__(self, studio: Studio, send: Callable[[Event | bytes], None]) -> None:
        """`send` may block. It raises `Cancelled` once the client has gone."""
        self._studio, self._send = studio, send
        self._connection = Context()
        # Messages take this context as they arrive, and `input.cancel` cancels and replaces it.
        self._receiving = self._new_context()
        self._inbox: queue.SimpleQueue[tuple[Event | Exception, Context, int]] = queue.SimpleQueue()
        self._counting, self._waiting_chars = threading.Lock(), 0

        self._context = self._receiving
        self._session: tuple[StreamConfig, SentenceSpeaker] | None = None
        self._feed: SentenceFeed | None = None
        self._unsplit = ""
        self._utterance = self._sentence = 0
        self._is_open = self._is_closed = False

    def receive(self, text: str | None) -> None:
        """Queue a message. This never blocks."""
        event: Event | Exception
        try:
            event = parse(text)
        except Refusal as error:
            event = error
        size, kind = 1, event["type"] if isinstance(event, dict) else ""
        if isinstance(event, dict):
            words = event.get("text")
            if kind == "input.text" and isinstance(words, str):
                event, size = {"type": kind, "text": words}, max(1, len(words))
            elif kind == "session.config":
                # A recording is refused anyway, with advice that suits it better.
                size = len(text or "") - len(str(event.get("ref_audio") or ""))
                event |= {"ref_audio": True} if event.get("ref_audio") else {}
                size = max(1, size)
            else:
                event = {"type": kind[:80]}
        if kind == "input.cancel":
            self._receiving.cancel()
            self._receiving = self._new_context()
        with self._counting:
            self._waiting_chars += size
            if self._waiting_chars > self._studio.settings.max_text_chars + _OTHER_CHARS:
                raise self._too_much_text()
        self._inbox.put((event, self._receiving, size))

    @property
    def is_abandoned(self) -> bool:
        return self._connection.cancelled

    def close(self) -> None:
        self._connection.cancel()

    def run(self) -> None:
        """Handle the messages until the connection should close."""
        active_at = time.monotonic()
        while not (self._is_closed or self.is_abandoned):
            try:
                event, self._context, size = self._inbox.get(timeout=QUIET_S)
            except queue.Empty:
                if self._feed and (sentences := self._feed.settle()):
                    self._say(sentences)
                elif time.monotonic() - active_at > IDLE_S:
                    message = f"No message came for {IDLE_S} s. Connect again."
                    return self._send(error_event(Refusal("idle_timeout", message)))
                continue
            self._handle(event)
            active_at = time.monotonic()
            with self._counting:
                self._waiting_chars -= size

    def _new_context(self) -> Context:
        def tell(notice: Notice) -> None:
            event = {"type": "notice", "message": str(notice), "code": notice.code}
            self._send(event | {"details": asdict(notice)})

        return Context(on_notice=tell, parent=self._connection)

    def _handle(self, event: Event | Exception) -> None:
        handlers = {
            "session.config": self._configure,
            "input.text": self._add_text,
            "input.done": self._finish,
            "input.cancel": self._cancel,
            "session.close": self._close,
        }
        try:
            if isinstance(event, Exception):
                raise event
            if self._session is None and event["type"] != "session.config":
                raise Refusal("invalid_event", "Send `session.config` first.")
            dispatch(event, handlers)
        except Exception as error:
            self._send(error_event(error))
            self._is_closed = self._session is None or isinstance(error, TooLarge)

    def _configure(self, event: Event) -> None:
        if self._is_open:
            raise Refusal("invalid_event", "Send `input.done` before another `session.config`.")
        given = {key: value for key, value in event.items() if key != "type" and value is not None}
        try:
            config = StreamConfig.model_validate(given)
        except ValidationError as error:
            raise BadInput(f"session.config: {explain(error)}.") from error
        # Its own context, since cancelling an utterance must not lose the configuration.
        context = self._new_context()
        model = own_model(self._studio.models, config.model, "speak", context)
        self._session = config, SentenceSpeaker(self._studio, config.speech_options(model), context)
        context.notify(*unused_fields(config.unused()))

    def _add_text(self, event: Event) -> None:
        assert self._session
        if not isinstance(text := event.get("text"), str):
            raise Refusal("invalid_event", "`input.text` needs `text`, as a string.")
        self._is_open = self._is_open or bool(text)
        if self._context.cancelled:
            return
        if (granularity := self._session[0].split_granularity) == "none":
            self._unsplit += text
            if len(self._unsplit) > self._studio.settings.max_text_chars:
                raise self._too_much_text()
            return
        self._feed = self._feed or SentenceFeed(skip_code=False, clauses=granularity == "clause")
        self._say(self._feed.push(text))

    def _finish(self, _: Event) -> None:
        whole = self._unsplit.strip()
        self._say(self._feed.flush() if self._feed else [whole] if whole else [])
        self._end_utterance(self._context.cancelled)

    def _cancel(self, _: Event) -> None:
        if self._is_open:
            self._end_utterance(cancelled=True)
        self._send({"type": "input.cancelled"})

    def _close(self, _: Event) -> None:
        self._is_closed = True

    def _end_utterance(self, cancelled: bool) -> None:
        done = {"utterance_index": self._utterance, "total_sentences": self._sentence}
        self._send({"type": "session.done", **done, **({"cancelled": True} if cancelled else {})})
        self._utterance, self._sentence = self._utterance + 1, 0
        self._feed, self._unsplit, self._is_open = None, "", False

    def _too_much_text(self) -> TooLarge:
        return TooLarge(
            f"Over {self._studio.settings.max_text_chars:,} characters are waiting to be spoken. "
            "Connect again, and wait for `session.done` before you send that much."
        )

    def _say(self, sentences: list[str]) -> None:
        for sentence in sentences:
            if not self._context.cancelled:
                self._say_one(sentence)
                self._sentence += 1

    def _say_one(self, text: str) -> None:
        """Every `audio.start` gets its `audio.done`, even if the sentence fails or is cancelled."""
        assert self._session
        (config, speaker), n_bytes = self._session, 0
        place = {"utterance_index": self._utterance, "sentence_index": self._sentence}
        ending: dict[str, bool] = {"error": False}
        rate = config.rate_for(speaker.setup.card.sample_rate, self._context)
        start = {"sentence_text": text, "format": config.response_format, "sample_rate": rate}
        timed = {"word_timestamps": True} if config.word_timestamps else {}
        self._send({"type": "audio.start", **place, **start, **timed})
        try:
            with self._context.scope() as context:
                speech = speaker.speak(text, context, whole=not config.stream_audio)
                speech.timed = config.word_timestamps
                for size, frame in self._frames(config, Answer(config, speech, rate), place):
                    context.check()
                    self._send(frame)
                    n_bytes += size
        except Exception as error:
            if isinstance(error, Cancelled) and self._context.cancelled:
                ending["cancelled"] = True
            else:
                partial = {"partial_audio": True, "action": "discard"} if n_bytes else {}
                self._send(error_event(error, **partial))
                ending["error"] = True
        self._send({"type": "audio.done", **place, "total_bytes": n_bytes, **ending})

    def _frames(
        self, config: StreamConfig, answer: Answer, place: dict[str, int]
    ) -> Iterator[tuple[int, Event | bytes]]:
        """Each frame of a sentence, after the number of bytes of audio in it."""
        if config.word_timestamps:
            yield from _timed_frames(answer, place)
        elif config.stream_audio:
            yield from ((len(data), data) for data in answer.encoded())
        else:
            parts = encoded(
                self._studio.scratch, answer.audio(), config.response_format, answer.rate
            )
            data = b"".join(parts)
            yield len(data), data


def _timed_frames(answer: Answer, place: dict[str, int]) -> Iterator[tuple[int, Event]]:
    """PCM in JSON, and then an empty chunk with the words' times, or null if there are none."""

    def chunk(data: bytes, start_ms: int, timestamps: list[dict[str, Any]] | None) -> Event:
        return {
            "type": "audio.chunk",
            **place,
            "chunk_id": next(numbers),
            "chunk_start_ms": start_ms,
            "chunk_end_ms": end_ms,
            "sample_rate": answer.rate,
            "audio_b64": base64.b64encode(data).decode(),
            "timestamps": timestamps,
        }

    numbers, n_bytes, end_ms = itertools.count(), 0, 0
    for data in answer.encoded():
        n_bytes += len(data)
        start_ms, end_ms = end_ms, round(1000 * n_bytes / 2 / answer.rate)
        yield len(data), chunk(data, start_ms, None)
    words = [
        {
            "word": w.text.strip(),
            "start_ms": round(1000 * w.start_s),
            "end_ms": round(1000 * w.end_s),
        }
        for cue in answer.speech.cues
        for w in cue.words
    ]
    yield 0, chunk(b"", 0, words or None)
