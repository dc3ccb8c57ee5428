"""Apply a pronunciation dictionary: respell chosen words, or give them their phonemes."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from studio.text.language.scripts import UNSPACED
from studio.text.overrides import override

# A match may not begin or end inside a word, except in scripts that are written without spaces.
_LETTER, _SPACED = r"[^\W_\u3040-\u30ff\u3400-\u9fff]", rf"[^\W_{UNSPACED}]"
_STARTS, _ENDS = f"(?!(?<={_LETTER}){_SPACED})", f"(?!(?<={_SPACED}){_LETTER})"


class Entry(NamedTuple):
    """`spoken` is a spelling, or phonemes between slashes."""

    written: str
    spoken: str


def phonemes_of(spoken: str) -> str:
    """The phonemes between an entry's slashes, or "" if the entry is a respelling."""
    return found[1].strip() if (found := re.fullmatch("/([^/]+)/", spoken)) else ""


def respeller(entries: Iterable[Entry]) -> Callable[[str], str]:
    """A function that replaces whole words and phrases, longest first, each at most once.

    An entry in capitals matches only capitals, so that "US" leaves "us" alone.
    """
    spoken = {match_key(written): said for written, said in entries if written}
    if not spoken:
        return lambda text: text
    # For speed, word boundaries are tested once and entries are grouped by their first letter.
    keys = sorted(spoken, key=lambda key: (_initial(key), -len(key)))
    groups = (
        f"(?=(?i:{_literal(initial)}))(?:{'|'.join(map(_pattern, alike))})"
        for initial, alike in groupby(keys, _initial)
    )
    pattern = re.compile(f"{_STARTS}(?:{'|'.join(groups)}){_ENDS}")

    def replace(match: re.Match[str]) -> str:
        found = match[0].replace("’", "'")
        said = spoken.get(found) or spoken.get(found.lower(), match[0])
        return override(match[0], phonemes) if (phonemes := phonemes_of(said)) else said

    return lambda text: pattern.sub(replace, text)


def match_key(written: str) -> str:
    return (written if written.isupper() else written.lower()).replace("’", "'")


def _initial(key: str) -> str:
    return key[0].lower()[0]


def _literal(text: str) -> str:
    return re.escape(text).replace("'", "['’]")


def _pattern(key: str) -> str:
    return _literal(key) if key.isupper() else f"(?i:{_literal(key)})"
