"""Numbers as words, for voices whose phonemiser skips digits."""

import re

from babel import Locale
from babel.numbers import get_decimal_symbol, get_group_symbol
from unicode_rbnf import RbnfEngine

# Longer numbers, and those with a leading zero, are read digit by digit.
_MAX_DIGITS = 12


def spell_numbers(text: str, language: str) -> str:
    """Uses CLDR's spell-out rules. The text is unchanged if the language has none."""
    if language not in RbnfEngine.get_supported_languages() or not re.search(r"\d", text):
        return text
    rules, locale = RbnfEngine.for_language(language), Locale(language)
    point, group = get_decimal_symbol(locale), get_group_symbol(locale)
    group = r"\s" if group.isspace() else re.escape(group)
    number = (
        rf"(?P<minus>(?<!\S)[-−])?(?P<whole>\d{{1,3}}(?:{group}\d{{3}})+(?!\d)|\d+)"
        rf"(?:{re.escape(point)}(?P<decimals>\d+))?"
    )

    def words(found: re.Match[str]) -> str:
        whole, sign = re.sub(r"\D", "", found["whole"]), "-" if found["minus"] else ""
        decimals = found["decimals"] or ""
        if len(whole + decimals) > _MAX_DIGITS or re.match(r"0\d", whole):
            values = list(whole + decimals)
        else:
            values = [f"{sign}{whole}.{decimals}" if decimals else sign + whole]
        return f" {' '.join(rules.format_number(value).text for value in values)} "

    spelled = re.sub(number, words, text)
    return re.sub(r" +(?=[.,!?:;])", "", " ".join(spelled.split()))
