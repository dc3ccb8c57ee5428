"""Spell out a number in English: as a cardinal, ordinal, year, fraction or digits."""

import re
from functools import cache, lru_cache
from typing import Any

# Grouped as 1,234,567 or 12,34,567, or not at all; then any decimals.
INTEGER = r"(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?!\d)|\d+)"
NUMBER = rf"(?:{INTEGER}(?:\.\d+)?|(?<![\w.])\.\d+)"
# Matches where a number starts, rather than inside a word or another number.
START = r"(?<![^\W_])(?<!\d[.,])"
SCALES = "thousand|million|billion|trillion"

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_ROMAN = re.compile(r"M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


@cache
def _engine() -> Any:
    # Imported at the first number, which keeps it out of start-up.
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("en")


@lru_cache(maxsize=4096)
def _spell(value: int, rule_set: str) -> str:
    """Spell a number below 10¹⁸ by one of CLDR's rule sets."""
    # unicode-rbnf picks its rule with a float, which can round more than 15 digits up.
    rest = value % 10**15
    if value > 10**15 and rest:
        return f"{cardinal(value - rest)} {_spell(rest, rule_set)}"
    return str(_engine().format_number(value, ruleset_names=[rule_set]).text)


def cardinal(value: int) -> str:
    return _spell(value, "spellout-numbering")


def ordinal(value: int) -> str:
    return _spell(value, "spellout-ordinal")


def digits(text: str, zero: str = "zero") -> str:
    return " ".join(_DIGITS[int(char)] if int(char) else zero for char in text if char.isdecimal())


def number(text: str) -> str:
    """Spell out "1,200.5". A leading zero or many ungrouped digits mean a code, read digit by
    digit.
    """
    whole, _, decimals = text.partition(".")
    bare = whole.replace(",", "")
    code = (len(bare) > 1 and bare[0] == "0") or len(bare) > 18
    code = code or (whole == bare and len(bare.rstrip("0")) > 7 and not decimals)
    words = digits(bare) if code or not bare else cardinal(int(bare))
    return f"{words} point {digits(decimals)}".strip() if decimals else words


def year(value: int) -> str:
    if value % 1000 < 10 and value >= 2000:
        return cardinal(value)
    return cardinal(value) if value < 1001 else in_pairs(str(value))


def in_pairs(text: str) -> str:
    """As rooms, flights and houses are said: 221 is "two twenty-one", 1905 "nineteen oh five"."""
    if text[0] == "0" or len(text) > 4:
        return digits(text, zero="oh" if len(text) <= 4 else "zero")
    if len(text) < 3 or text.endswith("000"):
        return cardinal(int(text))
    return f"{cardinal(int(text[:-2]))} {'hundred' if text[-2:] == '00' else two_digits(text[-2:])}"


def two_digits(text: str) -> str:
    return digits(text, zero="oh") if text[0] == "0" else cardinal(int(text))


def plural(words: str) -> str:
    if words.endswith("y"):
        return words[:-1] + "ies"
    return words + ("es" if words.endswith("x") else "s")


def fraction(top: int, bottom: int) -> str:
    if bottom < 2 or (bottom > 20 and bottom not in (32, 64, 100, 1000)):
        return f"{cardinal(top)} over {cardinal(bottom)}"
    name = {2: "half", 4: "quarter"}.get(bottom) or ordinal(bottom).removeprefix("one ")
    return f"{cardinal(top)} {name if top == 1 else 'halves' if bottom == 2 else name + 's'}"


def roman(text: str) -> int | None:
    """The value of a well-formed Roman numeral."""
    if not text or not _ROMAN.fullmatch(text):
        return None
    values = [_ROMAN_VALUES[letter] for letter in text]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
