"""The undo and redo history of stored transcripts."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from studio.library.store import Store
from studio.library.transcripts import COLUMNS, insert_lines, packed
from studio.text.transcript import Segment

KEPT_EDITS = 50


class Splice(NamedTuple):
    """Replaces `n_old` lines, starting at `position`, with `new`."""

    position: int
    n_old: int
    new: Sequence[Segment]


class TranscriptEdits:
    def __init__(self, store: Store) -> None:
        self._store = store

    def apply(
        self, transcript_id: str, label: str, splices: Sequence[Splice], *, coalesce: bool = False
    ) -> None:
        """Apply the splices as one undo step.

        With `coalesce`, merge it into the previous step if that has the same label and lines.
        """
        rows = [(at, n_old, list(map(packed, new))) for at, n_old, new in splices]
        with self._store.write() as db:
            reverse, last = _spliced(db, transcript_id, rows), _next(db, transcript_id, False)
            undone = "DELETE FROM transcript_edits WHERE transcript = ? AND undone"
            fresh = not db.execute(undone, (transcript_id,)).rowcount
            continues = coalesce and fresh and last and last["label"] == label
            if continues and last and _places(json.loads(last["splices"])) == _places(reverse):
                return
            db.execute(
                "INSERT INTO transcript_edits (transcript, label, splices) VALUES (?, ?, ?)",
                (transcript_id, label, json.dumps(reverse)),
            )
            db.execute(
                "DELETE FROM transcript_edits WHERE id IN (SELECT id FROM transcript_edits"
                " WHERE transcript = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (transcript_id, KEPT_EDITS),
            )

    def step(self, transcript_id: str, forward: bool) -> int | None:
        """Undo, or with `forward` redo. Returns the first line that changed, if any did."""
        with self._store.write() as db:
            if (edit := _next(db, transcript_id, forward)) is None:
                return None
            reverse = _spliced(db, transcript_id, json.loads(edit["splices"]))
            db.execute(
                "UPDATE transcript_edits SET undone = ?, splices = ? WHERE id = ?",
                (not forward, json.dumps(reverse), edit["id"]),
            )
        return min(at for at, _ in _places(reverse))

    def labels(self, transcript_id: str) -> list[str]:
        """The labels of the next undo and the next redo. Each is empty if there is none."""
        with self._store.read() as db:
            edits = [_next(db, transcript_id, undone) for undone in (False, True)]
        return [edit["label"] if edit else "" for edit in edits]

    def applied(self, transcript_id: str) -> set[str]:
        """The labels of the edits that can still be undone."""
        query = "SELECT label FROM transcript_edits WHERE transcript = ? AND NOT undone"
        with self._store.read() as db:
            return {label for (label,) in db.execute(query, (transcript_id,))}


def _next(db: sqlite3.Connection, transcript_id: str, undone: bool) -> sqlite3.Row | None:
    query = "SELECT * FROM transcript_edits WHERE transcript = ? AND undone = ? ORDER BY id"
    found = db.execute(f"{query} {'ASC' if undone else 'DESC'} LIMIT 1", (transcript_id, undone))
    return next(found, None)


def _places(splices: Sequence[Any]) -> list[tuple[int, int]]:
    return [(at, n_old) for at, n_old, _ in splices]


def _spliced(db: sqlite3.Connection, transcript_id: str, splices: Sequence[Any]) -> list[Any]:
    """Apply the splices in order, and return the splices that reverse them."""
    reverse, own = [], "WHERE transcript = ? AND position"
    for at, n_old, new in splices:
        span = (transcript_id, at, at + n_old - 1)
        query = f"SELECT {COLUMNS} FROM segments {own} BETWEEN ? AND ? ORDER BY position"
        reverse.append((at, len(new), list(map(tuple, db.execute(query, span)))))
        db.execute(f"DELETE FROM segments {own} BETWEEN ? AND ?", span)
        if shift := len(new) - n_old:
            # Shift through negative positions, since the unique key is checked after each row.
            moved = (shift, transcript_id, at)
            db.execute(f"UPDATE segments SET position = -1 - position - ? {own} >= ?", moved)
            db.execute(f"UPDATE segments SET position = -1 - position {own} < 0", span[:1])
        insert_lines(db, transcript_id, at, new)
    return reverse[::-1]
