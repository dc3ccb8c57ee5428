"""The stored notes on transcripts, and the answers to questions about them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict

from studio.library.store import Store
from studio.library.transcripts import Transcripts
from studio.text.transcript.notes import MeetingNotes, NoteItem, SourceLine


class StoredNotes:
    def __init__(self, store: Store, transcripts: Transcripts) -> None:
        self._store, self._transcripts = store, transcripts

    def lines(self, transcript_id: str) -> list[SourceLine]:
        lines = self._transcripts.attributed_lines(transcript_id)
        return [SourceLine(start_s, speaker, text.strip()) for start_s, speaker, text in lines]

    def put(self, transcript_id: str, notes: MeetingNotes, lines: Sequence[SourceLine]) -> None:
        """Replace the notes, or the answer to the same question. `lines` are those it was given."""
        kept = {key: asdict(notes)[key] for key in ("model", "items", "dropped", "gaps")}
        row = (transcript_id, notes.question, _digest(lines), json.dumps(kept))
        with self._transcripts.locked(transcript_id), self._store.write() as db:
            db.execute("INSERT OR REPLACE INTO meeting_notes VALUES (?, ?, ?, ?)", row)

    def all(self, transcript_id: str) -> list[MeetingNotes]:
        """The notes first, if there are any, and then the answers, oldest first."""
        query = "SELECT question, digest, notes, title FROM meeting_notes"
        query += " JOIN transcripts ON id = transcript WHERE transcript = ?"
        with self._store.read() as db:
            order = "ORDER BY question != '', meeting_notes.rowid"
            rows = db.execute(f"{query} {order}", (transcript_id,)).fetchall()
        current = _digest(self.lines(transcript_id)) if rows else ""
        found = []
        for question, digest, stored, title in rows:
            kept = json.loads(stored)
            kept["items"] = tuple(NoteItem(**item) for item in kept["items"])
            kept["gaps"] = tuple(map(tuple, kept["gaps"]))
            found.append(MeetingNotes(title, question, **kept, stale=digest != current))
        return found

    def get(self, transcript_id: str, question: str = "") -> MeetingNotes | None:
        return next((one for one in self.all(transcript_id) if one.question == question), None)

    def delete(self, transcript_id: str, question: str = "") -> None:
        query = "DELETE FROM meeting_notes WHERE transcript = ? AND question = ?"
        with self._store.write() as db:
            db.execute(query, (transcript_id, question))


def _digest(lines: Sequence[SourceLine]) -> str:
    said = [(line.speaker, line.text) for line in lines]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()
