"""The user's own voices: clones (reference audio and consent) and blends of stock voices."""

import json
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from pathlib import Path

import soundfile

from studio.actions import Action
from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Reference
from studio.errors import BadInput, NotFound, StorageError
from studio.files import atomic_write
from studio.library.deleting import delete_files, is_marked
from studio.library.store import Store
from studio.library.voice_results import VoiceResults, wav_bytes
from studio.paths import COMMAND

MAX_NAME_CHARS = 64
LIST_VOICES = Action("hint", f"`{COMMAND} voices` lists them all.")


@dataclass(frozen=True)
class Voice:
    """`consent` is the statement that was agreed to, and `consented_at` is when, in ISO 8601."""

    name: str
    language: str = "en"
    transcript: str = ""
    seconds: float = 0.0
    consent: str = ""
    consented_at: str = ""
    blend: Mapping[str, float] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    # The id of the extended result that it speaks with. Empty for the quick result.
    result: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created_at: float = field(default_factory=time.time)


class Voices:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.results = VoiceResults(store)

    def all(self) -> list[Voice]:
        with self._store.read() as db:
            return [_voice(row) for row in db.execute("SELECT * FROM voices ORDER BY key")]

    def find(self, name: str) -> Voice | None:
        """Look a voice up by its name, in any case, or by its id."""
        query = "SELECT * FROM voices WHERE key = :key OR id = :key ORDER BY id != :key"
        with self._store.read() as db:
            row = db.execute(query, {"key": _key(name)}).fetchone()
        return _voice(row) if row else None

    def get(self, name: str) -> Voice:
        if voice := self.find(name):
            return voice
        raise NotFound(f"You have no voice named '{name}'.", LIST_VOICES)

    def free_name(self, name: str, renaming: Voice | None = None) -> str:
        """Normalise a name's spaces, and refuse one that is invalid or taken."""
        name = " ".join(name.split())
        if not name:
            raise BadInput("The voice needs a name.")
        if len(name) > MAX_NAME_CHARS or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
            raise BadInput(f"Give the voice a name of at most {MAX_NAME_CHARS} plain characters.")
        if (holder := self.find(name)) and holder != renaming:
            raise _taken(holder.name)
        return name

    def add(self, voice: Voice, reference: Audio | None = None) -> Voice:
        """Store a voice atomically."""
        voice = replace(voice, name=self.free_name(voice.name))
        try:
            if reference is not None:
                voice = replace(voice, seconds=reference.seconds)
                with atomic_write(self.reference_path(voice)) as path:
                    path.write_bytes(wav_bytes(reference))
            self._insert(voice)
        except BaseException:
            delete_files(self.folder(voice))
            raise
        return voice

    def rename(self, voice: Voice, name: str) -> Voice:
        name = self.free_name(name, renaming=voice)
        query = "UPDATE OR IGNORE voices SET name = ?, key = ? WHERE id = ?"
        with self._store.write() as db:
            if not db.execute(query, (name, _key(name), voice.id)).rowcount:
                raise _taken(name)
        return replace(voice, name=name)

    def delete(self, voice: Voice) -> None:
        with self._store.write() as db:
            # Its takes are shown and found by its last name from now on.
            db.execute(
                "UPDATE takes SET settings = json_set(settings, '$.voice', ?) WHERE voice_id = ?",
                (voice.name, voice.id),
            )
            if db.execute("DELETE FROM voices WHERE id = ?", (voice.id,)).rowcount:
                row = (voice.id, _content_digest(voice), _digest(_key(voice.name)))
                db.execute("INSERT OR REPLACE INTO deleted_voices VALUES (?, ?, ?)", row)
        delete_files(self.folder(voice))

    def with_former_id(self, voice: Voice) -> Voice:
        """Give a voice the id that it had before it was deleted, if it ever was here."""
        with self._store.read() as db:
            rows = db.execute(
                "SELECT id FROM deleted_voices WHERE content = ?"
                " AND id NOT IN (SELECT id FROM voices) ORDER BY name != ?, rowid DESC",
                (_content_digest(voice), _digest(_key(voice.name))),
            ).fetchall()
        former = (replace(voice, id=row["id"]) for row in rows)
        return next((one for one in former if not is_marked(self.folder(one))), voice)

    def projects_using(self, voice_id: str, *, with_takes: bool = False) -> list[str]:
        """The titles of the projects that cast this voice, which may be a stock voice."""
        with self._store.read() as db:
            rows = db.execute(
                "SELECT title FROM projects WHERE EXISTS (SELECT 1 FROM json_each(projects.voices)"
                " WHERE lower(json_extract(value, '$.voice')) = lower(?))"
                " AND (NOT ? OR id IN (SELECT project FROM project_takes)) ORDER BY created",
                (voice_id, with_takes),
            )
            return [row["title"] for row in rows]

    def folder(self, voice: Voice) -> Path:
        return self._store.root / "voices" / voice.id

    def enrolment_lock(self) -> Path:
        return self._store.root / "voices" / ".enrolling"

    def refinement_lock(self) -> Path:
        return self._store.root / "voices" / ".refining"

    def reference_path(self, voice: Voice) -> Path:
        return self.folder(voice) / "reference.wav"

    def cache_dir(self, voice: Voice, model_id: str, result: str = "") -> Path:
        """Where a model caches what it derives for one of the voice's results.

        All of it can be rebuilt. An empty `result` means the quick one.
        """
        return self.folder(voice) / (f"results/{result}" if result else "cache") / model_id

    def reference(self, voice: Voice, model_id: str, result: str = "") -> Reference:
        path = self.reference_path(voice)
        try:
            samples, rate = soundfile.read(path, dtype="float32")
        except soundfile.LibsndfileError as error:
            raise StorageError(
                f"The recording of '{voice.name}' at {path} is missing or damaged. "
                "Delete the voice and clone it again."
            ) from error
        cache_dir = self.cache_dir(voice, model_id, result)
        return Reference(Audio(samples, rate), voice.transcript, cache_dir, voice.language)

    def _insert(self, voice: Voice) -> None:
        row = asdict(voice) | {
            "key": _key(voice.name),
            "blend": json.dumps(dict(voice.blend)),
            "warnings": json.dumps(voice.warnings, default=asdict),
        }
        query = f"INSERT OR IGNORE INTO voices ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        with self._store.write() as db:
            if not db.execute(query, row).rowcount:
                raise _taken(voice.name)


def _key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
    return plain.encode(errors="replace").decode()


def _content_digest(voice: Voice) -> str:
    """What identifies a voice across export and import. The time of consent makes it unique."""
    blend = {name: round(share, 6) for name, share in voice.blend.items()}
    content = [voice.transcript, voice.consent, voice.consented_at, blend]
    return _digest(json.dumps(content, sort_keys=True))


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def _taken(name: str) -> BadInput:
    return BadInput(f"You already have a voice named '{name}'. Choose another name, or delete it.")


def _voice(row: sqlite3.Row) -> Voice:
    values = dict(row)
    del values["key"]
    warnings = tuple(map(Notice.from_stored, json.loads(row["warnings"])))
    decoded = {"blend": json.loads(row["blend"]), "warnings": warnings}
    return Voice(**(values | decoded))
