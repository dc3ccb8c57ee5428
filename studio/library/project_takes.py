"""The takes of a project's lines. Each is written to disk as soon as it is made."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile

from studio.audio.clip import Audio
from studio.audio.edges import sound_span
from studio.audio.encode import write_audio
from studio.errors import NotFound, StorageError
from studio.library.deleting import delete_files
from studio.library.store import Store, new_id, now
from studio.text.compare.verdict import Verdict


@dataclass(frozen=True, slots=True)
class LineTake:
    """Its speech runs from `onset_s` to `offset_s`. `verdict` is None until it is verified."""

    id: str
    project: str
    rate: int
    seconds: float
    onset_s: float
    offset_s: float
    verdict: Verdict | None
    flagged: bool


class ProjectTakes:
    def __init__(self, store: Store) -> None:
        self._store = store

    def folder(self, project: str) -> Path:
        return self._store.root / "projects" / project

    def path(self, take: LineTake) -> Path:
        return self.folder(take.project) / f"{take.id}.flac"

    def add(
        self, project: str, take_key: str, voice_key: str, audio: Audio, *, chosen: bool = False
    ) -> LineTake:
        """`chosen` marks a take that the user asked for. The file is written before its row."""
        take = LineTake(
            new_id(), project, audio.rate, audio.seconds, *sound_span(audio), None, False
        )
        peak = max(1.0, float(np.abs(audio.samples).max()))
        write_audio(self.path(take), [Audio(audio.samples / peak, audio.rate)], "flac", audio.rate)
        with self._store.write() as db:
            times = (take.seconds, take.onset_s, take.offset_s)
            db.execute(
                "INSERT INTO project_takes"
                " (id, project, recipe, voice_key, chosen, rate, seconds, onset_s, offset_s)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (take.id, project, take_key, voice_key, chosen, take.rate, *times),
            )
        return take

    def get(self, take_id: str, *, verdict: bool = True) -> LineTake:
        """`verdict=False` leaves the verdict out, so that a whole book's takes fit in memory."""
        with self._store.read() as db:
            row = db.execute("SELECT * FROM project_takes WHERE id = ?", (take_id,)).fetchone()
        if row is None:
            raise NotFound("That take is no longer in the project. Reload the page.")
        return _take(row) if verdict else replace(_take(row), verdict=None)

    def any(self, project: str) -> bool:
        with self._store.read() as db:
            query = "SELECT 1 FROM project_takes WHERE project = ? LIMIT 1"
            return db.execute(query, (project,)).fetchone() is not None

    def of(self, project: str, take_key: str) -> list[LineTake]:
        """Oldest first."""
        with self._store.read() as db:
            query = "SELECT * FROM project_takes WHERE project = ? AND recipe = ? ORDER BY rowid"
            return [_take(row) for row in db.execute(query, (project, take_key))]

    def audio(self, take: LineTake) -> Audio:
        try:
            samples, rate = soundfile.read(self.path(take), dtype="float32")
        except soundfile.LibsndfileError as error:
            self._delete([take.id], take.project)
            self.forget_lost(take.project)
            raise StorageError(
                "A take is missing or damaged. Make the audio again, and it will be replaced."
            ) from error
        return Audio(samples, rate)

    def forget_lost(self, project: str) -> None:
        """Drop the takes whose files are gone or empty, so that their lines are made again."""
        with self._store.read() as db:
            rows = db.execute("SELECT id FROM project_takes WHERE project = ?", (project,))
            known = {row["id"] for row in rows}
        there = {path.stem for path in self.folder(project).glob("*.flac") if path.stat().st_size}
        self._delete(list(known - there), project)

    def record_verdicts(self, judged: Sequence[tuple[LineTake, Verdict]]) -> None:
        """Store the verdicts of a take and its retakes. Lines that had the first get the best."""
        best, _ = min(judged, key=lambda pair: pair[1].penalty)
        with self._store.write() as db:
            db.executemany(
                "UPDATE project_takes SET verdict = ?, flagged = ? WHERE id = ?",
                ((json.dumps(v.to_dict()), not v.passed, take.id) for take, v in judged),
            )
            db.execute(
                "UPDATE project_lines SET take = ? WHERE take = ?", (best.id, judged[0][0].id)
            )
            db.execute("UPDATE project_takes SET picked = ? WHERE id = ?", (now(), best.id))

    def accept(self, take_id: str) -> None:
        """Clear the flag of a take that the user has listened to and accepted."""
        with self._store.write() as db:
            db.execute("UPDATE project_takes SET flagged = 0, chosen = 1 WHERE id = ?", (take_id,))

    def pick(self, line_id: int, take_id: str, *, by_user: bool = False) -> bool:
        """Use a take for a line, and for identical lines that have none.

        Returns False if the take is of other words or another voice.
        """
        with self._store.write() as db:
            changed = db.execute(
                "UPDATE project_lines SET take = :take, error = ''"
                " WHERE (id = :line OR take IS NULL)"
                " AND (project, recipe) ="
                " (SELECT project, recipe FROM project_takes WHERE id = :take)",
                {"take": take_id, "line": line_id},
            )
            query = "UPDATE project_takes SET picked = ?, chosen = chosen OR ? WHERE id = ?"
            db.execute(query, (now(), by_user, take_id))
            return changed.rowcount > 0

    def restore(self, chosen: Iterable[tuple[int, str | None]]) -> None:
        """Give each line the take that it had before, if that still exists."""
        with self._store.write() as db:
            db.executemany(
                "UPDATE project_lines SET take = :take WHERE id = :line"
                " AND EXISTS (SELECT 1 FROM project_takes WHERE id = :take)",
                ({"line": line, "take": take} for line, take in chosen),
            )

    def prune(self, project: str) -> None:
        """Delete the takes of words that have left the project.

        Takes that the user chose are kept, and so are those of any voice that is no longer in
        use, since the user may go back to it.
        """
        with self._store.read() as db:
            rows = db.execute(
                "WITH used AS (SELECT recipe, take FROM project_lines WHERE project = :project)"
                " SELECT id FROM project_takes WHERE project = :project AND NOT chosen"
                " AND recipe NOT IN (SELECT recipe FROM used) AND voice_key != '' AND voice_key IN"
                " (SELECT voice_key FROM project_takes WHERE id IN (SELECT take FROM used))",
                {"project": project},
            )
            unused = [row["id"] for row in rows]
        self._delete(unused, project)

    def _delete(self, take_ids: list[str], project: str) -> None:
        with self._store.write() as db:
            db.executemany("DELETE FROM project_takes WHERE id = ?", zip(take_ids))
        for take_id in take_ids:
            delete_files(self.folder(project) / f"{take_id}.flac")


def _take(row: sqlite3.Row) -> LineTake:
    verdict = Verdict.from_dict(json.loads(row["verdict"])) if row["verdict"] else None
    times = (row["seconds"], row["onset_s"], row["offset_s"])
    return LineTake(row["id"], row["project"], row["rate"], *times, verdict, bool(row["flagged"]))
