"""Speakers that the user asked to remember: a name and embeddings, and no audio."""

import numpy as np

from studio.audio.clip import Samples
from studio.errors import NotFound
from studio.library.store import Store
from studio.text.transcript.speakers import tidy_name

# A voice's embedding varies with the microphone, so those of several recordings are kept.
MAX_EMBEDDINGS = 5


class RememberedSpeakers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def names(self) -> list[str]:
        query = "SELECT DISTINCT name FROM remembered_speakers ORDER BY key"
        with self._store.read() as db:
            return [name for (name,) in db.execute(query)]

    def embeddings(self) -> list[tuple[str, Samples]]:
        with self._store.read() as db:
            rows = db.execute("SELECT name, embedding FROM remembered_speakers ORDER BY id")
            return [(name, np.frombuffer(data, "<f4")) for name, data in rows]

    def add(self, name: str, transcript_id: str, embedding: Samples) -> None:
        key = (name := tidy_name(name)).casefold()
        with self._store.write() as db:
            db.execute(
                "INSERT OR REPLACE INTO remembered_speakers (key, name, transcript, embedding)"
                " VALUES (?, ?, ?, ?)",
                (key, name, transcript_id, embedding.astype("<f4").tobytes()),
            )
            db.execute("UPDATE remembered_speakers SET name = ? WHERE key = ?", (name, key))
            db.execute(
                "DELETE FROM remembered_speakers WHERE id IN (SELECT id FROM remembered_speakers"
                " WHERE key = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (key, MAX_EMBEDDINGS),
            )

    def forget(self, name: str) -> None:
        key = (name := tidy_name(name)).casefold()
        with self._store.write() as db:
            if not db.execute("DELETE FROM remembered_speakers WHERE key = ?", (key,)).rowcount:
                raise NotFound(f"No speaker called '{name}' is remembered.")
