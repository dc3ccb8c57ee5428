"""Projects: a script's lines in order, each with its speaker and its chosen take.

The column `recipe` holds a `take_key`, and the column `basis` a `plan_key`.
"""

import json
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, fields, replace
from hashlib import blake2b
from itertools import groupby
from typing import Any

from studio.documents.script import CHAPTER_TITLE, Chapter, Line, Script
from studio.errors import NotFound, StorageError
from studio.files import private_folder
from studio.library.deleting import delete_files
from studio.library.project_takes import ProjectTakes
from studio.library.store import Store, new_id, now

# Speech options by speaker. The narrator's name is empty.
Voices = dict[str, dict[str, Any]]

_FROM = "FROM project_lines l LEFT JOIN project_takes t ON t.id = l.take"
_TO_CHECK = "(t.flagged OR l.error != '')"
_TO_DO = "(l.take IS NULL OR (:proof AND t.verdict IS NULL))"
_BATCH = 200
# `pause_s` is stored beside a line's fields so that SQL can add up a project's length.
_LINE_COLUMNS = [*(field.name for field in fields(Line)), "pause_s"]


@dataclass(frozen=True)
class Project:
    id: str
    title: str
    chapters: list[str]
    voices: Voices
    # Whether each take is verified by ASR.
    proof: bool
    # A digest of the voices and the dictionary with which the lines were last planned.
    plan_key: str
    # Stays true after a crash, so that the render is resumed.
    rendering: bool
    # The file that `say -f` or `dub` made it from. None once it has been edited on the page.
    source: str | None
    created: str
    author: str = ""
    narrator: str = ""


@dataclass(frozen=True)
class SpokenFrom:
    """What a line's spoken text was made from."""

    # The written text with the pronunciation dictionary applied.
    respelled: str
    normalised: bool
    # A digest of the language and of the model's limit on length.
    language_key: str


@dataclass(frozen=True)
class LinePlan:
    line_id: int
    spoken: str
    take_key: str
    spoken_from: SpokenFrom


@dataclass(frozen=True)
class Row:
    """A stored line. `take` is None until one has been made for its present words and voice."""

    id: int
    project: str
    position: int
    chapter: int
    line: Line
    spoken: str
    # A digest of `spoken` and the voice. Any take with the same key can be used for the line.
    take_key: str
    take: str | None
    error: str
    spoken_from: SpokenFrom


@dataclass(frozen=True)
class Tally:
    n_lines: int
    n_to_do: int
    n_to_check: int
    n_chars: int
    chars_to_do: int
    seconds: float


@dataclass(frozen=True)
class Part:
    """Consecutive lines. Its digest changes whenever anything about them does."""

    digest: str
    _stored: Sequence[sqlite3.Row]

    def rows(self) -> list[tuple[Row, bool]]:
        """Each line, and whether it needs review."""
        return [(_row(row), bool(row["to_check"])) for row in self._stored]


class Projects:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.takes = ProjectTakes(store)
        # Held while lines are planned, since that takes several transactions.
        self.planning = threading.Lock()
        # Held from reading the text until an edit that is based on it has been stored.
        self.editing = threading.RLock()

    def create(
        self,
        script: Script,
        voices: Voices,
        proof: bool,
        source: str | None = None,
        scratch: str = "",
    ) -> str:
        """`scratch` is empty, or the id of the scratch folder that the project must not outlast."""
        project_id, about = new_id(), (script.title, script.author, now(), source, scratch)
        with self._store.write() as db:
            db.execute(
                "INSERT INTO projects"
                " (id, title, author, created, source, scratch, chapters, voices, proof)"
                " VALUES (?, ?, ?, ?, ?, ?, '[]', ?, ?)",
                (project_id, *about, json.dumps(voices), proof),
            )
            self.set_cover(project_id, script.cover)
            self.replace_script(project_id, script)
        private_folder(self.takes.folder(project_id))
        return project_id

    def replace_script(self, project_id: str, script: Script) -> None:
        """Lines with the same words and speaker as before keep their spoken text and takes.

        All lines get new ids, so the caller must hold `planning`, acquired before any transaction.
        """
        lines = ((n, line) for n, chapter in enumerate(script.chapters) for line in chapter.lines)
        with self._store.write() as db:
            before: dict[tuple[str, str], deque[Row]] = defaultdict(deque)
            for row in self.rows(self.get(project_id)):
                before[row.line.written, row.line.speaker].append(row)
            db.execute("DELETE FROM project_lines WHERE project = ?", (project_id,))
            self.name_chapters(project_id, [chapter.title for chapter in script.chapters])
            _insert(db, project_id, 0, lines)
            for position, line in enumerate(script.lines):
                if same := before[line.written, line.speaker]:
                    old = same.popleft()
                    kept = (old.spoken, old.take_key, old.take, *astuple(old.spoken_from))
                    db.execute(
                        "UPDATE project_lines SET spoken = ?, recipe = ?, take = ?, respelled = ?,"
                        " normalised = ?, language_key = ? WHERE project = ? AND position = ?",
                        (*kept, project_id, position),
                    )

    def script(self, project: Project) -> Script:
        chapters = [
            Chapter(project.chapters[number], [row.line for row in rows])
            for number, rows in groupby(self.rows(project), lambda row: row.chapter)
        ]
        return Script(project.title, chapters)

    def get(self, project_id: str) -> Project:
        with self._store.read() as db:
            row = db.execute("SELECT * FROM projects WHERE id = ?", (project_id,)).fetchone()
        if row is None:
            raise NotFound("That project is no longer in the library.")
        return _project(row)

    def from_source(self, source: str) -> Project | None:
        with self._store.read() as db:
            row = db.execute("SELECT * FROM projects WHERE source = ?", (source,)).fetchone()
        return _project(row) if row else None

    def all(self) -> list[Project]:
        """Newest first, without the temporary ones."""
        query = "SELECT * FROM projects WHERE scratch = '' ORDER BY created DESC"
        with self._store.read() as db:
            return list(map(_project, db.execute(query)))

    @contextmanager
    def locked(self, project_id: str) -> Iterator[Project]:
        """Keep other writers out during the block. If it raises, its changes are rolled back."""
        with self._store.write():
            yield self.get(project_id)

    def configure(self, project: Project) -> None:
        """Store the project's title, author, narrator, voices, `proof` and `source`."""
        values = asdict(project) | {"voices": json.dumps(project.voices)}
        with self._store.write() as db:
            db.execute(
                "UPDATE projects SET title = :title, author = :author, narrator = :narrator,"
                " voices = :voices, proof = :proof, source = :source WHERE id = :id",
                values,
            )

    def set_cover(self, project_id: str, jpeg: bytes) -> None:
        """An empty `jpeg` deletes the cover."""
        with self._store.write() as db:
            db.execute("DELETE FROM project_covers WHERE project = ?", (project_id,))
            if jpeg:
                values = (project_id, blake2b(jpeg, digest_size=8).hexdigest(), jpeg)
                db.execute("INSERT INTO project_covers VALUES (?, ?, ?)", values)

    def cover(self, project_id: str) -> bytes:
        return bytes(self._of_cover("jpeg", project_id) or b"")

    def cover_digest(self, project_id: str) -> str:
        return str(self._of_cover("digest", project_id) or "")

    def _of_cover(self, column: str, project_id: str) -> Any:
        query = f"SELECT (SELECT {column} FROM project_covers WHERE project = ?)"
        with self._store.read() as db:
            return db.execute(query, (project_id,)).fetchone()[0]

    def name_chapters(self, project_id: str, titles: Sequence[str]) -> None:
        with self._store.write() as db:
            query = "UPDATE projects SET chapters = ? WHERE id = ?"
            db.execute(query, (json.dumps(titles), project_id))

    def pin_voice(
        self, project_id: str, speaker: str, old: dict[str, Any], new: dict[str, Any]
    ) -> None:
        """Replace a speaker's options with `new`, but only if they are still `old`."""
        with self._store.write():
            project = self.get(project_id)
            if project.voices.get(speaker) == old != new:
                self.configure(replace(project, voices=project.voices | {speaker: new}))

    def set_rendering(self, project_id: str, rendering: bool) -> None:
        with self._store.write() as db:
            db.execute("UPDATE projects SET rendering = ? WHERE id = ?", (rendering, project_id))

    def delete(self, project_id: str) -> None:
        self._delete(self.get(project_id).id)

    def delete_abandoned(self, in_use: Callable[[str], bool]) -> None:
        """Delete the temporary projects whose scratch folder is no longer `in_use`."""
        query = "SELECT id, scratch FROM projects WHERE scratch != ''"
        # If the store is full or already closed, the next studio to open this home tries again.
        with suppress(StorageError, sqlite3.ProgrammingError):
            with self._store.read() as db:
                temporary = db.execute(query).fetchall()
            for project_id, scratch in temporary:
                if not in_use(scratch):
                    self._delete(project_id)

    def _delete(self, project_id: str) -> None:
        with self._store.read() as db:
            query = "SELECT 1 FROM projects WHERE id = ? AND scratch != ''"
            temporary = db.execute(query, (project_id,)).fetchone()
        if temporary:
            # Its files go first, so that if the process ends here, its row is left to be swept.
            delete_files(self.takes.folder(project_id))
        with self._store.write() as db:
            db.execute("DELETE FROM projects WHERE id = ?", (project_id,))
        delete_files(self.takes.folder(project_id))

    def row(self, line_id: int) -> Row:
        if rows := self._rows("l.id = :id", {"id": line_id}):
            return rows[0]
        raise NotFound("That sentence is no longer in the project. Reload the page.")

    def rows(
        self, project: Project, *, to_do: bool = False, unplanned: bool = False
    ) -> Iterator[Row]:
        """Lines in order, read in batches to bound memory.

        `to_do` gives only those that need a take or its verification, and `unplanned` only those
        that have no take key.
        """
        where = "l.project = :project AND l.position > :after"
        if to_do:
            where += f" AND {_TO_DO}"
        if unplanned:
            where += " AND l.recipe = ''"
        values = {"project": project.id, "proof": project.proof, "after": -1}
        while batch := self._rows(where, values):
            yield from batch
            values["after"] = batch[-1].position

    def page(
        self, project_id: str, offset: int, limit: int, to_check: bool = False
    ) -> tuple[list[Row], int]:
        """Some lines, and their total. `to_check` keeps flagged or failed lines."""
        where = f"l.project = :project AND {_TO_CHECK if to_check else 'TRUE'}"
        values = {"project": project_id}
        with self._store.read() as db:
            total = db.execute(f"SELECT count(*) {_FROM} WHERE {where}", values).fetchone()[0]
            return self._rows(where, values, limit, offset), total

    def parts(self, project_id: str) -> list[Part]:
        """All the lines, so that a caller can skip the parts that it already has."""
        query = f"SELECT l.*, {_TO_CHECK} AS to_check {_FROM} WHERE l.project = ? ORDER BY position"
        with self._store.read() as db:
            rows = db.execute(query, (project_id,)).fetchall()
        parts = (rows[at : at + _BATCH] for at in range(0, len(rows), _BATCH))
        return [
            Part(blake2b(repr(list(map(tuple, part))).encode(), digest_size=8).hexdigest(), part)
            for part in parts
        ]

    def title_lines(self, project_id: str, chapter: int) -> list[Line]:
        """The lines that read a chapter's title aloud, if any do."""
        where = "l.project = :project AND l.chapter = :chapter AND l.heading = :heading"
        values = {"project": project_id, "chapter": chapter, "heading": CHAPTER_TITLE}
        return [row.line for row in self._rows(where, values)]

    def chapters_read_aloud(self, project_id: str) -> set[int]:
        """The chapters whose titles are among their lines."""
        query = "SELECT chapter FROM project_lines WHERE project = ? AND heading = ?"
        with self._store.read() as db:
            return {number for (number,) in db.execute(query, (project_id, CHAPTER_TITLE))}

    def chapter_starts(self, project_id: str) -> dict[int, int]:
        """The position of each chapter's first line."""
        query = "SELECT chapter, min(position) FROM project_lines WHERE project = ? GROUP BY 1"
        with self._store.read() as db:
            return dict(map(tuple, db.execute(query, (project_id,))))

    def contents(self, project_id: str) -> list[tuple[object, ...]]:
        """Every value of the lines that affects an export, as plain tuples for speed."""
        query = (
            "SELECT chapter, written, speaker, pause_s, lead_s, start_s, end_s, take"
            " FROM project_lines WHERE project = ? ORDER BY position"
        )
        with self._store.read() as db:
            return list(map(tuple, db.execute(query, (project_id,))))

    def tally(self, project: Project, chapters: Iterable[int] | None = None) -> Tally:
        among = f" AND l.chapter IN ({', '.join(f'{n:d}' for n in chapters)})" if chapters else ""
        with self._store.read() as db:
            *counts, seconds = db.execute(
                f"SELECT count(*), total({_TO_DO}), total({_TO_CHECK}), total(length(l.spoken)),"
                f" total(CASE WHEN {_TO_DO} THEN length(l.spoken) END),"
                " total(t.seconds + l.pause_s + l.lead_s)"
                f" {_FROM} WHERE l.project = :project{among}",
                {"project": project.id, "proof": project.proof},
            ).fetchone()
        n_lines, n_to_do, n_to_check, n_chars, chars_to_do = map(int, counts)
        return Tally(n_lines, n_to_do, n_to_check, n_chars, chars_to_do, seconds)

    def replace_line(self, line_id: int, lines: Sequence[Line]) -> None:
        """Replace one line with any number of lines, or with none."""
        with self._store.write() as db:
            old = self.row(line_id)
            db.execute("DELETE FROM project_lines WHERE id = ?", (old.id,))
            if len(lines) != 1:
                db.execute(
                    "UPDATE project_lines SET position = position + ?"
                    " WHERE project = ? AND position > ?",
                    (len(lines) - 1, old.project, old.position),
                )
            _insert(db, old.project, old.position, ((old.chapter, line) for line in lines))

    def update_line(self, line_id: int, line: Line) -> None:
        """Change a line's pauses or structure. Its words must stay the same.

        After a change of speaker, the caller must plan the line again.
        """
        assignments = ", ".join(f"{column} = ?" for column in _LINE_COLUMNS)
        with self._store.write() as db:
            query = f"UPDATE project_lines SET {assignments} WHERE id = ?"
            db.execute(query, (*_line_values(line), line_id))

    def plan(self, project_id: str, plan_key: str, plans: Sequence[LinePlan]) -> None:
        """Store the plans. A line whose take key changes gets that key's last picked take."""
        with self._store.write() as db:
            db.execute("UPDATE projects SET basis = ? WHERE id = ?", (plan_key, project_id))
            db.executemany(
                "UPDATE project_lines SET respelled = ?, normalised = ?, language_key = ?"
                " WHERE id = ?",
                ((*astuple(one.spoken_from), one.line_id) for one in plans),
            )
            db.executemany(
                "UPDATE project_lines SET spoken = :spoken, recipe = :take_key, error = '', take ="
                " (SELECT id FROM project_takes WHERE project = :project AND recipe = :take_key"
                "  ORDER BY picked DESC LIMIT 1)"
                " WHERE id = :line_id AND recipe != :take_key",
                (vars(one) | {"project": project_id} for one in plans),
            )

    def set_error(self, line_id: int, message: str) -> None:
        with self._store.write() as db:
            db.execute("UPDATE project_lines SET error = ? WHERE id = ?", (message, line_id))

    def _rows(
        self, where: str, values: dict[str, Any], limit: int = _BATCH, offset: int = 0
    ) -> list[Row]:
        query = f"SELECT l.* {_FROM} WHERE {where} ORDER BY l.position LIMIT :limit OFFSET :offset"
        with self._store.read() as db:
            return list(map(_row, db.execute(query, values | {"limit": limit, "offset": offset})))


def _insert(
    db: sqlite3.Connection, project_id: str, position: int, lines: Iterable[tuple[int, Line]]
) -> None:
    db.executemany(
        f"INSERT INTO project_lines (project, position, chapter, {', '.join(_LINE_COLUMNS)})"
        f" VALUES (?, ?, ?, {', '.join('?' for _ in _LINE_COLUMNS)})",
        ((project_id, at, n, *_line_values(line)) for at, (n, line) in enumerate(lines, position)),
    )


def _line_values(line: Line) -> list[object]:
    return [getattr(line, column) for column in _LINE_COLUMNS]


def _project(row: sqlite3.Row) -> Project:
    chapters, voices = json.loads(row["chapters"]), json.loads(row["voices"])
    proof, rendering = bool(row["proof"]), bool(row["rendering"])
    state = (row["basis"], rendering, row["source"], row["created"], row["author"], row["narrator"])
    return Project(row["id"], row["title"], chapters, voices, proof, *state)


def _row(row: sqlite3.Row) -> Row:
    line = Line(*(row[field.name] for field in fields(Line)))
    place = (row["id"], row["project"], row["position"], row["chapter"])
    spoken_from = SpokenFrom(row["respelled"], bool(row["normalised"]), row["language_key"])
    return Row(*place, line, row["spoken"], row["recipe"], row["take"], row["error"], spoken_from)
