"""The SDK's methods for searching transcripts and taking notes on them."""

from os import fspath
from pathlib import Path
from typing import Literal

from studio.library.search import SearchHit
from studio.sdk.base import AnyPath, StudioBase, warning_context
from studio.tasks.notes.sources import notes_on
from studio.text.transcript.notes import MeetingNotes


class Notes(StudioBase):
    def search(self, words: str, *, limit: int = 50) -> list[SearchHit]:
        """The lines of stored transcripts that have all the words, newest transcript first."""
        return self._studio.library.search.lines(words, limit)

    def notes(
        self,
        transcript: AnyPath,
        *,
        question: str = "",
        model: str = "auto",
        again: bool = False,
        speakers: int | Literal["auto"] | None = None,
    ) -> MeetingNotes:
        """A summary, decisions and action items, or with `question` the answer to that.

        `transcript` is a transcript file, a recording, or a stored transcript's title or id.
        A stored transcript's notes are kept, and reused until it changes or `again` is set.
        """
        with warning_context() as context:
            return notes_on(
                self._studio,
                fspath(transcript),
                Path(transcript).absolute(),
                context,
                question=question,
                model=model,
                again=again,
                speakers=speakers,
            )
