"""One `/v1/realtime` connection in vLLM's dialect, with our extra events. It uses threads."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from studio.api.compat.model_names import own_model
from studio.api.realtime.events import Event, Refusal, audio_bytes, dispatch
from studio.audio.clip import Audio
from studio.audio.devices import Recorder, find_microphone
from studio.context import Context, Notice
from studio.errors import NotFound, StudioError
from studio.settings import explain
from studio.tasks.listen.live import BEHIND_S, Caption
from studio.tasks.listen.meeting import FarEnd, Meeting
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.listen.speakers import speaker_count
from studio.tasks.studio import Studio
from studio.text.transcript.chinese import Characters

_LEVEL_EVERY_S = 0.08
# A stream that gets no audio for this long ends, to free its slot for another.
IDLE_S = 300

log = logging.getLogger(__name__)


class Session(BaseModel):
    """The fields of `session.update`. They apply from the next stream on."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True)

    model: str | None = None
    sample_rate: int = Field(default=16000, ge=8000, le=192_000)
    # With two, the first is the user's microphone and the second is the far end of a call.
    channels: Literal[1, 2] = 1
    preset: str | None = None
    language: str | None = None
    prompt: str | None = None
    translate: bool | None = None
    verbatim: bool | None = None
    chinese: Characters | None = None
    delay_s: float | None = Field(default=None, ge=0.08, le=10)
    speakers: int | str | None = None
    # Speech is stored only on request. Unless this is false, keeping the recording implies it.
    store: bool | None = None
    keep_recording: bool = False
    # Record from this microphone on the studio's computer, instead of the client's audio.
    device: str | None = None
    # Also record what the studio's computer plays, as the far end of a call.
    computer_sound: bool = False

    @property
    def far_end(self) -> FarEnd | None:
        if self.computer_sound:
            return "computer"
        return "sent" if self.channels == 2 else None

    def options(self, model: str | None) -> ListenOptions:
        shared = {"preset", "language", "prompt", "translate", "verbatim", "chinese", "delay_s"}
        return ListenOptions(model=model, speakers=self.speakers, **self.model_dump(include=shared))


def _error(code: str, error: object, **more: object) -> Event:
    if isinstance(error, StudioError) and error.action:
        more["details"] = asdict(Notice.of_error(error))
    return {"type": "error", "error": str(error)[:2000], "code": code, **more}


def _notice(notice: Notice) -> Event:
    event = {"type": "transcription.notice", "message": str(notice), "code": notice.code}
    return event | {"details": asdict(notice)}


class Stream:
    """Runs a captioner in a thread, and sends its output to the client as events."""

    def __init__(self, studio: Studio, session: Session, emit: Callable[[Event], None]) -> None:
        self.session, self._emit = session, emit
        self._recorder = Recorder(find_microphone(session.device)) if session.device else None
        self.context = Context(on_notice=lambda notice: emit(_notice(notice)))
        model = own_model(studio.models, session.model, "live", self.context)
        self.meeting = Meeting(
            studio,
            session.options(model),
            self.context,
            store=session.store,
            keep_recording=session.keep_recording,
            far_end=session.far_end,
        )
        self.captioner = self.meeting.captioner
        self._parts: list[str] = []
        self._shown: tuple[str, bool] | None = None
        self._device_error: StudioError | None = None
        self.expired = False
        self.thread = threading.Thread(target=self._relay, daemon=True)
        self.thread.start()
        if self._recorder:
            threading.Thread(target=self._record, args=(self._recorder,), daemon=True).start()
        else:
            threading.Thread(target=self._expire, daemon=True).start()

    def finish(self) -> None:
        if self._recorder:
            self._recorder.stop()
        else:
            self.meeting.finish()

    def _expire(self) -> None:
        seconds, grew_at = 0.0, time.monotonic()
        while self.thread.is_alive() and time.monotonic() - grew_at < IDLE_S:
            self.thread.join(1)
            if self.captioner.seconds > seconds:
                seconds, grew_at = self.captioner.seconds, time.monotonic()
        if self.thread.is_alive():
            self.expired = True
            message = f"The stream ended after {IDLE_S} s without audio. Send audio to restart it."
            self.context.notify(Notice("stream_idle", message))
            self.finish()

    def _record(self, recorder: Recorder) -> None:
        peak, told_at = 0.0, 0.0
        try:
            for block in recorder:
                self.meeting.send(block)
                peak = max(peak, float(abs(block.samples).max(initial=0)))
                if time.monotonic() - told_at > _LEVEL_EVERY_S:
                    self._emit({"type": "input_audio_buffer.level", "peak": round(peak, 4)})
                    peak, told_at = 0.0, time.monotonic()
        except StudioError as error:
            self._device_error = error
        finally:
            self.meeting.finish()

    def _relay(self) -> None:
        try:
            for caption in self.meeting:
                self._caption(caption)
            if self._device_error:
                raise self._device_error
            self._emit(self._done() | self._labelled())
        except Exception as error:
            if not isinstance(error, StudioError):
                log.exception("A live stream failed")
            stored = self.captioner.written.transcript_id
            self._emit(_error("processing_error", error, transcript_id=stored))
        finally:
            self.finish()

    def _caption(self, caption: Caption) -> None:
        if delta := caption.final if self._parts else caption.final.lstrip():
            self._parts.append(delta)
            self._emit({"type": "transcription.delta", "delta": delta})
        shown = caption.partial, caption.backlog_s > BEHIND_S
        if delta or caption.pause or shown != self._shown or shown[1]:
            self._shown = shown
            self._emit(
                {
                    "type": "transcription.partial",
                    "text": caption.partial if self._parts else caption.partial.lstrip(),
                    "pause": caption.pause,
                    "backlog_s": round(caption.backlog_s, 1),
                    "language": caption.language,
                }
            )

    def _labelled(self) -> Event:
        """Wait for the speakers, if they are being found."""
        if self.meeting.labelling is None:
            return {}
        stored = self.captioner.written.transcript_id
        self._emit({"type": "transcription.labelling", "transcript_id": stored})
        return {
            "segments": [
                {"speaker": s.speaker, "text": s.text.strip(), "start": s.start_s, "end": s.end_s}
                for s in self.meeting.transcript(self.context).segments
                if s.text
            ]
        }

    def _done(self) -> Event:
        text, stored = "".join(self._parts), self.captioner.written
        # The protocol requires token counts, so report 80 ms frames and words.
        heard, written = math.ceil(self.captioner.seconds / 0.08), len(text.split())
        return {
            "type": "transcription.done",
            "text": text,
            "usage": {
                "prompt_tokens": heard,
                "completion_tokens": written,
                "total_tokens": heard + written,
            },
            "model": self.captioner.plan.card.id,
            "language": stored.language,
            "transcript_id": stored.transcript_id,
        }


class Connection:
    """`handle` may block, and is called for one message at a time."""

    def __init__(self, studio: Studio, emit: Callable[[Event], None], is_local: bool) -> None:
        self._studio, self._emit, self._is_local = studio, emit, is_local
        self._session = Session()
        self._stream: Stream | None = None
        # After a refused update or a failed start, audio is dropped without repeating the error.
        self._blocked = False
        self._session_refused = False

    def greet(self) -> None:
        now = int(time.time())
        self._emit({"type": "session.created", "id": f"sess-{uuid.uuid4().hex}", "created": now})

    def handle(self, event: Event) -> None:
        handlers = {
            "session.update": self._update,
            "input_audio_buffer.append": self._append,
            "input_audio_buffer.commit": self._commit,
        }
        dispatch(event, handlers)

    def refuse(self, code: str, error: Exception, event: Event) -> None:
        self._emit(_error(code, error))

    def close(self) -> None:
        """The client has disconnected.

        A stream that is being stored is still transcribed to its end.
        """
        if stream := self._stream:
            stream.finish()
            if not stream.meeting.is_stored:
                stream.context.cancel()

    def _update(self, event: Event) -> None:
        self._blocked = self._session_refused = self._stream is None
        given = {key: value for key, value in event.items() if value is not None}
        try:
            session = Session.model_validate(self._session.model_dump() | given)
        except ValidationError as error:
            raise Refusal("invalid_event", f"session.update: {explain(error)}.") from error
        if session.device and not self._is_local:
            raise Refusal("forbidden", "Only the studio's own computer may use its microphones.")
        if session.computer_sound and not self._is_local:
            raise Refusal("forbidden", "Only the studio's own computer may record its sound.")
        if session.channels == 2 and (session.device or session.computer_sound):
            message = "Two `channels` cannot be combined with `device` or `computer_sound`."
            raise Refusal("invalid_event", message)
        if session.speakers is not None:
            speaker_count(session.speakers)
        try:
            model = own_model(self._studio.models, session.model, "live")
            set_up(self._studio, "live", session.options(model))
        except NotFound as error:
            if session.preset and not self._studio.catalog.presets.find(session.preset, "listen"):
                raise
            raise Refusal("model_not_found", str(error)) from error
        self._session, self._blocked, self._session_refused = session, False, False

    def _started(self) -> Stream:
        if self._stream is None or self._stream.expired:
            self._blocked = True
            self._stream = Stream(self._studio, self._session, self._emit)
            self._blocked = False
        return self._stream

    def _append(self, event: Event) -> None:
        running = self._stream if self._stream and not self._stream.expired else None
        n_channels = (running.session if running else self._session).channels
        data = audio_bytes(event, 2 * n_channels)
        if self._session.device:
            raise Refusal("invalid_event", "This session records from a `device`. Send no audio.")
        if not self._blocked:
            both = Audio.from_pcm16(data, self._session.sample_rate)
            channels = (Audio(both.samples[n::n_channels], both.rate) for n in range(n_channels))
            self._started().meeting.send(*channels)

    def _commit(self, event: Event) -> None:
        if not isinstance(final := event.get("final", False), bool):
            raise Refusal("invalid_event", "`final` must be true or false.")
        if self._session_refused or (final and self._blocked):
            self._blocked = self._session_refused
            raise Refusal("model_not_validated", "No audio was accepted. Fix the earlier error.")
        # An expired stream has already sent `transcription.done`, so do not start another.
        stream = self._stream if final and self._stream else self._started()
        if final:
            stream.finish()
            stream.thread.join()
            self._stream = None
