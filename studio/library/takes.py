"""Takes: speech that the studio made, with the text and settings that made it."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from studio.errors import NotFound
from studio.files import discard, move, private_folder
from studio.library.deleting import delete_files
from studio.library.store import Store, now


@dataclass(frozen=True)
class Take:
    id: str
    created: str
    text: str
    seconds: float
    settings: dict[str, Any]
    path: Path


class Takes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = private_folder(store.root / "takes")

    def add(
        self, take_id: str, flac: Path, text: str, seconds: float, settings: Mapping[str, Any]
    ) -> Take:
        """Move a finished FLAC file in. The row is written last, so none lacks its file."""
        path = self._folder / f"{take_id}.flac"
        move(flac, path)
        try:
            with self._store.write() as db:
                row = (take_id, now(), text, seconds, json.dumps(dict(settings)))
                db.execute("INSERT INTO takes VALUES (?, ?, ?, ?, ?)", row)
        except BaseException:
            discard(path)
            raise
        return self.get(take_id)

    def get(self, take_id: str) -> Take:
        with self._store.read() as db:
            row = db.execute("SELECT * FROM takes WHERE id = ?", (take_id,)).fetchone()
        if row is None:
            raise NotFound("That take is no longer in the library.")
        return self._take(row)

    def search(self, query: str = "", limit: int = -1) -> list[Take]:
        """Newest first. The query's words are sought in the text, the voice and the model."""
        with self._store.read() as db:
            rows = db.execute(
                "SELECT * FROM takes WHERE matches(text"
                " || ' ' || coalesce(json_extract(settings, '$.voice'), '')"
                " || ' ' || coalesce(json_extract(settings, '$.model'), ''), ?)"
                " ORDER BY created DESC LIMIT ?",
                (query, limit),
            )
            return [self._take(row) for row in rows]

    def delete(self, take_id: str) -> None:
        take = self.get(take_id)
        with self._store.write() as db:
            db.execute("DELETE FROM takes WHERE id = ?", (take.id,))
        delete_files(take.path)

    def _take(self, row: sqlite3.Row) -> Take:
        path = self._folder / f"{row['id']}.flac"
        settings = json.loads(row["settings"])
        return Take(row["id"], row["created"], row["text"], row["seconds"], settings, path)
