"""Matching a typed query against text, whatever its case, accents and quotation marks."""

import re
import unicodedata

_APOSTROPHES = re.compile("[‘’‚‛ʼ`´′]")
_QUOTES = re.compile('["“”„‟«»‹›″「」『』]')
# Accents of Latin, Greek and Cyrillic letters. Marks in other scripts make another letter.
_ACCENTS = re.compile("[\u0300-\u036f]")
# These have no decomposition.
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}


def folded(text: str) -> str:
    plain = _QUOTES.sub(" ", _APOSTROPHES.sub("'", text))
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", plain).casefold())
    for letter, base in _STROKED.items():
        plain = plain.replace(letter, base)
    return unicodedata.normalize("NFC", plain)


def matches(text: str, query: str) -> bool:
    """Whether the text holds every word of the query. Quotation marks around a word are ignored."""
    searched = folded(text)
    return all(word.strip("'") in searched for word in folded(query).split())
