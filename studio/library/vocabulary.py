"""The user's vocabulary: names and terms that all speech recognition is told to expect."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from studio.errors import BadInput, NotFound, TooLarge
from studio.library.store import Store
from studio.text.transcript.terms import MAX_BYTES, checked_term, read_terms, tidy_term

MAX_TERMS = 1000


@dataclass(frozen=True)
class Added:
    n_new: int
    n_known: int
    # What an imported file held besides terms.
    left_out: tuple[str, ...] = ()

    def describe(self) -> str:
        parts = [f"Added {self.n_new:,} {'term' if self.n_new == 1 else 'terms'}."]
        if n_known := self.n_known:
            parts.append(f"{n_known:,} {'was' if n_known == 1 else 'were'} already there.")
        if self.left_out:
            parts.append(f"Left out: {'; '.join(self.left_out)}.")
        return " ".join(parts)


class Vocabulary:
    def __init__(self, store: Store) -> None:
        self._store = store

    def terms(self) -> list[str]:
        """Newest first, because Whisper's prompt has room for only the first few dozen."""
        with self._store.read() as db:
            return [term for (term,) in db.execute("SELECT term FROM vocabulary ORDER BY id DESC")]

    def add(self, terms: Iterable[str]) -> Added:
        """Add all the terms or none. One that is already there takes the new capitals."""
        rows = [(term.lower(), term) for term in map(checked_term, terms)]
        count = "SELECT count(*) FROM vocabulary"
        with self._store.write() as db:
            before: int = db.execute(count).fetchone()[0]
            query = "INSERT OR REPLACE INTO vocabulary (key, term) VALUES (?, ?)"
            db.executemany(query, reversed(rows))
            after: int = db.execute(count).fetchone()[0]
            if after > MAX_TERMS:
                raise TooLarge(
                    f"The vocabulary would have {after:,} terms, and its limit is {MAX_TERMS:,}. "
                    "Nothing was added. Remove some, or add fewer."
                )
        return Added(after - before, len(dict(rows)) - (after - before))

    def remove(self, terms: Iterable[str]) -> None:
        """Remove all the terms or none."""
        with self._store.write() as db:
            for key, term in {term.lower(): term for term in map(tidy_term, terms)}.items():
                if not db.execute("DELETE FROM vocabulary WHERE key = ?", (key,)).rowcount:
                    raise NotFound(f"The vocabulary has no term {term[:80]!r}.")

    def import_data(self, data: bytes, name: str) -> Added:
        terms, left_out = read_terms(data, name)
        return replace(self.add(terms), left_out=tuple(left_out))

    def import_file(self, path: Path) -> Added:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
        return self.import_data(data, path.name)
