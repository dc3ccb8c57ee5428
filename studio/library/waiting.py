"""The transcription queue on disk, failures included: `waiting/ID.json` and `ID.upload`."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from studio.errors import NotFound, StorageError
from studio.files import discard, move, private_folder, write_text
from studio.library.store import new_id


class WaitingFile(BaseModel):
    format: Literal[1] = 1
    # Also the id of the resulting transcript.
    id: str = Field(default_factory=new_id)
    # The sort key of the queue, in nanoseconds since the epoch.
    since: int = 0
    name: str
    options: dict[str, Any]
    # For *Run again*, which has no upload: the transcript whose recording is the source.
    again: str = ""
    failure: str = ""


class WaitingFiles:
    def __init__(self, home: Path) -> None:
        self._folder = private_folder(home / "waiting")
        self._lock = threading.RLock()

    def add(self, file: WaitingFile, upload: Path | None = None) -> None:
        """Put a new or retried file at the end of the queue."""
        with self._lock:
            since = max([time.time_ns(), *(other.since + 1 for other in self.all())])
            if upload:
                move(upload, self.upload(file))
            try:
                self._write(file.model_copy(update={"since": since, "failure": ""}))
            except StorageError:
                self.sweep()
                raise

    def all(self) -> list[WaitingFile]:
        """Oldest first. An entry that this version cannot read is skipped, not deleted."""
        found = []
        with self._lock:
            for path in self._folder.glob("*.json"):
                with suppress(OSError, ValidationError):
                    found.append(WaitingFile.model_validate_json(path.read_bytes()))
        return sorted(found, key=lambda file: file.since)

    def get(self, file_id: str) -> WaitingFile:
        for file in self.all():
            if file.id == file_id:
                return file
        raise NotFound("That file is no longer waiting.")

    def upload(self, file: WaitingFile) -> Path:
        return self._folder / f"{file.id}.upload"

    def fail(self, file: WaitingFile, reason: str) -> None:
        with self._lock, suppress(NotFound):
            self._write(self.get(file.id).model_copy(update={"failure": reason}))

    def remove(self, file: WaitingFile) -> None:
        with self._lock:
            discard(self._folder / f"{file.id}.json")
            self.sweep()

    def sweep(self) -> None:
        """Delete uploads with no queue entry, left by a crash or because they were in use."""
        with self._lock:
            for upload in list(self._folder.glob("*.upload")):
                if not upload.with_suffix(".json").exists():
                    discard(upload, wait=False)

    def _write(self, file: WaitingFile) -> None:
        write_text(self._folder / f"{file.id}.json", file.model_dump_json(), keep_if_locked=False)
