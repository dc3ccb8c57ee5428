"""Live captions of a meeting: both ends of a call, and speaker labels once it has ended."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from studio.audio.alignment_buffer import AlignmentBuffer
from studio.audio.clip import Audio, Samples
from studio.audio.echo import FRAME_S, RATE, EchoSuppressor
from studio.audio.loopback import Loopback
from studio.audio.resample import Resampler
from studio.audio.window import Span
from studio.context import Context, Notice
from studio.errors import BadInput, Cancelled, NotFound, StudioError
from studio.jobs import Job
from studio.library.transcripts import Notes
from studio.tasks.listen import editing
from studio.tasks.listen.live import Caption, Captioner
from studio.tasks.listen.live_transcript import open_live_transcript
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.listen.speakers import speaker_count, unlabelled_notice, word_times
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript
from studio.text.transcript.speaker_path import best_speakers

# Where the far end of a call comes from: this computer's output, or the caller of `send`.
FarEnd = Literal["computer", "sent"]

_SILENT_S = 30
_SILENT = Notice(
    "computer_silent",
    f"This computer played no sound in the first {_SILENT_S} s. If the others were speaking, set "
    "the call to play through the system's default output.",
)


class Meeting:
    """A `Captioner`, used in the same way, that can also hear a far end and label the speakers.

    With `speakers` in the options or their preset, the recording is kept, and `labelling` is set
    by the time that iteration ends. `store` defaults to whether the recording is kept.
    """

    def __init__(
        self,
        studio: Studio,
        options: ListenOptions,
        context: Context,
        *,
        store: bool | None = None,
        keep_recording: bool = False,
        far_end: FarEnd | None = None,
    ) -> None:
        self._studio, self._context = studio, context
        plan = set_up(studio, "live", options, context)
        if (speakers := plan.speakers) is not None:
            speaker_count(speakers)
            if store is False:
                raise BadInput("Speakers are found in the stored recording. Leave `store` out.")
        keep_recording = keep_recording or speakers is not None
        self.is_stored = keep_recording if store is None else store
        self.labelling: Job[None] | None = None
        self._lock, self._ended, self._finished = threading.Lock(), threading.Event(), False
        self._resamplers = Resampler(RATE), Resampler(RATE)
        self._buffer = AlignmentBuffer(RATE)
        self._suppressor = EchoSuppressor() if far_end else None
        written = open_live_transcript(
            studio, plan.stored_settings, context, self.is_stored, keep_recording
        )
        written.on_stored = self._stored
        self._loopback = None
        if far_end == "computer":
            self._loopback = Loopback(lambda text: written.notify(Notice("input_lost", text)))
        try:
            self.captioner = Captioner(studio.models, plan, written, context)
        except BaseException:
            self._stop_loopback()
            raise

    def send(self, near: Audio, far: Audio | None = None) -> None:
        """Take the microphone's audio, with as much of the far end if that is `sent`."""
        if self._suppressor is None:
            self.captioner.send(near)
            return
        with self._lock:
            if self._finished:
                return
            ours, theirs = self._resamplers[0].push(near).samples, self._far_samples(far)
            mixed = self._suppressor.push(*self._buffer.push(ours, theirs, time.monotonic()))
            before_s = self.captioner.seconds
            self.captioner.send(Audio(mixed, RATE))
        passed = before_s < _SILENT_S <= self.captioner.seconds
        if passed and self._loopback and not self._loopback.has_sound:
            self._context.notify(_SILENT)

    def finish(self) -> None:
        self._stop_loopback()
        with self._lock:
            if self._suppressor and not self._finished:
                last = self._far_samples(None)
                ours, theirs = (resampler.flush().samples for resampler in self._resamplers)
                mixed = self._suppressor.push(*self._buffer.flush(ours, np.hstack([last, theirs])))
                self.captioner.send(Audio(np.hstack([mixed, self._suppressor.flush()]), RATE))
            self._finished = True
        self.captioner.finish()

    def __iter__(self) -> Iterator[Caption]:
        try:
            yield from self.captioner
        finally:
            self._stop_loopback()
            self._ended.set()

    def transcript(self, context: Context) -> Transcript:
        """Wait for any speaker labels. If they fail, that is a notice and the words still come."""
        written = self.captioner.written
        if self.labelling and written.transcript_id:
            try:
                self.labelling.wait(context)
                return self._studio.library.transcripts.load(written.transcript_id)
            except StudioError as error:
                context.notify(unlabelled_notice(error))
        return written.transcript

    def _far_samples(self, sent: Audio | None) -> Samples:
        blocks = [sent] if sent else self._loopback.take() if self._loopback else []
        resampled = (self._resamplers[1].push(block).samples for block in blocks)
        return np.hstack([np.zeros(0, np.float32), *resampled])

    def _stop_loopback(self) -> None:
        if self._loopback:
            self._loopback.stop()

    def _stored(self, transcript_id: str) -> None:
        """The job starts before the transcript is released, so it never seems finished early."""
        transcripts, speakers = self._studio.library.transcripts, self.captioner.plan.speakers
        if self._suppressor:
            turns = own_turns(transcripts.load(transcript_id), self._suppressor.ends)
            transcripts.annotate(transcript_id, Notes(own_turns=turns))
        if speakers is None or not self.captioner.written.transcript.segments:
            return

        def label(context: Context) -> None:
            self._ended.wait()
            try:
                editing.find_speakers(self._studio, transcript_id, speakers, context)
            except StudioError as error:
                if not isinstance(error, Cancelled):
                    with suppress(NotFound):
                        transcripts.add_notices(transcript_id, [unlabelled_notice(error)])
                raise

        key = editing.job_key(transcript_id)
        self.labelling = self._studio.jobs.start("Finding the speakers", label, key)


def own_turns(transcript: Transcript, ends: NDArray[np.int8]) -> list[Span]:
    """The start and end of each run of words that came from the microphone."""
    spans, opens = word_times(transcript.segments)
    if not len(spans):
        return []
    totals = np.cumsum(np.pad(ends, (1, 0)), dtype=np.int64)
    frames = np.clip(np.rint(spans / FRAME_S).astype(int), 0, len(ends))
    near_s = (totals[frames[:, 1]] - totals[frames[:, 0]]) * FRAME_S
    is_own = best_speakers(np.column_stack([-near_s, near_s]) / 2, spans, opens)
    runs = (list(run) for own, run in groupby(range(len(spans)), is_own.__getitem__) if own)
    return [(float(spans[run[0], 0]), float(spans[run[-1], 1])) for run in runs]
