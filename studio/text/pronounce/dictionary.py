"""Apply a pronunciation dictionary: respell chosen words, or give them their phonemes."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from studio.text.language import lexicon
from studio.text.language.scripts import UNSPACED
from studio.text.overrides import override

# A match may not begin or end inside a word, except in scripts that are written without spaces.
_LETTER, _SPACED = r"[^\W_\u3040-\u30ff\u3400-\u9fff]", rf"[^\W_{UNSPACED}]"
_STARTS, _ENDS = f"(?!(?<={_LETTER}){_SPACED})", f"(?!(?<={_SPACED}){_LETTER})"


class Entry(NamedTuple):
    """`spoken` is a spelling, or phonemes between slashes."""

    written: str
    spoken: str
    match_case: bool = False
    # The id of the only project that it applies to. Empty if it applies to all speech.
    project: str = ""

    def to_dict(self) -> dict[str, str | bool]:
        """The fields that are set."""
        return {name: value for name, value in self._asdict().items() if value}


def phonemes_of(spoken: str) -> str:
    """The phonemes between an entry's slashes, or "" if the entry is a respelling."""
    return found[1].strip() if (found := re.fullmatch("/([^/]+)/", spoken)) else ""


def is_also_common_word(written: str) -> bool:
    """Whether it is a name such as Will or Reading. Its entry then matches case by default."""
    return written.istitle() and written.lower() in lexicon.tags()


def replaces(new: Entry, old: Entry) -> bool:
    same = match_key(new) == match_key(old) or new.written == old.written
    return same and new.project == old.project


def with_entry(entries: Iterable[Entry], new: Entry) -> list[Entry]:
    return [*(old for old in entries if not replaces(new, old)), new]


def respeller(
    entries: Iterable[Entry], convert: Callable[[str], str] = str
) -> Callable[[str], str]:
    """A function that replaces whole words and phrases, longest first, each at most once.

    An entry in capitals matches only capitals, so that "US" leaves "us" alone. A project's entry
    outranks the others, and then one that matches case. Respellings go through `convert`.
    """
    by_key = {(match_key(e), _is_exact(e), bool(e.project)): e.spoken for e in entries if e.written}
    if not by_key:
        return lambda text: text
    # For speed, word boundaries are tested once and entries are grouped by their first letter.
    keys = sorted(by_key, key=lambda key: (_initial(key[0]), -len(key[0])))
    groups = (
        f"(?=(?i:{_literal(initial)}))(?:{'|'.join(_pattern(*key[:2]) for key in alike)})"
        for initial, alike in groupby(keys, lambda key: _initial(key[0]))
    )
    pattern = re.compile(f"{_STARTS}(?:{'|'.join(groups)}){_ENDS}")

    def replace(match: re.Match[str]) -> str:
        found = match[0].replace("’", "'")
        forms = (found, True), (found.lower(), False)
        ranked = ((*form, in_project) for in_project in (True, False) for form in forms)
        said = next((by_key[key] for key in ranked if key in by_key), match[0])
        return override(match[0], phonemes) if (phonemes := phonemes_of(said)) else convert(said)

    return lambda text: pattern.sub(replace, text)


def match_key(entry: Entry) -> str:
    return (entry.written if _is_exact(entry) else entry.written.lower()).replace("’", "'")


def _is_exact(entry: Entry) -> bool:
    return entry.match_case or entry.written.isupper()


def _initial(key: str) -> str:
    return key[0].lower()[0]


def _literal(text: str) -> str:
    return re.escape(text).replace("'", "['’]")


def _pattern(key: str, exact: bool) -> str:
    return _literal(key) if exact else f"(?i:{_literal(key)})"
