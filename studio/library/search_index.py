"""Keeping the full-text index of transcripts' lines up to date.

Triggers record which lines a transaction changes, and `update` indexes them before it commits.

FTS5 keeps a deleted row's terms in its pages, and its `secure-delete` option needs a newer SQLite
than many Pythons have. So the index is split into shards, each an FTS5 table for a run of
consecutive transcripts, and a shard that loses any text is rebuilt. That takes the same time
however large the library is.
"""

import sqlite3
from collections.abc import Iterable

from studio.text.search_terms import terms

# A line's id is its transcript's number shifted left by this, plus its position.
POSITION_BITS = 24
LAST_POSITION = 2**POSITION_BITS - 1
# A shard takes no more transcripts once it has this many lines: about ten hours of speech.
SHARD_LINES = 8000

# A line's terms: those of its text, and those of its speaker.
_Terms = tuple[str, str]


def shard_table(shard: int) -> str:
    return f"search_shard_{shard}"


def as_speaker(found: Iterable[str]) -> tuple[str, ...]:
    """Terms as a speaker's name has them. Marking them is quicker than FTS5's column filters."""
    return tuple(f"§{term}" for term in found)


def update(db: sqlite3.Connection) -> None:
    pending = db.execute(
        "SELECT transcript, low, high, id IS NULL FROM search_pending"
        " LEFT JOIN transcripts ON id = transcript ORDER BY created, transcripts.rowid"
    ).fetchall()
    outdated = set()
    for transcript, low, high, deleted in pending:
        number, shard = _place(db, transcript)
        # Lines pass through negative positions while they are being moved.
        if not _index(db, transcript, number, shard, max(low, 0), high):
            outdated.add(shard)
        if deleted:
            db.execute("DELETE FROM search_transcripts WHERE number = ?", (number,))
    for shard in outdated:
        _rebuild(db, shard)
    if pending:
        db.execute("DELETE FROM search_pending")


def _place(db: sqlite3.Connection, transcript: str) -> tuple[int, int]:
    """A transcript's number and shard, which are assigned if it has none."""
    query = "SELECT number, shard FROM search_transcripts WHERE transcript = ?"
    if found := db.execute(query, (transcript,)).fetchone():
        return found[0], found[1]
    query = "SELECT coalesce(max(number), 0) + 1, coalesce(max(shard), 0) FROM search_transcripts"
    number, shard = db.execute(query).fetchone()
    query = "SELECT count(*) FROM search_lines WHERE id BETWEEN ? AND ?"
    if db.execute(query, _ids(db, shard)).fetchone()[0] >= SHARD_LINES:
        shard += 1
    # The terms are already folded, so the tokeniser only has to split them at spaces.
    db.execute(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS {shard_table(shard)}"
        " USING fts5(text, speaker, content='', columnsize=0, tokenize=ascii)"
    )
    db.execute("INSERT INTO search_transcripts VALUES (?, ?, ?)", (number, transcript, shard))
    return number, shard


def _index(
    db: sqlite3.Connection, transcript: str, number: int, shard: int, low: int, high: int
) -> bool:
    """Index a range of lines. Returns False if text was removed, so the shard must be rebuilt."""
    base, table = number << POSITION_BITS, shard_table(shard)
    query = "SELECT position, text, speaker FROM segments WHERE transcript = ? AND position"
    new: dict[int, _Terms] = {
        base + position: (" ".join(terms(text)), " ".join(as_speaker(terms(speaker))))
        for position, text, speaker in db.execute(
            f"{query} BETWEEN ? AND ? ORDER BY position", (transcript, low, high)
        )
    }
    rows = db.execute(
        "SELECT * FROM search_lines WHERE id BETWEEN ? AND ?", (base + low, base + high)
    )
    old: dict[int, _Terms] = {id: (text, speaker) for id, text, speaker in rows}
    removed = [(id, *line) for id, line in old.items() if new.get(id) != line]
    added = [(id, *line) for id, line in new.items() if old.get(id) != line]
    db.executemany("DELETE FROM search_lines WHERE id = ?", [row[:1] for row in removed])
    db.executemany("INSERT INTO search_lines VALUES (?, ?, ?)", added)
    # A live transcript's last line grows all the time, which leaves nothing to erase.
    if not all(id in new and _extends(new[id], old[id]) for id, _, _ in removed):
        return False
    columns = "rowid, text, speaker"
    db.executemany(f"INSERT INTO {table} ({table}, {columns}) VALUES ('delete', ?, ?, ?)", removed)
    db.executemany(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?)", added)
    return True


def _extends(new: _Terms, old: _Terms) -> bool:
    return all(now.startswith(before) for now, before in zip(new, old, strict=True))


def _rebuild(db: sqlite3.Connection, shard: int) -> None:
    table = shard_table(shard)
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
    db.execute(
        f"INSERT INTO {table} (rowid, text, speaker)"
        " SELECT id, text, speaker FROM search_lines WHERE id BETWEEN ? AND ?",
        _ids(db, shard),
    )


def _ids(db: sqlite3.Connection, shard: int) -> tuple[int, int]:
    """The lowest and highest id that a line of the shard can have."""
    query = "SELECT min(number), max(number) FROM search_transcripts WHERE shard = ?"
    first, last = db.execute(query, (shard,)).fetchone()
    if first is None:
        return 0, 0
    return first << POSITION_BITS, (last << POSITION_BITS) + LAST_POSITION
