"""Writing a live stream down, line by line, so that a sudden end loses nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import soundfile

from studio.audio.clip import Audio
from studio.engines.base import Notice
from studio.engines.listening import RATE
from studio.errors import NotFound, StorageError
from studio.files import discard
from studio.tasks.studio import Studio
from studio.text.segments import join_words, starts_segment
from studio.text.transcript import Segment, Transcript, Word


class LiveTranscript:
    """A library that cannot be written gives a notice. The captions themselves go on."""

    def __init__(
        self, studio: Studio, settings: Mapping[str, Any], save: bool, keep_recording: bool
    ) -> None:
        # Set once there is something in the library.
        self.transcript_id: str | None = None
        self.language = ""
        self._transcripts, self._settings, self._save = studio.library.transcripts, settings, save
        self._title = f"Live, {datetime.now():%Y-%m-%d %H:%M}"
        self._line: list[Word] = []
        self._segments: list[Segment] = []
        self._n_stored = 0
        self._seconds = 0.0
        self._problems: list[str] = []
        self._n_told = 0
        self._recording = studio.scratch.path(".flac") if save and keep_recording else None
        self._sound: soundfile.SoundFile | None = None

    @property
    def transcript(self) -> Transcript:
        return Transcript(tuple(self._segments), self.language, self._seconds)

    def notices(self) -> Iterator[Notice]:
        while self._n_told < len(self._problems):
            self._n_told += 1
            yield Notice(self._problems[self._n_told - 1])

    def record(self, audio: Audio) -> None:
        if self._recording is None:
            return
        try:
            if self._sound is None:
                self._sound = soundfile.SoundFile(self._recording, "w", RATE, 1)
            self._sound.write(audio.samples.clip(-1, 1))
        # On a short write, soundfile fails an assertion.
        except (soundfile.SoundFileError, OSError, AssertionError):
            self._complain("The recording cannot be kept. Check that the disk has room.")
            self._end_recording(keep=False)

    def add(self, words: Sequence[Word], pause: bool, language: str) -> None:
        self.language = language or self.language
        n_lines = len(self._segments)
        for word in words:
            if self._line and starts_segment(self._line, word):
                self._end_line()
            self._line.append(word)
        if pause:
            self._end_line()
        if len(self._segments) > n_lines:
            self._seconds = self._segments[-1].end_s
            self._store()

    def close(self, last_words: Sequence[Word], seconds: float) -> None:
        self.add(last_words, True, "")
        self._seconds = round(seconds, 3)
        if self._segments or self._sound is not None:
            self._store()
        self._end_recording(keep=True)

    def _end_line(self) -> None:
        if self._line:
            self._segments.append(join_words(self._line))
            self._line = []

    def _store(self) -> None:
        if not self._save:
            return
        try:
            if self.transcript_id is not None:
                new = self._segments[self._n_stored :]
                try:
                    self._transcripts.append(self.transcript_id, new, self.language, self._seconds)
                except NotFound:
                    # It was deleted from the library while still growing; the rest starts anew.
                    self.transcript_id = None
            if self.transcript_id is None:
                rest = Transcript(
                    tuple(self._segments[self._n_stored :]), self.language, self._seconds
                )
                self.transcript_id = self._transcripts.add(self._title, rest, self._settings)
            self._n_stored = len(self._segments)
        except StorageError as error:
            self._complain(f"The captions are not being saved. {error}")

    def _end_recording(self, keep: bool) -> None:
        path, sound, self._recording, self._sound = self._recording, self._sound, None, None
        if path is None or sound is None:
            return
        try:
            with suppress(soundfile.SoundFileError):
                sound.close()
            if keep and self.transcript_id:
                self._transcripts.keep_recording(self.transcript_id, path)
        except StorageError as error:
            self._complain(f"The recording was not kept. {error}")
        finally:
            discard(path)

    def _complain(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.append(problem)
