"""The `Rule` type and helpers that all normalisation rules use."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

Match = re.Match[str]

# Matches an abbreviation's full stop, unless it also ends the text.
DOT = r"(?:\.(?![\"'”’)\]]*$))?"
DASH = r"(?: ?[–—] ?|-| - )"

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


class Rule(NamedTuple):
    """A pattern, and its replacement. A function may return None to leave a match alone.

    Searching for a pattern that opens with `\\b` or a lookbehind is slow. So the rule is skipped
    unless the text has `needs`, a pattern that opens with a literal or a character class.
    """

    pattern: str
    say: str | Callable[[Match], str | None]
    needs: str = ""

    def apply(self, text: str) -> str:
        if not self.may_match(text):
            return text
        say = self.say
        if isinstance(say, str):
            return _compiled(self.pattern).sub(say, text)
        return _compiled(self.pattern).sub(lambda match: _spaced(match, say(match)), text)

    def may_match(self, text: str) -> bool:
        return not self.needs or bool(_compiled(self.needs).search(text))


def one_of(words: Iterable[str]) -> str:
    """A pattern for any of these, trying the longest first."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


def table(text: str) -> dict[str, str]:
    """Read `key=value` pairs that are separated by semicolons."""
    pairs = (" ".join(pair.split()).split("=") for pair in text.split(";"))
    return {key: value for keys, value in pairs for key in keys.split(",")}


def before(match: Match) -> str:
    return match.string[max(0, match.start() - 48) : match.start()]


def after(match: Match) -> str:
    return match.string[match.end() : match.end() + 48]


def _spaced(match: Match, words: str | None) -> str:
    """Add spaces around a replacement where it would touch a letter or digit."""
    if words is None or words == match[0]:
        return match[0]
    left = " " if before(match)[-1:].isalnum() and words[:1].isalnum() else ""
    return left + words + (" " if after(match)[:1].isalnum() and words[-1:].isalnum() else "")
