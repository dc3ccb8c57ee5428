"""Superscripts and subscripts: keep exponents and formulas, and remove footnote marks."""

import re
from collections.abc import Container

_PLAIN, _SUPERSCRIPTS = "0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ"
_TO_SUPERSCRIPT = str.maketrans(_PLAIN, _SUPERSCRIPTS)
_TO_SUBSCRIPT = str.maketrans("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_TO_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)

_DIGIT = "[⁰¹²³⁴-⁹]"
_RUN = re.compile(rf"(?<![⁰¹²³⁴-ⁿ]){_DIGIT}{{1,3}}(?:[,˒–⁻] ?{_DIGIT}{{1,3}})*+(?![⁰¹²³⁴-ⁿ])")
_NUMBERS = r"\[\d{1,3}(?:[,;–-] ?\d{1,3})*\]"
_BRACKETED = re.compile(rf"([ \xa0]?)({_NUMBERS}(?:(?:, ?|[–-])?{_NUMBERS})*+)(?!\()")
# After these words, a bracketed number is a noun ("see [5]") or a value ("the range [1, 5]").
_BEFORE_NOUN = re.compile(
    r"(?i)(?:\b(?:in|see|also|of|by|and|or|to|from|with|on|at|for|as|than|(?:un)?like|between|"
    r"following|including|after|while|whereas|although|but|that|both|only|is|are|was|were|be|"
    r"the|an?|refs?\.?|references?|sources?|cf\.|e\.g\.|i\.e\.|"
    r"interval|range|array|list|vector|matrix|tuple|shape|index|values?|returns?|gives|press|"
    r"option|choose|select|enter|key|button|item|step|line|paragraph|equation|figure|table|"
    r"siehe|vgl\.|von|nach|und|voir|dans|de|et|par|selon|en|ver|véase|según|y|vedi|em),?"
    r"|[=:;,(])$"
)
_TAGGED = re.compile(r"(?i)<(su[pb])(?: [^<>]{0,100})?>(.{0,200}?)</\1>")
_FRACTION = re.compile(rf"({_DIGIT}+)(?:/(?=[₀-₉])|⁄)([₀-₉]+|[0-9]+)")
_STOP = r"[.,;:!?…\"”’»。，、！？」』]"
# Words after which a superscript is an exponent.
_TAKES_EXPONENT = re.compile(
    r"(?i)(?<![^\W\d])(?:(?:in|ft|yd|mi|[cmk]?m)\.|\w*met(?:er|re|ro)s?|\w*mètres?|inch(?:es)?|"
    r"f[eo]{2}t|yards?|miles?|units?|sec(?:onds?)?|min|mol|rad|(?:sin|cos|tan|cot|csc)h?|log|chi|"
    r"pi|radius|height|velocity|speed|distance|length|side)$"
)
_ENDS_PROSE = re.compile(
    rf"(?:{_STOP}[)\]]?|[a-zà-öø-ÿа-я]{{2}}[^\W\d]|[A-Z][a-z]{{2}}|[A-Z]{{4}}|[\u3040-\u9fff%]"
    r"|(?<![\d.,])(?:1\d|20)\d\d\)?|[^\W\d]{4}[^()]{0,20}\))$"
)


def superscript(text: str, before: str) -> str:
    """Plain text for a superscript that follows `before`. A footnote symbol is removed."""
    core = text.strip()
    if re.fullmatch(r"[*∗†‡§¶]+|\[.*\]", core) or (
        re.fullmatch(r"[a-z]|\(\w{1,3}\)", core) and re.search(f"{_STOP}$", before)
    ):
        new = {"o": "º", "a": "ª"}.get(core, "") if re.search(r"(?:\d|\b[nN])\.$", before) else ""
    elif re.fullmatch(r"\d\d", core) and re.search(r"[$€£]\d+$", before):
        new = f".{core}"
    elif core in ("o", "a") and re.search(r"(?:\d|\b[nN])$", before):
        new = "º" if core == "o" else "ª"
    elif re.fullmatch(r"[\d+\-−=()ni]+|\d+(?:[,–] ?\d+)+", core):
        new = core.translate(_TO_SUPERSCRIPT)
    elif core in ("TM", "SM"):
        new = "™" if core == "TM" else "℠"
    elif re.fullmatch(r"\W*|[^\W\d]{2,}.*|[erdt]", core) or not before[-1:].strip():
        # The end of an ordinal or an abbreviation: 21st, Mme, XIXe.
        new = core
    else:
        new = f"^{core}" if re.fullmatch(r"[-−]?[\w.]+", core) else f"^({core})"
    return text.replace(core, new)


def subscript(text: str) -> str:
    return text.translate(_TO_SUBSCRIPT) if re.fullmatch(r"[\d+\-−=() ]*", text) else f" {text}"


def without_tags(text: str) -> tuple[str, int]:
    """Convert `<sup>` and `<sub>` in plain text, and count the footnote marks removed."""
    count = 0

    def plain(match: re.Match[str]) -> str:
        nonlocal count
        inner = re.sub(r"<[^<>]*>", "", match[2])
        if match[1].lower() == "sub":
            return subscript(inner)
        is_link = re.search(r"(?i)<a |\]\(", match[2])
        new = (
            "" if is_link else superscript(inner, text[max(0, match.start() - 30) : match.start()])
        )
        if inner.strip() and not new.strip():
            count += 1
        return new

    return _TAGGED.sub(plain, text), count


def drop_note_marks(text: str, notes: Container[str] = ()) -> tuple[str, int]:
    """Remove footnote marks such as `.³` and `[12]`, and count them.

    `m²`, `10³` and `see [12]` stay. A bracketed number after a space is removed if it follows a
    word or a sentence, or ends a clause and is one of `notes`, unless it is used as a noun.
    """
    count = 0

    def drop(match: re.Match[str], is_mark: bool) -> str:
        nonlocal count
        if not is_mark:
            return match[0]
        count += 1
        joins = match.string[match.end() : match.end() + 1].isupper() and match.start() > 0
        return " " if joins and match.string[match.start() - 1] != " " else ""

    def context(match: re.Match[str]) -> tuple[str, str]:
        start, end = match.span()
        return match.string[max(0, start - 30) : start], match.string[end : end + 3]

    def superscript_digits(match: re.Match[str]) -> str:
        before, after = context(match)
        # At the start of a sentence this is a verse number, unless a chemical symbol follows (¹⁴C).
        if re.search(rf"(?:^|{_STOP}\s+)$", before):
            return drop(match, not re.match(r"[A-Z][a-z]?\b", after) or after[:2] in ("I ", "In"))
        return drop(match, bool(_ENDS_PROSE.search(before)) and not _TAKES_EXPONENT.search(before))

    def bracketed(match: re.Match[str]) -> str:
        before, after = context(match)
        numbers = re.findall(r"\d+", match[2])
        if not match[1]:
            return drop(match, "0" not in numbers and bool(_ENDS_PROSE.search(before)))
        cited = all(number in notes for number in numbers) and re.match(f"{_STOP}|$", after)
        ends = re.search(r"[.!?”]$", before)
        # A citation follows the words that it supports. Papers do not number their sources from 0.
        follows = re.search(r"(?:[^\W\d_]{2}\w*|[)”’%])$", before) and "0" not in numbers
        return drop(match, bool(cited or ends or follows) and not _BEFORE_NOUN.search(before))

    if not text.isascii():
        text = _FRACTION.sub(lambda m: f" {m[1]}/{m[2]}".translate(_TO_PLAIN), text)
        text = _RUN.sub(superscript_digits, text)
    return _BRACKETED.sub(bracketed, text) if "[" in text else text, count
