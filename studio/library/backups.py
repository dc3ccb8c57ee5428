"""The copy of the database that is made before a migration.

It must never hold text that the user has deleted, so it is removed when a row is first changed or
deleted. Until then, a marker file beside it records that it is current. A backup without a marker
may hold deleted text, and is removed when the library is opened.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from studio.files import discard, private_folder, storage_error

# Copies that the user has given other names are left alone.
_BACKUP = re.compile(r"library-format-\d+\.db(-journal)?")


class Backups:
    def __init__(self, home: Path) -> None:
        self._folder = home / "backups"
        self._outdated = False

    def create(self, db: sqlite3.Connection, format: int) -> None:
        path = private_folder(self._folder) / f"library-format-{format}.db"
        try:
            _marker(path).touch()
        except OSError as error:
            raise storage_error(error, path) from error
        with closing(sqlite3.connect(path)) as backup:
            db.backup(backup)

    def watch(self, db: sqlite3.Connection) -> None:
        """Remove outdated backups. If one is left, track the changes that would outdate it."""
        self._remove_unmarked()
        if not self._markers():
            return
        db.create_function("outdate_backups", 0, self._outdate)
        # Without this, INSERT OR REPLACE fires no DELETE trigger.
        db.execute("PRAGMA recursive_triggers = ON")
        query = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'"
        # The search index only mirrors other tables, and rewrites its rows even for additions.
        query += " AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'search%'"
        for (table,) in db.execute(query).fetchall():
            for change in ("UPDATE", "DELETE"):
                db.execute(
                    f'CREATE TEMP TRIGGER "outdate_{table}_{change}" AFTER {change}'
                    f' ON main."{table}" BEGIN SELECT outdate_backups(); END'
                )

    def remove_if_outdated(self) -> None:
        """Called before each commit, so that a crash cannot leave deleted text in a backup."""
        if self._outdated:
            self._outdated = False
            for marker in self._markers():
                discard(marker)
            self._remove_unmarked()

    def _outdate(self) -> None:
        self._outdated = True

    def _markers(self) -> list[Path]:
        return list(self._folder.glob("library-format-*.current"))

    def _remove_unmarked(self) -> None:
        for path in list(self._folder.glob("library-format-*")):
            if _BACKUP.fullmatch(path.name) and not _marker(path).exists():
                discard(path, wait=False)


def _marker(backup: Path) -> Path:
    return backup.with_suffix(".current")
