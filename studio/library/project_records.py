"""What a task must remember about a project across a restart."""

import json
from typing import Any, Literal

from studio.library.store import Store

# The chapters that a render was asked for, and the project as it was before its dialogue was found.
Name = Literal["chapters", "before dialogue"]


class ProjectRecords:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, project: str, name: Name) -> Any:
        """None if there is no such record."""
        query = "SELECT value FROM project_records WHERE project = ? AND name = ?"
        with self._store.read() as db:
            row = db.execute(query, (project, name)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, project: str, name: Name, value: object) -> None:
        with self._store.write() as db:
            query = "INSERT OR REPLACE INTO project_records VALUES (?, ?, ?)"
            db.execute(query, (project, name, json.dumps(value)))
