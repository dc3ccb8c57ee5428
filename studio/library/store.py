"""The database, its format version and its migrations.

`formats/N/*.sql` takes a store from format N-1 to format N, in one transaction with any step
for N in `migrations.py`. Once a format is released these never change; a change to the tables is a
new folder.
"""

import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from studio.errors import StorageError
from studio.files import private_folder, storage_error
from studio.library import search_index
from studio.library.backups import Backups
from studio.library.migrations import STEPS

FORMAT = 4
_FORMATS = Path(__file__).with_name("formats")


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _statements(format: int) -> Iterator[str]:
    for path in sorted((_FORMATS / str(format)).glob("*.sql")):
        statement = ""
        for line in path.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""


def _matches(text: str, query: str) -> bool:
    folded = text.casefold()
    return all(word in folded for word in query.casefold().split())


class Store:
    """One connection, shared by all threads in turn. Other processes may use the file too.

    In SQL, `matches(text, query)` is true if the text holds every word of the query, in any case.
    """

    def __init__(self, root: Path) -> None:
        self.root = private_folder(root)
        self.path = root / "library.db"
        self._lock = threading.RLock()
        self._backups = Backups(root)
        try:
            # Create the file first, since SQLite would make it readable by everyone.
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise storage_error(error, self.path) from error
        with self._explained():
            self._db = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._db.row_factory = sqlite3.Row
            self._db.create_function("matches", 2, _matches, deterministic=True)
            self._db.execute("PRAGMA foreign_keys = ON")
            self._db.execute("PRAGMA secure_delete = ON")
            if self._format() != FORMAT:
                self._migrate()
            self._backups.watch(self._db)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            yield self._db

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Like `read`, but no other process can write between the block's queries."""
        with self.read() as db:
            db.execute("SAVEPOINT snapshot")
            try:
                yield db
            finally:
                if db.in_transaction:
                    db.execute("RELEASE snapshot")

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A write transaction. A nested one joins the outer transaction."""
        with self.read() as db:
            if db.in_transaction:
                yield db
                return
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield db
                search_index.update(db)
                self._backups.remove_if_outdated()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _format(self) -> int:
        found = int(self._db.execute("PRAGMA user_version").fetchone()[0])
        if found > FORMAT:
            raise StorageError(
                f"{self.path} was written by a newer Speech Studio (format {found}; this one reads "
                f"up to {FORMAT}). It is untouched: upgrade the studio to open it."
            )
        return found

    def _migrate(self) -> None:
        if found := self._format():
            self._backups.create(self._db, found)
        with self.write() as db:
            # Read again, since another process may have got here first.
            for format in range(self._format() + 1, FORMAT + 1):
                for statement in _statements(format):
                    db.execute(statement)
                if step := STEPS.get(format):
                    step(db)
            db.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                advice = "The disk is probably full. Free some space and try again."
            elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "Restore it from a backup, or move it aside to start an empty library."
            elif name.startswith("SQLITE_BUSY"):
                advice = "Another program is holding it. Close that program and try again."
            elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
                advice = "Check that you may write to its folder and that the disk has room."
            else:
                raise
            raise StorageError(
                f"Could not use the library {self.path}: {error}. {advice}"
            ) from error
