"""Numbers joined by a dash that are a label or a code, and not a range."""

import re

from studio.text.normalise.english.numbers import START, digits, in_pairs
from studio.text.normalise.english.rules import Match, Rule, after, before

_LABELS = (
    "figure|table|exhibit|equation|listing|example|exercise|problem|plate|form|model|rule|section"
    "|appendix|case|docket|law|order|ordinance|resolution|bill|item|part|room|unit|type|version"
)
_PARTS = r"\d{1,6}(?:[-–]\d{1,6})++(?![.,:]?\d|%)"
_RANGE_OR_SCORE = re.compile(
    r"(?i)\b(?:pages?|lines?|verses?|numbers|won|lost|beat\w*|score\w*|vote\w*|from|between)\b"
    r"[^.\d]*$"
)


def _code(text: str) -> str:
    """As "seven twenty-six". Longer parts have a comma between them, to keep them apart."""
    parts = re.findall(r"\d+", text)
    said = [digits(part) if part[0] == "0" else in_pairs(part) for part in parts]
    # "Twenty five" would be heard as one number.
    runs_on = len(parts) == 2 and len(parts[1]) < 3 and not said[0].endswith(("ty", "hundred"))
    return (" " if runs_on else ", ").join(said)


def _labelled(match: Match) -> str | None:
    first, last = map(int, re.findall(r"\d+", match[2])[:2])
    # "Part 1-3" and "rule 2-4" are more often loose ranges, but reports number figures by chapter.
    loose = match[1].lower() in ("part ", "item ", "rule ", "section ", "unit ", "type ")
    if loose and match[2].count("-") + match[2].count("–") == 1 and first < last < 10:
        return None
    return match[1] + _code(match[2])


def _listed(match: Match) -> str | None:
    """ "Figures 7-26 and 7-27" are labels, since their first parts are the same."""
    if len(set(re.findall(r"(\d+)[-–]", match[2]))) > 1:
        return None
    return match[1] + re.sub(r"\d+[-–]\d+", lambda one: _code(one[0]), match[2])


def _bare(match: Match) -> str | None:
    first, last = match[1], match[2]
    if _RANGE_OR_SCORE.search(before(match)) or re.match(r" (?:win|vote|victory)", after(match)):
        return None
    if len(first) == 5 and len(last) == 4:
        return f"{digits(first)}, {digits(last)}"
    is_aircraft = re.fullmatch("7[0-8]7", first) and re.fullmatch(r"[1-9]|10|[1-9]00", last)
    is_code = first[0] == "0" and len(first) > 1 and len(last) > len(first)
    is_variant = len(first) == 3 and len(last) == 1 and 0 < int(last) <= int(first[-1])
    return _code(match[0]) if is_aircraft or is_code or is_variant else None


# Some publishers print every dash between digits as an en dash. Later rules expect hyphens.
DASHES = (
    Rule(r"(?<=\d)‒(?=\d)", "-"),
    Rule(rf"{START}\d++(?:[-–]\d++){{2,}}", lambda match: match[0].replace("–", "-")),
    Rule(r"(\(\d{3}\) ?\d{3}|\b\d{3}(?=–0\d{3}\b)|\b\d{5}(?=–\d{4}\b))–(?=\d{4}\b)", r"\1-"),
    Rule(r"(?<=\b[A-Z])–(?=\d)|(?<=[A-Z]{2})–(?=\d)|(?<=\d)–(?=[A-Z]{2,}(?:\d|[-–]\d))", "-"),
)

RULES = (
    Rule(
        rf"\b((?i:(?:{_LABELS})(?: number)?) |Number |[A-Z]{{2,}}-)({_PARTS})(?! (?:years|of)\b)",
        _labelled,
    ),
    Rule(rf"\b((?i:{_LABELS})s )(\d+[-–]\d+(?:(?:,? and |, | to )\d+[-–]\d+)+)", _listed),
    Rule(rf"{START}(?<![-–$£€])(\d{{2,5}})[-–](\d{{1,4}})\b(?![-–.,]\d|%)", _bare),
)
