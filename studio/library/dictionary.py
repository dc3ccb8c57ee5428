"""The user's pronunciation dictionary, for all speech or for one project."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from studio.errors import BadInput, NotFound, StudioError, TooLarge
from studio.files import atomic_write
from studio.library.store import Store
from studio.text.lines import clean
from studio.text.overrides import normalise_phonemes
from studio.text.pronounce.dictionary import Entry, is_also_common_word, match_key, phonemes_of
from studio.text.pronounce.dictionary_file import MAX_BYTES, line_error, read_entries, write_entries

MAX_CHARS = 100
MAX_ENTRIES = 20_000
_OF = "coalesce(project, '') = ?"


@dataclass(frozen=True)
class Imported:
    count: int
    # The earlier entries whose pronunciation has changed.
    replaced: list[Entry]
    # Words that the file gives more than one pronunciation.
    repeated: list[str]
    # The line numbers of the file's title and comments.
    skipped: list[int]

    def describe(self) -> str:
        parts = [f"Imported {self.count:,} {'entry' if self.count == 1 else 'entries'}."]
        for label, items in (
            ("Pronunciation changed", [entry.written for entry in self.replaced]),
            ("Listed more than once, so the last line was used", self.repeated),
            ("Lines skipped as a title or comment", list(map(str, self.skipped))),
        ):
            if items:
                more = f" and {len(items) - 10:,} more" if len(items) > 10 else ""
                parts.append(f"{label}: {', '.join(items[:10])}{more}.")
        return " ".join(parts)


class Dictionary:
    """Each method's `project` is a project's id, or empty for the entries of all speech."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def entries(self, project: str = "") -> list[Entry]:
        """The entries that apply: those for all speech, then the project's own."""
        return [*self.own(), *(self.own(project) if project else ())]

    def own(self, project: str = "") -> list[Entry]:
        query = f"SELECT written, spoken, match_case FROM pronunciations WHERE {_OF} ORDER BY key"
        with self._store.read() as db:
            rows = db.execute(query, (project,))
            return [Entry(written, spoken, bool(case), project) for written, spoken, case in rows]

    def put(
        self, written: str, spoken: str, match_case: bool | None = None, project: str = ""
    ) -> Entry:
        """Add an entry, or replace the one that matches the same words."""
        self._put_all([entry := checked(written, spoken, match_case, project)], project)
        return entry

    def delete(self, written: str, project: str = "") -> None:
        """Delete the entry that is written exactly so, or else the one that matches in any case."""
        with self._store.write() as db:
            for column, value in ("written", written), ("key", match_key(Entry(written, ""))):
                query = f"DELETE FROM pronunciations WHERE {_OF} AND {column} = ?"
                if db.execute(query, (project, value)).rowcount:
                    return
        raise NotFound(f"The dictionary has no entry for {written!r}.")

    def import_data(self, data: bytes, name: str, project: str = "") -> Imported:
        """Import all of a file's entries, or none. Of two lines for one word, the later wins."""
        table = read_entries(data, name)
        new: dict[str, Entry] = {}
        repeated: dict[str, str] = {}
        for number, entry in table.entries.items():
            try:
                entry = checked(entry.written, entry.spoken, entry.match_case, project)
            except StudioError as error:
                raise line_error(number, name, str(error)) from error
            key = match_key(entry)
            if new.get(key, entry).spoken != entry.spoken:
                repeated[key] = entry.written
            new[key] = entry
        before, by_word = self.own(project), {entry.written: entry for entry in new.values()}
        self._put_all(new.values(), project)
        changed = [
            old
            for old in before
            if (new.get(match_key(old)) or by_word.get(old.written, old)).spoken != old.spoken
        ]
        return Imported(len(new), changed, list(repeated.values()), table.skipped)

    def import_file(self, path: Path, project: str = "") -> Imported:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
        return self.import_data(data, path.name, project)

    def export_file(self, path: Path, project: str = "") -> None:
        with atomic_write(path) as temporary:
            temporary.write_bytes(write_entries(self.own(project)))

    def _put_all(self, entries: Collection[Entry], project: str) -> None:
        with self._store.write() as db:
            _require_project(db, project)
            # An entry also replaces its twin that differs only in whether it matches case.
            twins = (entry._replace(match_case=not entry.match_case) for entry in entries)
            db.executemany(
                f"DELETE FROM pronunciations WHERE {_OF} AND key = ? AND written = ?",
                ((project, match_key(twin), twin.written) for twin in twins),
            )
            db.executemany(
                "INSERT OR REPLACE INTO pronunciations (key, written, spoken, match_case, project)"
                " VALUES (?, ?, ?, ?, nullif(?, ''))",
                ((match_key(entry), *entry) for entry in entries),
            )
            query = f"SELECT count(*) FROM pronunciations WHERE {_OF}"
            if db.execute(query, (project,)).fetchone()[0] > MAX_ENTRIES:
                raise TooLarge(f"The dictionary's limit is {MAX_ENTRIES:,} entries. Remove some.")


def checked(written: str, spoken: str, match_case: bool | None = None, project: str = "") -> Entry:
    """A tidy, valid entry. By default it matches case only if it is a name and a common word."""
    written, spoken = (" ".join(clean(text).split()) for text in (written, spoken))
    if not written or not any(char.isalnum() for char in spoken):
        raise BadInput("An entry needs both the written word and its pronunciation.")
    if max(len(written), len(spoken)) > MAX_CHARS:
        raise TooLarge(f"A word or its pronunciation is over {MAX_CHARS} characters. Shorten it.")
    normalise_phonemes(phonemes_of(spoken))
    match_case = is_also_common_word(written) if match_case is None else match_case
    return Entry(written, spoken, match_case, project)


def _require_project(db: sqlite3.Connection, project: str) -> None:
    if project and not db.execute("SELECT 1 FROM projects WHERE id = ?", (project,)).fetchone():
        raise NotFound("That project is no longer in the library.")
