"""Arithmetic, versions, labels, and any digits that the other rules did not match."""

import re
import unicodedata

from studio.text.normalise.english.numbers import (
    INTEGER,
    NUMBER,
    START,
    cardinal,
    digits,
    in_pairs,
    number,
    ordinal,
    plural,
)
from studio.text.normalise.english.rules import DASH, Match, Rule, before, one_of

_OPERATORS = {
    "+": "plus",
    "*": "times",
    "x": "times",
    "/": "divided by",
    "=": "equals",
    "<": "is less than",
    ">": "is greater than",
    "<=": "is at most",
    ">=": "is at least",
    "−": "minus",
}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿⁱ", "0123456789-+ni")
_LABELS = "room|flight|route|highway|suite|apartment|gate|bus|boeing|error|interstate|box"
_BOOKS = "Genesis|Exodus|Psalms?|Proverbs|Isaiah|Matthew|Mark|Luke|John|Acts|Romans|Corinthians"


def _dotted(match: Match) -> str:
    parts = re.findall(r"\d+", match[0])
    if len(parts) == 4 and len(parts[0]) > 1 and all(len(part) <= 3 for part in parts):
        return " dot ".join(map(digits, parts))
    return " point ".join(map(number, parts))


def _power(exponent: str) -> str:
    exponent = exponent.translate(_SUPERSCRIPTS)
    return {"2": " squared", "3": " cubed"}.get(exponent, f" to the power of {_terms(exponent)}")


def _terms(text: str) -> str:
    """Spell out an exponent or a subscript, such as `n+1`."""
    terms = re.findall(r"\d+(?:\.\d+)?|[a-z]|[-−+]", unicodedata.normalize("NFKC", text))
    signs = {"-": "minus", "−": "minus", "+": "plus"}
    return " ".join(number(term) if term[0].isdigit() else signs.get(term, term) for term in terms)


def plain_ordinal_suffixes(text: str) -> str:
    """Rewrite 1ˢᵗ as 1st."""
    return re.sub("(?<=\\d)(?:ˢᵗ|ⁿᵈ|ʳᵈ|ᵗʰ)", lambda m: unicodedata.normalize("NFKC", m[0]), text)


def _ordinal(match: Match) -> str | None:
    bare = match[1].replace(",", "")
    if len(bare) > 15:
        return None
    words = ordinal(int(bare))
    return words.removeprefix("one ") if re.fullmatch("10+", bare) else words


def _range(match: Match) -> str:
    serial = re.search(r"[A-Za-z]-$", before(match)) or re.match(r"0\d", match[2])
    return f"{number(match[1])}{', ' if serial else ' to '}{number(match[2])}"


# These run first, because later rules would replace the digits that they match.
SIGNS = (
    Rule(r"(?<=\d)[\u202f\u2009'’](?=\d{3}\b)", ","),
    Rule(
        rf"\b({_BOOKS}) (\d{{1,3}}):(\d{{1,3}})\b(?! ?[ap]\.?m\b)",
        lambda match: f"{match[1]} {number(match[2])}, verse {match[3]}",
    ),
    Rule(r"(?<=\d) ?- ?(?=\d[\d.]* ?=)", " minus "),
    Rule(r"(?<![\w.,%)\]!?'\"”’°-])[-−–](?=[$£€]?\.?\d)", "minus "),
    Rule(
        rf"(?<=[\d)²³]) ({one_of(_OPERATORS)}) (?=[$£€(]?\d|minus )",
        lambda match: f" {_OPERATORS[match[1]]} ",
    ),
    Rule(r"(?:(?<=\b[a-z])|(?<=[²³]))([+=])(?=[a-z]\b|[a-z][²³]|\d)", lambda m: _OPERATORS[m[1]]),
    Rule(r"(?<=\d)([+*=−])(?=\d)", lambda match: _OPERATORS[match[1]]),
    Rule(r"(?<=\w) ([+=]) (?=\w)", lambda match: f" {_OPERATORS[match[1]]} "),
    Rule(r"(?<![\w~])~ ?(?=[$£€]?\d)", "about "),
    Rule(r"(?<![\w<])< ?(?=[$£€]?\d)(?!3(?:$|[ .!]*$))", "less than "),
    Rule(r"(?<![\w>])> ?(?=[$£€]?\d)", "more than "),
    Rule(r"(?<![\w&])# ?(?=\d)", "number "),
    Rule(r"(?<= )@ ?(?=[$£€]?\d)", "at "),
    Rule(r"(?<![\w.])[vV](?=\d+\.\d)", "version "),
    Rule(
        r"\b([Vv]ersion|Python|iOS|macOS|Android|Ubuntu) (\d+)\.([1-9]\d)\b(?!\.\d)",
        r"\1 \2 point \3",
    ),
)

DOTTED = (Rule(rf"{START}\d+(?:\.\d+){{2,}}", _dotted),)

LABELS = (
    Rule(r"\b401 ?\(?[kK]\b\)?", "four oh one K"),
    Rule(
        rf"\b((?i:{_LABELS}) )(\d{{3,4}})\b(?![.,]\d)", lambda match: match[1] + in_pairs(match[2])
    ),
    Rule(r"(?<=\d)x(?=\d)(?<!\b0x)", " by "),
    Rule(rf"{START}({NUMBER})x\b", lambda match: f"{number(match[1])} times"),
    Rule(rf"{START}({INTEGER})(?i:st|nd|rd|th)\b", _ordinal),
    Rule(
        rf"{START}({NUMBER})[eE]\+?(-?\d{{1,3}})\b",
        lambda match: f"{number(match[1])} times ten{_power(match[2])}",
    ),
    Rule(
        r"(?<=[\w)])\^([-−]?(?:\d+(?:\.\d+)?|[a-z]\b)|\([\da-z+−-]{1,8}\))", lambda m: _power(m[1])
    ),
    Rule(
        r"(?:(?<=[\d)])|(?<=\b[A-Za-zα-ω])|(?<=\bmc)|(?<=\b(?:sin|cos|tan)))"
        r"⁻?[⁰¹²³⁴-⁹ⁿⁱ]++(?:[⁺⁻][⁰¹²³⁴-⁹ⁿⁱ]+)*+(?![⁺⁻])",
        lambda match: _power(match[0]),
    ),
    Rule(r"(?<=[a-z])[²³](?![⁰¹²³⁴-⁻])", lambda match: _power(match[0])),
)

REST = (
    Rule(r"['’]?\b([1-9][1-9])ers\b", lambda m: number(m[1]).removesuffix("e") + "ers"),
    Rule(rf"{START}(?<!\d-)({NUMBER}){DASH}({NUMBER})(?![\d]|-\d|[.,]\d)", _range),
    Rule(rf"{START}({NUMBER}):({NUMBER})", lambda m: f"{number(m[1])} to {number(m[2])}"),
    Rule(rf"{START}(\d{{1,4}})['’]?s\b", lambda match: plural(cardinal(int(match[1])))),
    Rule(r"(?<=\d)\+(?!\w)", " plus"),
    Rule(r"(?<![\w+])\+(?=\d)", "plus "),
    # Digits beside letters, as in B52, A380 or 1080p.
    Rule(
        r"(?<=[A-Za-z])\d++(?![.,]\d)|(?<![\d.,])\d++(?=[A-Za-z])", lambda match: in_pairs(match[0])
    ),
    Rule(r"(?<=\d),(?=\d)(?!(?:\d\d,)*\d{3}(?!\d))", ", "),
    Rule(NUMBER, lambda match: number(match[0])),
    # Any remaining subscript or superscript: an index, a charge, an isotope or a note's number.
    Rule(r"[₀-₋ₐ-ₜ]+|[⁰¹²³⁴-⁻]+", lambda match: _terms(match[0])),
    Rule(r"%", lambda match: "percent"),
)
