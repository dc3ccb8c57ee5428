"""The saved pronunciation dictionary, which applies wherever the studio speaks."""

from studio.errors import BadInput, NotFound, TooLarge
from studio.library.store import Store
from studio.text.lines import clean
from studio.text.pronounce import Entry, match_key

MAX_CHARS = 100


class Dictionary:
    def __init__(self, store: Store) -> None:
        self._store = store

    def entries(self) -> list[Entry]:
        with self._store.read() as db:
            rows = db.execute("SELECT written, spoken FROM pronunciations ORDER BY key")
            return [Entry(*row) for row in rows]

    def put(self, written: str, spoken: str) -> Entry:
        """Add an entry, or replace the one that matches the same words."""
        entry = Entry(*(" ".join(clean(text).split()) for text in (written, spoken)))
        if not entry.written or not any(char.isalnum() for char in entry.spoken):
            raise BadInput("An entry needs the word as written, and a spelling of how to say it.")
        if max(map(len, entry)) > MAX_CHARS:
            raise TooLarge(f"Each side of an entry may have {MAX_CHARS} characters. Shorten it.")
        with self._store.write() as db:
            db.execute(
                "INSERT OR REPLACE INTO pronunciations (key, written, spoken) VALUES (?, ?, ?)",
                (match_key(entry.written), *entry),
            )
        return entry

    def delete(self, written: str) -> None:
        with self._store.write() as db:
            gone = db.execute("DELETE FROM pronunciations WHERE key = ?", (match_key(written),))
            if not gone.rowcount:
                raise NotFound(f"The dictionary has no entry for {written!r}.")
