"""Transcribing the turns of a live stream, each with its own captioner."""

import logging
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from studio.audio.clip import Audio
from studio.context import Context
from studio.engines.vad.speech import frames
from studio.errors import StudioError
from studio.library.store import new_id
from studio.tasks.listen.live import Captioner
from studio.tasks.listen.live_transcript import LiveTranscript
from studio.tasks.listen.options import ListenOptions
from studio.text.transcript import Word

# `put` blocks once ten minutes of audio are queued.
_WAITING_FRAMES = frames(600)
# If a turn gets no audio for this long, its captioner stops to free its slot on the model.
IDLE_S = 30.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Turn:
    """Times count from the start of the stream."""

    options: ListenOptions
    start_s: float
    # The settings to store with its text. None if the turn is not to be stored.
    stored_settings: dict[str, object] | None
    end_s: float = 0.0
    id: str = field(default_factory=new_id)
    words: list[Word] = field(default_factory=list)
    language: str = ""
    # Collects the turn's notices. Cancelling it stops the turn's transcription.
    context: Context = field(default_factory=Context)
    error: StudioError | None = None
    dropped: bool = False

    @property
    def text(self) -> str:
        return "".join(word.written for word in self.words).lstrip()


# `started` and `stopped` come from the VAD. `done` follows `committed`, with text or an error.
Step = Literal["started", "stopped", "committed", "words", "done"]


class TurnTranscriber:
    """Transcribes turns in sequence, so that a stream uses only one slot on the model."""

    def __init__(
        self,
        start_captions: Callable[[ListenOptions, Context], Captioner],
        open_transcript: Callable[[dict[str, object], Context], LiveTranscript],
        on_step: Callable[[Step, Turn], None],
    ) -> None:
        self._start_captions, self._open_transcript = start_captions, open_transcript
        self._on_step, self._saving = on_step, Context()
        self._abandoned = False
        self._waiting: queue.Queue[tuple[Turn | None, Audio | None]] = queue.Queue(_WAITING_FRAMES)
        self._active: tuple[Captioner, threading.Thread, Turn] | None = None
        self._transcript: LiveTranscript | None = None
        # Seconds of this turn fed to earlier captioners, and the end time of the previous turn.
        self._fed_s = self._end_s = 0.0
        threading.Thread(target=self._work, daemon=True).start()

    def put(self, turn: Turn | None, audio: Audio | None) -> None:
        """Queue a turn's audio. `audio=None` ends the turn, and `turn=None` stops the thread."""
        self._waiting.put((turn, audio))

    def abandon(self) -> None:
        """Stop work on every turn that is not to be stored."""
        self._abandoned = True
        if (active := self._active) and active[2].stored_settings is None:
            active[2].context.cancel()

    def _work(self) -> None:
        while True:
            try:
                turn, audio = self._waiting.get(timeout=IDLE_S)
            except queue.Empty:
                self._stop()
                continue
            if turn is None:
                break
            if turn.dropped or (self._abandoned and turn.stored_settings is None):
                self._stop(cancel=True)
                self._fed_s = 0.0
            elif audio is None:
                self._stop()
                self._finish(turn)
            elif turn.error is None:
                self._feed(turn, audio)
        self._stop(cancel=True)
        if self._transcript:
            self._transcript.close([], self._end_s)

    def _feed(self, turn: Turn, audio: Audio) -> None:
        try:
            if self._active is None:
                captioner = self._start_captions(turn.options, turn.context)
                given = captioner, turn, turn.start_s + self._fed_s
                reader = threading.Thread(target=self._read, args=given, daemon=True)
                self._active = captioner, reader, turn
                reader.start()
            self._active[0].send(audio)
        except Exception as error:
            turn.error = _user_error(error)

    def _read(self, captioner: Captioner, turn: Turn, start_s: float) -> None:
        try:
            for output in captioner:
                turn.language = output.language
                turn.words += [
                    replace(word, start_s=start_s + word.start_s, end_s=start_s + word.end_s)
                    for word in output.words
                ]
                if output.words and not turn.dropped:
                    self._on_step("words", turn)
        except Exception as error:
            turn.error = _user_error(error)

    def _stop(self, cancel: bool = False) -> None:
        if self._active:
            captioner, reader, turn = self._active
            if cancel:
                turn.context.cancel()
            else:
                captioner.finish()
            reader.join()
            self._active = None
            self._fed_s += captioner.seconds

    def _finish(self, turn: Turn) -> None:
        self._fed_s, self._end_s = 0.0, turn.end_s
        if (settings := turn.stored_settings) is not None:
            self._transcript = self._transcript or self._open_transcript(settings, self._saving)
            n_earlier = len(self._saving.notices)
            self._transcript.add(turn.words, True, turn.language)
            self._transcript.save([], turn.end_s, at_once=True)
            turn.context.notify(*self._saving.notices[n_earlier:])
        self._on_step("done", turn)


def _user_error(error: Exception) -> StudioError:
    if isinstance(error, StudioError):
        return error
    log.error("A turn failed", exc_info=error)
    return StudioError("The studio hit a bug. Its terminal shows the details.")
