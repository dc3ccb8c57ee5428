"""Finding the lines of stored transcripts, in the index that `search_index` keeps."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

from studio.errors import BadInput, TooLarge
from studio.library.search_index import LAST_POSITION, POSITION_BITS, as_speaker, shard_table
from studio.library.store import Store
from studio.text.search import folded
from studio.text.search_terms import Phrase, phrases, spans

MAX_QUERY_CHARS = 500
MAX_HITS = 100_000


@dataclass(frozen=True)
class SearchHit:
    """A line of a stored transcript. `transcript` is its id, and `line` counts from 1."""

    transcript: str
    title: str
    created: str
    line: int
    text: str
    speaker: str
    start_s: float
    end_s: float
    # The start and end, in `text`, of each word that matched.
    spans: tuple[tuple[int, int], ...]


class _Query(NamedTuple):
    """FTS5 expressions for the lines that match by their text, and only with their speaker."""

    said: str
    named: str

    @classmethod
    def of(cls, wanted: Sequence[Phrase], prefix: bool) -> Self:
        # Terms hold no quotation marks, so nothing that the user types is read as FTS5's syntax.
        words = [f'"{" ".join(phrase)}"' for phrase in wanted]
        names = [f'"{" ".join(as_speaker(phrase))}"' for phrase in wanted]
        if prefix:
            words[-1], names[-1] = f"{words[-1]} *", f"{names[-1]} *"
        either = " AND ".join(f"({a} OR {b})" for a, b in zip(words, names, strict=True))
        said = " AND ".join(words)
        # The first term adds no condition, but ends the search at once if no speaker is named.
        return cls(said, f"(({' OR '.join(names)}) AND {either}) NOT ({said})")


class Search:
    def __init__(self, store: Store) -> None:
        self._store = store

    def lines(self, query: str, limit: int = 50, *, typing: bool = False) -> list[SearchHit]:
        """The lines that have every word, newest transcript first.

        Lines that match only with their speaker's name come last. With `typing`, the last word is
        taken as the start of one if no line has it whole.
        """
        if not 1 <= limit <= MAX_HITS:
            raise BadInput(f"The limit must be from 1 to {MAX_HITS:,} lines.")
        if not (wanted := _phrases(query)):
            return []
        with self._store.snapshot() as db:
            prefix = typing and not _matching_ids(db, _Query.of(wanted[-1:], False), 1)
            ids = _matching_ids(db, _Query.of(wanted, prefix), limit)
            return [_hit(db, id, wanted, prefix) for id in ids]


def transcript_filter(db: sqlite3.Connection, query: str) -> Callable[[str, str], bool]:
    """A test of a transcript's id and description: is each word in that, or on any of its lines?

    It reads a shard only when asked about one of its transcripts.
    """
    _check_length(query)
    # Long words are usually the rare ones, and rule a transcript out soonest.
    words = sorted({word.strip("'") for word in folded(query).split()}, key=len, reverse=True)
    rows = db.execute("SELECT transcript, number, shard FROM search_transcripts")
    places = {transcript: (number, shard) for transcript, number, shard in rows}

    @cache
    def holders(shard: int, word: str) -> set[int]:
        if not (wanted := phrases(word)):
            return set()
        table = shard_table(shard)
        query = f"SELECT DISTINCT rowid >> {POSITION_BITS} FROM {table} WHERE {table} MATCH ?"
        return {row[0] for one in _Query.of(wanted, True) for row in db.execute(query, (one,))}

    def matches(transcript: str, description: str) -> bool:
        (number, shard), described = places.get(transcript, (None, 0)), folded(description)
        return all(
            word in described or (number is not None and number in holders(shard, word))
            for word in words
        )

    return matches


def _check_length(query: str) -> None:
    if len(query) > MAX_QUERY_CHARS:
        raise TooLarge(f"A search can have at most {MAX_QUERY_CHARS} characters. Shorten it.")


def _phrases(query: str) -> list[Phrase]:
    _check_length(query)
    return phrases(query)


def _matching_ids(db: sqlite3.Connection, wanted: _Query, limit: int) -> list[int]:
    said: list[int] = []
    named: list[int] = []
    query = "SELECT DISTINCT shard FROM search_transcripts ORDER BY shard DESC"
    for (shard,) in db.execute(query).fetchall():
        table = shard_table(shard)
        query = f"SELECT rowid FROM {table} WHERE {table} MATCH ?"
        query += f" ORDER BY rowid >> {POSITION_BITS} DESC, rowid LIMIT ?"
        said += [id for (id,) in db.execute(query, (wanted.said, limit - len(said)))]
        if len(said) == limit:
            break
        if len(said) + len(named) < limit:
            rows = db.execute(query, (wanted.named, limit - len(named)))
            named += [id for (id,) in rows]
    return [*said, *named][:limit]


def _hit(db: sqlite3.Connection, id: int, wanted: Sequence[Phrase], prefix: bool) -> SearchHit:
    row = db.execute(
        "SELECT transcript, title, created, position + 1 AS line, text, speaker, start_s, end_s"
        " FROM search_transcripts JOIN segments USING (transcript)"
        " JOIN transcripts ON id = transcript WHERE number = ? AND position = ?",
        (id >> POSITION_BITS, id & LAST_POSITION),
    ).fetchone()
    text = row["text"].strip()
    return SearchHit(**{**dict(row), "text": text}, spans=tuple(spans(text, wanted, prefix)))
