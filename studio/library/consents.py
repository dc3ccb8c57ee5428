"""Recordings in which a speaker agrees to being cloned. Each is a folder, beside the voices."""

import json
import re
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from studio.errors import NotFound, StorageError
from studio.files import discard, move, private_folder, write_text
from studio.library.store import new_id

_ID = re.compile(r"cons_[0-9a-f]{16}")


@dataclass(frozen=True)
class Consent:
    name: str
    language: str
    id: str = field(default_factory=lambda: f"cons_{new_id()}")
    created_at: float = field(default_factory=time.time)


class Consents:
    def __init__(self, home: Path) -> None:
        self._folder = home / "consents"

    def all(self) -> list[Consent]:
        """The newest first."""
        found = map(_read, self._folder.glob("*/consent.json"))
        return sorted(found, key=lambda consent: -consent.created_at)

    def get(self, consent_id: str) -> Consent:
        if _ID.fullmatch(consent_id) and (path := self._record(consent_id)).is_file():
            return _read(path)
        raise NotFound(f"There is no consent recording '{consent_id[:80]}'. Upload it again.")

    def statement(self, given: str) -> str:
        """The consent statement to store with a voice. A consent id becomes a description of it."""
        if not _ID.fullmatch(given):
            return given
        consent = self.get(given)
        day = datetime.fromtimestamp(consent.created_at, UTC).date()
        return f"The consent recording '{consent.name}' ({consent.id}) of {day}."

    def add(self, consent: Consent, recording: Path) -> Consent:
        move(recording, private_folder(self._folder) / consent.id / "recording")
        return self.save(consent)

    def save(self, consent: Consent) -> Consent:
        write_text(self._record(consent.id), json.dumps(asdict(consent)), keep_if_locked=False)
        return consent

    def delete(self, consent: Consent) -> None:
        if not discard(folder := self._folder / consent.id):
            raise StorageError(f"Could not delete {folder}. Close any program that uses it.")

    def _record(self, consent_id: str) -> Path:
        return self._folder / consent_id / "consent.json"


def _read(path: Path) -> Consent:
    return Consent(**json.loads(path.read_bytes()))
