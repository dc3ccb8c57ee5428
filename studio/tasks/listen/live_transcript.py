"""Saving a live transcript as it grows, so that a crash loses nothing."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import soundfile

from studio.audio.clip import Audio
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE
from studio.errors import NotFound, StorageError
from studio.files import discard, private_folder
from studio.library.store import new_id
from studio.library.transcripts import Notes, Transcripts
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript, Word
from studio.text.transcript.segments import join_words, starts_segment

# Some models update a dozen times a second, and each save waits for the disk.
_SAVE_EVERY_S = 0.5


def live_title(started: datetime) -> str:
    return f"Live captions, {started:%Y-%m-%d %H:%M:%S}"


def live_recordings_folder(home: Path) -> Path:
    """Holds WRITER.flac for each open recording. WRITER starts with its scratch folder's name."""
    return private_folder(home / "live")


class LiveTranscript:
    """Saves live captions as they arrive. A failed save gives a notice, and captions continue.

    With no `transcripts` nothing is saved. `writer` identifies the stream to crash recovery, and
    `recording` is where its audio is written until it ends, if that is to be kept.
    """

    def __init__(
        self,
        transcripts: Transcripts | None,
        settings: Mapping[str, Any],
        writer: str,
        recording: Path | None,
        context: Context,
    ) -> None:
        # Set once there is something in the library.
        self.transcript_id: str | None = None
        self.language = ""
        # Called with the id when all is stored, just before others may edit the transcript.
        self.on_stored: Callable[[str], None] = lambda _: None
        self._transcripts, self._settings, self._writer = transcripts, settings, writer
        self._title = live_title(datetime.now())

        self._line: list[Word] = []
        self._segments: list[Segment] = []
        # How many finished lines have been saved, and how many of those were in a transcript that
        # the user has since deleted.
        self._n_stored = self._n_deleted = 0
        # The unfinished last line as it was saved. The next save replaces it.
        self._tail: list[Word] = []
        self._seconds = 0.0
        # Its own notices are stored with the transcript.
        self._context, self._recording = context.child(), recording
        self._file: soundfile.SoundFile | None = None

    @property
    def transcript(self) -> Transcript:
        return Transcript(tuple(self._segments), self.language, self._seconds)

    def notify(self, notice: Notice) -> None:
        """Give a notice that is also stored with the transcript."""
        self._context.notify(notice)

    def record(self, audio: Audio) -> None:
        if self._recording is None:
            return
        try:
            if self._file is None:
                self._file = soundfile.SoundFile(self._recording, "w", RATE, 1)
            self._file.write(audio.samples.clip(-1, 1))
        # On a short write, soundfile fails an assertion.
        except (soundfile.SoundFileError, OSError, AssertionError):
            self._add_problem("The recording cannot be kept. Check that the disk has room.")
            self._end_recording(keep=False)

    def add(self, words: Sequence[Word], pause: bool, language: str) -> None:
        self.language = language or self.language
        for word in words:
            if self._line and starts_segment(self._line, word):
                self._end_line()
            self._line.append(word)
        if pause:
            self._end_line()

    def save(self, partial: Sequence[Word], heard_s: float, at_once: bool) -> None:
        """Save the new finished lines, then the unfinished one with its partial words."""
        tail = [*self._line, *partial]
        changed = len(self._segments) > self._n_stored or _texts(tail) != _texts(self._tail)
        if changed and (at_once or heard_s >= self._seconds + _SAVE_EVERY_S):
            self._seconds = round(heard_s, 3)
            self._write(tail)

    def close(self, last_words: Sequence[Word], seconds: float) -> None:
        self.add(last_words, True, "")
        self._seconds = round(seconds, 3)
        if self._segments or self._file is not None:
            self._write([])
        elif self._transcripts and self.transcript_id:
            # It held only a partial result, which the model withdrew.
            with suppress(NotFound, StorageError):
                self._transcripts.delete(self.transcript_id)
            self.transcript_id = None
        if self._end_recording(keep=True) and self._transcripts and self.transcript_id:
            with suppress(NotFound, StorageError):
                notes = Notes(writer="", notices=self._context.notices)
                self.on_stored(self.transcript_id)
                self._transcripts.annotate(self.transcript_id, notes)

    def _end_line(self) -> None:
        if self._line:
            self._segments.append(join_words(self._line))
            self._line = []

    def _write(self, tail: list[Word]) -> None:
        if self._transcripts is None:
            return
        new = self._segments[self._n_stored :] + ([join_words(tail)] if tail else [])
        try:
            transcript_id = self._extend(self._transcripts, new)
        except StorageError as error:
            self._add_problem(f"The captions are not being saved. {error}")
        else:
            self.transcript_id, self._tail = transcript_id, tail
            self._n_stored = len(self._segments)

    def _extend(self, transcripts: Transcripts, new: list[Segment]) -> str:
        if self.transcript_id:
            # If the user deleted the transcript meanwhile, the rest goes into a new one.
            with suppress(NotFound):
                position = self._n_stored - self._n_deleted
                transcripts.replace_from(
                    self.transcript_id, position, new, self.language, self._seconds
                )
                return self.transcript_id
        self._n_deleted = self._n_stored
        rest = Transcript(tuple(new), self.language, self._seconds)
        notes = Notes(live=True, writer=self._writer)
        return transcripts.add(self._title, rest, self._settings, notes)

    def _end_recording(self, keep: bool) -> bool:
        """Close the recording. False if it could not be stored, and is left for recovery."""
        path, sound, self._recording, self._file = self._recording, self._file, None, None
        if path is None or sound is None:
            return True
        with suppress(soundfile.SoundFileError):
            sound.close()
        if not keep:
            discard(path)
            return True
        with suppress(StorageError):
            if self._transcripts and self.transcript_id:
                self._transcripts.keep_recording(self.transcript_id, path)
                return True
        self._add_problem(
            "The recording could not be stored. The studio tries again when it starts."
        )
        return False

    def _add_problem(self, problem: str) -> None:
        self.notify(Notice("not_stored", problem))


def open_live_transcript(
    studio: Studio,
    settings: Mapping[str, Any],
    context: Context,
    save: bool = True,
    keep_recording: bool = False,
) -> LiveTranscript:
    writer, recording = f"{studio.scratch.folder.name}-{new_id()}", None
    if save and keep_recording:
        recording = live_recordings_folder(studio.settings.home) / f"{writer}.flac"
    transcripts = studio.library.transcripts if save else None
    return LiveTranscript(transcripts, settings, writer, recording, context)


def _texts(words: Sequence[Word]) -> list[str]:
    return [word.text for word in words]
