"""Takes: speech that the studio made, with the text and settings that made it."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

from studio.errors import BadInput, NotFound
from studio.files import discard, move, private_folder
from studio.library.deleting import delete_files
from studio.library.store import Store, now
from studio.text.transcript import Segment, Word

MAX_TITLE_CHARS = 200
_WITH_VOICE = (
    "SELECT takes.*, coalesce(voices.name, json_extract(settings, '$.voice'), '') AS voice"
    " FROM takes LEFT JOIN voices ON voices.id = voice_id"
)


@dataclass(frozen=True)
class Take:
    """`settings` holds the voice's current name.

    `voice_id` is set only for the user's own voices. `chosen` holds the settings that were asked
    for, without those that the studio worked out, and is None if that is not known.
    """

    id: str
    created: str
    text: str
    seconds: float
    settings: dict[str, Any]
    path: Path
    voice_id: str
    title: str
    chosen: dict[str, Any] | None


class Takes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = private_folder(store.root / "takes")

    def add(
        self,
        take_id: str,
        flac: Path,
        text: str,
        seconds: float,
        settings: Mapping[str, Any],
        chosen: Mapping[str, Any] | None = None,
    ) -> Take:
        """Move a finished FLAC file into the library. The row is written last, so it has a file."""
        path = self._folder / f"{take_id}.flac"
        move(flac, path)
        try:
            with self._store.write() as db:
                query = "SELECT id, name FROM voices WHERE ? IN (id, name)"
                own = db.execute(query, (settings.get("voice"),)).fetchone()
                named = {**settings, "voice": own["name"]} if own else dict(settings)
                row = (take_id, now(), text, seconds, json.dumps(named), own["id"] if own else "")
                db.execute(
                    "INSERT INTO takes (id, created, text, seconds, settings, voice_id, chosen)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*row, None if chosen is None else json.dumps(chosen)),
                )
        except BaseException:
            discard(path)
            raise
        return self.get(take_id)

    def keep_cues(self, take_id: str, cues: Iterable[Segment]) -> None:
        rows = json.dumps([(*_timed(cue), *map(_timed, cue.words)) for cue in cues])
        with self._store.write() as db:
            db.execute("UPDATE takes SET cues = ? WHERE id = ?", (rows, take_id))

    def cues(self, take_id: str) -> list[Segment]:
        """The times of each sentence, and of its words if known. Format 1 takes have none."""
        with self._store.read() as db:
            rows = db.execute("SELECT cues FROM takes WHERE id = ?", (take_id,))
            cues = [cue for row in rows for cue in json.loads(row["cues"])]
        return [Segment(text, a, b, tuple(starmap(Word, words))) for text, a, b, *words in cues]

    def get(self, take_id: str) -> Take:
        with self._store.read() as db:
            row = db.execute(f"{_WITH_VOICE} WHERE takes.id = ?", (take_id,)).fetchone()
        if row is None:
            raise NotFound("That take is no longer in the library.")
        return self._take(row)

    def search(self, query: str = "", limit: int = -1) -> list[Take]:
        """Takes whose text, voice or model contain the query's words, newest first."""
        with self._store.read() as db:
            rows = db.execute(
                f"{_WITH_VOICE} WHERE matches(text || ' ' || voice"
                " || ' ' || coalesce(json_extract(settings, '$.model'), ''), ?)"
                " ORDER BY created DESC LIMIT ?",
                (query, limit),
            )
            return [self._take(row) for row in rows]

    def rename(self, take_id: str, title: str) -> None:
        """With an empty title, the take is known by its text again."""
        title = " ".join(title.encode(errors="ignore").decode().split())
        if len(title) > MAX_TITLE_CHARS:
            raise BadInput(f"Give the take a name of at most {MAX_TITLE_CHARS} characters.")
        with self._store.write() as db:
            db.execute("UPDATE takes SET title = ? WHERE id = ?", (title, self.get(take_id).id))

    def delete(self, take_id: str) -> None:
        take = self.get(take_id)
        with self._store.write() as db:
            db.execute("DELETE FROM takes WHERE id = ?", (take.id,))
        delete_files(take.path)

    def _take(self, row: sqlite3.Row) -> Take:
        path = self._folder / f"{row['id']}.flac"
        settings = json.loads(row["settings"]) | ({"voice": row["voice"]} if row["voice"] else {})
        made = (row["id"], row["created"], row["text"], row["seconds"], settings, path)
        return Take(*made, row["voice_id"], row["title"], json.loads(row["chosen"] or "null"))


def _timed(said: Segment | Word) -> tuple[str, float, float]:
    return said.text, said.start_s, said.end_s
