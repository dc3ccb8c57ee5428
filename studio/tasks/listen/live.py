"""Live captions: audio goes in from one thread, and words come out on another."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from studio.audio.clip import Audio
from studio.audio.resample import Resampler
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE, LiveRequest, LiveUpdate, StreamingTranscriber
from studio.errors import Busy, StudioError, WorkerCrashed
from studio.models.facade import Models
from studio.tasks.listen.live_transcript import LiveTranscript, open_live_transcript
from studio.tasks.listen.options import ListenOptions, ListenPlan, set_up
from studio.tasks.studio import Studio
from studio.text.transcript import Word, chinese
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import spread
from studio.workers.stream import Stream

# A notice is given when the backlog passes the first length, and again only once it has
# fallen below the second.
BEHIND_S, _CAUGHT_UP_S = 3.0, 1.0
_BEHIND = (
    "Captions are {:.0f} s behind and catching up. No audio is dropped. "
    "If this lasts, choose a quicker preset."
)
# Past this backlog `send` blocks, which slows the sender instead of filling memory.
MAX_BACKLOG_S = 600.0
# No engine takes longer to make a word final, so a new worker needs no older audio.
_REPLAY_S = 30.0
_PIECE_S = 0.25
_MAX_RESTARTS = 2
# A word's end is timed roughly, so a restart begins well inside the pause after it.
_INTO_PAUSE_S = 0.5


@dataclass(frozen=True)
class Caption:
    """`final` text is appended and never changes. `partial` replaces the previous partial text."""

    final: str
    partial: str
    pause: bool
    backlog_s: float
    language: str
    # The words of `final`, with their times, and any hidden fillers among them.
    words: tuple[Word, ...] = ()


class Captioner:
    """One live stream. Call `send` and then `finish`, while another thread iterates to the end.

    However it ends, what was said stays in `written`, and in the library if that saves it.
    The plan must be prepared.
    """

    def __init__(
        self, models: Models, plan: ListenPlan, written: LiveTranscript, context: Context
    ) -> None:
        self.plan, self.written, self.context = plan, written, context
        self._models = models
        self._refuse_when_full()
        self._fillers = FillerFilter(plan.verbatim)
        self._resampler = Resampler(RATE)
        self._changed = threading.Condition()
        # Audio that a new worker would need, each piece with its position in samples.
        self._replay: deque[tuple[int, Audio]] = deque()
        self._n_sent = 0
        self._heard_s = self._final_s = self._offset_s = 0.0
        self._partial = ""
        self._finished = self._ended = self._behind = False
        self._stream = self._open()

    @property
    def seconds(self) -> float:
        return self._n_sent / RATE

    def send(self, audio: Audio) -> None:
        """Take audio at any rate. This waits only when the backlog is at its limit."""
        step = round(_PIECE_S * audio.rate)
        for start in range(0, len(audio.samples), step):
            with self._changed:
                self._changed.wait_for(self._has_room)
                piece = Audio(audio.samples[start : start + step], audio.rate)
                self._forward(self._resampler.push(piece))

    def finish(self) -> None:
        """End the input. The audio already sent is still transcribed."""
        with self._changed:
            if not self._finished:
                self._forward(self._resampler.flush())
                self._finished = True
                self._stream.finish()

    def __iter__(self) -> Iterator[Caption]:
        try:
            yield from map(self._take, self._outputs())
        finally:
            self._stream.cancel()
            with self._changed:
                self._ended = True
                self._changed.notify_all()
            # After a failure, the partial text is stored, as that is better than a gap.
            self.written.close(self._guess(), self.seconds)

    def _guess(self) -> list[Word]:
        return spread(self._partial, self._final_s, max(self._final_s, self._heard_s))

    def _refuse_when_full(self) -> None:
        card = self.plan.card
        if (count := self._models.live_streams(card)) >= card.concurrency:
            raise Busy(
                f"{card.name} already has {count} live streams, which is its limit. "
                "Stop one of them first."
            )

    def _open(self) -> Stream[LiveUpdate]:
        request = LiveRequest(self.plan.hints, self.plan.delay_s)
        return self._models.call(
            self.plan.card, StreamingTranscriber.live, request, "live", self.context
        )

    def _has_room(self) -> bool:
        return self._ended or self.seconds - self._heard_s < MAX_BACKLOG_S

    def _forward(self, audio: Audio) -> None:
        if len(audio.samples) and not (self._finished or self._ended):
            self._replay.append((self._n_sent, audio))
            self._n_sent += len(audio.samples)
            self.written.record(audio)
            self._stream.send(audio)

    def _outputs(self) -> Iterator[LiveUpdate]:
        restarts, crashed_at_s = 0, 0.0
        while True:
            try:
                yield from self._stream
                return
            except WorkerCrashed as error:
                restarts = 1 if self._heard_s > crashed_at_s + _REPLAY_S else restarts + 1
                crashed_at_s = max(crashed_at_s, self._heard_s)
                if restarts > _MAX_RESTARTS:
                    raise StudioError(f"{error} What was said so far has been kept.") from error
                self._restart()
                message = "The model crashed and was started again. No audio was lost."
                self.context.notify(Notice("model_restarted", message))

    def _restart(self) -> None:
        """Give a new worker everything after the last final word."""
        with self._changed:
            oldest = self._replay[0][0] if self._replay else self._n_sent
            first = min(self._n_sent, max(oldest, round(self._final_s * RATE)))
            self._stream, self._offset_s = self._open(), first / RATE
            for position, audio in self._replay:
                if len(rest := audio.samples[max(0, first - position) :]):
                    self._stream.send(Audio(rest, RATE))
            if self._finished:
                self._stream.finish()

    def _take(self, update: LiveUpdate) -> Caption:
        words, self._partial = self._placed(update.final), update.partial
        if self.plan.is_chinese(update.language):
            words = chinese.convert_words(words, self.plan.characters)
            self._partial = chinese.convert(self._partial, self.plan.characters)
        language = self.plan.written_language(update.language or self.written.language)
        if not language and (words or self._partial):
            language = self._fillers.detect_language(words, self._partial)
        words = self._fillers.words(words, language, self._partial)
        self._partial = self._fillers.preview(self._partial, language)
        if update.pause:
            self._fillers.end_line()
        with self._changed:
            self._heard_s = self._offset_s + update.processed_s
            self._final_s = words[-1].end_s if words else self._final_s
            if update.pause:
                self._final_s = min(self._heard_s, self._final_s + _INTO_PAUSE_S)
            while self._replay and self._replay[0][0] / RATE < self._heard_s - _REPLAY_S:
                self._replay.popleft()
            self._changed.notify_all()
        self.written.add(words, update.pause, update.language or self.plan.hints.language)
        self.written.save(self._guess(), self._heard_s, at_once=update.pause)
        backlog_s = max(0.0, self.seconds - self._heard_s)
        final = "".join(word.written for word in words)
        language = self.written.language
        self._warn_if_behind(backlog_s)
        return Caption(final, self._partial, update.pause, backlog_s, language, tuple(words))

    def _placed(self, words: Sequence[Word]) -> tuple[Word, ...]:
        """Shift word times onto the stream's clock, since a restarted worker counts from 0."""

        def at(seconds: float) -> float:
            return round(min(self.seconds, self._offset_s + seconds), 3)

        return tuple(
            replace(word, start_s=at(word.start_s), end_s=at(word.end_s)) for word in words
        )

    def _warn_if_behind(self, backlog_s: float) -> None:
        if not self._behind and backlog_s > BEHIND_S:
            self._behind = True
            self.context.notify(Notice("captions_behind", _BEHIND.format(backlog_s)))
        elif backlog_s < _CAUGHT_UP_S:
            self._behind = False


def start_captions(
    studio: Studio,
    options: ListenOptions,
    context: Context | None = None,
    *,
    save: bool = True,
    keep_recording: bool = False,
) -> Captioner:
    """Plan, prepare and start."""
    plan = set_up(studio, "live", options, context := context or Context())
    written = open_live_transcript(studio, plan.stored_settings, context, save, keep_recording)
    return Captioner(studio.models, plan, written, context)
