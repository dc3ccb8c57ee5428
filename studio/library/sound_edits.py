"""The edits to the sound of stored transcripts. They share the undo history of the text."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

from studio.library.store import Store
from studio.library.transcript_edits import Splice, TranscriptEdits

Kind = Literal["words", "fillers", "pauses"]


@dataclass(frozen=True)
class Cut:
    """A span of sound to leave out. All times are on the original's clock."""

    kind: Kind
    start_s: float
    end_s: float
    # A word is cut if its middle, by the transcript's times, lies between these two. They differ
    # from the span above by the recogniser's error, and are equal if no written word is cut.
    words_from_s: float = 0.0
    words_to_s: float = 0.0


@dataclass(frozen=True)
class Edits:
    cuts: tuple[Cut, ...] = ()
    # The limit that the cuts of pauses were made for.
    max_pause_s: float | None = None
    denoise: bool = False
    # Bring each speaker to the same loudness.
    level: bool = False


class SoundEdits:
    def __init__(self, store: Store, history: TranscriptEdits) -> None:
        self._store, self._history = store, history

    def get(self, transcript_id: str) -> Edits:
        query = "SELECT edits FROM sound_edits WHERE transcript = ?"
        with self._store.read() as db:
            row = db.execute(query, (transcript_id,)).fetchone()
        stored = json.loads(row["edits"]) if row else {}
        return Edits(**stored | {"cuts": tuple(Cut(**cut) for cut in stored.get("cuts", ()))})

    def set(self, transcript_id: str, edits: Edits, label: str, line: int = 0) -> None:
        """Replace the edits, as one undo step that leads back to `line`."""
        with self._store.write() as db:
            if (before := self.get(transcript_id)) == edits:
                return
            self._history.apply(transcript_id, label, [Splice(line, 0, [])])
            db.execute(
                "UPDATE transcript_edits SET sound = ?"
                " WHERE id = (SELECT max(id) FROM transcript_edits WHERE transcript = ?)",
                (json.dumps(asdict(before)), transcript_id),
            )
            db.execute(
                "INSERT OR REPLACE INTO sound_edits VALUES (?, ?)",
                (transcript_id, json.dumps(asdict(edits))),
            )
