"""Checking a model's claims against the transcript."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from studio.tasks.notes.prompts import Claim, Row
from studio.text.language.scripts import ENGLISH_WORDS, FOREIGN_WORDS
from studio.text.lines import separator_between
from studio.text.search_terms import is_character, occurrences, terms
from studio.text.transcript.notes import NoteItem

# A shorter quotation, such as "Yes" or "we will", is found in any transcript.
_MIN_WORDS = 3
# A quotation's context is this many rows on each side.
_NEAR = 2
# The most terms that an ellipsis in a quotation may stand for.
_MAX_OMITTED = 40
# Words are compared by this many letters, so that "migration" agrees with "migrate".
_STEM = 4
_ELLIPSIS = re.compile(r"\.{3}|…")
_PRONOUNS = frozenset(["we", "you", "he", "she", "they"])
_FUNCTION_WORDS = frozenset(terms(" ".join(ENGLISH_WORDS | FOREIGN_WORDS)))


class Evidence:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        by_row = [terms(row.text) for row in rows]
        self._terms = [term for row in by_row for term in row]
        self._row_of = [at for at, row in enumerate(by_row) for _ in row]
        self._starts = [0, *accumulate(map(len, by_row))]
        names = sorted({row.speaker for row in rows} - {""}, key=len, reverse=True)
        self._label = re.compile(rf"(?:{'|'.join(map(re.escape, names)) or '(?!)'}): ")

    def supported(self, claim: Claim, within: Iterable[range]) -> NoteItem | None:
        """The claim as an item, if its quotation is in one of these ranges of rows.

        An item of the notes must also share a word with the quotation or its context. An answer
        need not, since it may be "No", or in another language.
        """
        for rows in within:
            for quoted in self._places(claim.quote, rows):
                near = range(max(0, quoted.start - _NEAR), quoted.stop + _NEAR)
                if claim.kind == "answer" or _stems(terms(claim.text)) & _stems(self._said(near)):
                    return self._item(claim, quoted, near)
        return None

    def rows_of(self, item: NoteItem) -> range:
        """The rows that an item quotes."""
        first = bisect_left(self._rows, item.line, key=lambda row: row.line)
        return next(self._places(item.quote, range(first, len(self._rows))), range(0))

    def _places(self, quote: str, rows: range) -> Iterator[range]:
        """The rows of each occurrence. Case, punctuation and speakers' labels do not matter."""
        pieces = list(filter(None, map(terms, _ELLIPSIS.split(self._label.sub("", quote)))))
        if not any(_word_count(piece) >= _MIN_WORDS for piece in pieces):
            return
        said, offset = self._said(rows), self._starts[rows.start]
        for start in occurrences(said, pieces[0]):
            end = start + len(pieces[0])
            for piece in pieces[1:]:
                following = said[end : end + _MAX_OMITTED + len(piece)]
                if (gap := next(occurrences(following, piece), None)) is None:
                    break
                end += gap + len(piece)
            else:
                yield range(self._row_of[offset + start], self._row_of[offset + end - 1] + 1)

    def _item(self, claim: Claim, quoted: range, near: range) -> NoteItem:
        first, quote = self._rows[quoted.start], ""
        for at in quoted:
            row = self._rows[at]
            if at > quoted.start and row.speaker not in ("", self._rows[at - 1].speaker):
                quote += f" {row.speaker}:"
            quote += separator_between(quote, row.text) + row.text
        item = NoteItem(claim.kind, claim.text, quote, first.line, first.start_s, first.speaker)
        if claim.kind != "action":
            return item
        due = claim.due if {*self._said(near), "by"}.issuperset(terms(claim.due)) else ""
        return replace(item, owner=self._owner(claim.owner, first, near), due=due)

    def _owner(self, given: str, quoted: Row, near: range) -> str:
        """Someone who speaks or is named near the quotation, or else nobody."""
        name = terms(given)
        if name in (["i"], ["me"]):
            return quoted.speaker
        speakers = " ".join(row.speaker for row in self._rows[near.start : near.stop])
        known = {*self._said(near), *terms(speakers), "and"}
        return given if known.issuperset(name) and not _PRONOUNS.issuperset(name) else ""

    def _said(self, rows: range) -> list[str]:
        stop = min(rows.stop, len(self._rows))
        return self._terms[self._starts[rows.start] : self._starts[stop]]


def _word_count(found: Sequence[str]) -> float:
    return sum(0.5 if is_character(term) else 1 for term in found)


def _stems(found: Sequence[str]) -> set[str]:
    return {
        term[:_STEM]
        for term in found
        if term not in _FUNCTION_WORDS and (len(term) > 2 or is_character(term))
    }
