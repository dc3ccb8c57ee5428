"""The user's pronunciation dictionary, which applies to all speech."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from studio.errors import BadInput, NotFound, StudioError, TooLarge
from studio.files import atomic_write
from studio.library.store import Store
from studio.text.lines import clean
from studio.text.overrides import normalise_phonemes
from studio.text.pronounce.dictionary import Entry, match_key, phonemes_of
from studio.text.pronounce.dictionary_file import MAX_BYTES, line_error, read_entries, write_entries

MAX_CHARS = 100
MAX_ENTRIES = 20_000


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
    def __init__(self, store: Store) -> None:
        self._store = store

    def entries(self) -> list[Entry]:
        with self._store.read() as db:
            rows = db.execute("SELECT written, spoken FROM pronunciations ORDER BY key")
            return [Entry(*row) for row in rows]

    def put(self, written: str, spoken: str) -> Entry:
        """Add an entry, or replace the one that matches the same words."""
        self._put_all([entry := _checked(Entry(written, spoken))])
        return entry

    def delete(self, written: str) -> None:
        with self._store.write() as db:
            gone = db.execute("DELETE FROM pronunciations WHERE key = ?", (match_key(written),))
            if not gone.rowcount:
                raise NotFound(f"The dictionary has no entry for {written!r}.")

    def import_data(self, data: bytes, name: str) -> Imported:
        """Import all of a file's entries, or none. Of two lines for one word, the later wins."""
        table = read_entries(data, name)
        new: dict[str, Entry] = {}
        repeated: dict[str, str] = {}
        for number, entry in table.entries.items():
            try:
                entry = _checked(entry)
            except StudioError as error:
                raise line_error(number, name, str(error)) from error
            key = match_key(entry.written)
            if new.get(key, entry).spoken != entry.spoken:
                repeated[key] = entry.written
            new[key] = entry
        before = self.entries()
        self._put_all(new.values())
        changed = [e for e in before if new.get(match_key(e.written), e).spoken != e.spoken]
        return Imported(len(new), changed, list(repeated.values()), table.skipped)

    def import_file(self, path: Path) -> Imported:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
        return self.import_data(data, path.name)

    def export_file(self, path: Path) -> None:
        with atomic_write(path) as temporary:
            temporary.write_bytes(write_entries(self.entries()))

    def _put_all(self, entries: Iterable[Entry]) -> None:
        with self._store.write() as db:
            db.executemany(
                "INSERT OR REPLACE INTO pronunciations (key, written, spoken) VALUES (?, ?, ?)",
                ((match_key(entry.written), *entry) for entry in entries),
            )
            if db.execute("SELECT count(*) FROM pronunciations").fetchone()[0] > MAX_ENTRIES:
                raise TooLarge(f"The dictionary's limit is {MAX_ENTRIES:,} entries. Remove some.")


def _checked(given: Entry) -> Entry:
    entry = Entry(*(" ".join(clean(text).split()) for text in given))
    if not entry.written or not any(char.isalnum() for char in entry.spoken):
        raise BadInput("An entry needs both the written word and its pronunciation.")
    if max(map(len, entry)) > MAX_CHARS:
        raise TooLarge(f"A word or its pronunciation is over {MAX_CHARS} characters. Shorten it.")
    normalise_phonemes(phonemes_of(entry.spoken))
    return entry
