"""Dates, years, decades and times of day."""

import re

from studio.text.normalise.english.numbers import (
    START,
    cardinal,
    number,
    ordinal,
    plural,
    two_digits,
    year,
)
from studio.text.normalise.english.rules import DASH, DOT, Match, Rule, after, before, one_of, table

_FULL = """January February March April May June July August September October November December"""
_MONTHS = _FULL.split()
_NAMES = {name: name for name in _MONTHS} | {name[:3]: name for name in _MONTHS}
_NAMES |= {"Sept": "September"}
_NAMES |= {name.upper(): full for name, full in _NAMES.items()}
_WEEKDAYS = table(
    """Mon=Monday; Tue,Tues=Tuesday; Wed=Wednesday; Thu,Thur,Thurs=Thursday; Fri=Friday;
    Sat=Saturday; Sun=Sunday"""
)
_WEEKDAY = one_of(_WEEKDAYS)
_MONTH = rf"(?P<month>{one_of(_NAMES)})\b(?:(?<![A-Za-z]{{5}})(?<!May|une|uly){DOT})?"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_TH = r"(?:st|nd|rd|th)?"
_DAYS = rf"(?P<day>{_DAY}){_TH}(?:{DASH}(?P<last>{_DAY}){_TH})?\b(?![:.,/]\d|%| ?[ap]\.?m\b)"
_YEAR = r"(?:1\d|20)\d\d"
_MERIDIEM = rf"(?i:(?P<half>[ap])(?:\.m\b{DOT}|m\b))"
_CLOCK = r"\d{1,2}(?::\d\d)?(?: ?(?i:[ap](?:\.m\.|m\b)))"
_DATE_LEAD = r"(?i)\b(?:on|due|until|till|by|from|since|before|after|dated|\w+day,?) $"
_YEAR_LEAD = (
    rf"(?i)(?:\b(?:in|since|until|till|year|circa|during|early|late|mid|before|after|the|"
    rf"{'|'.join(_MONTHS)})[ -]|[(©] ?)$"
)
_COUNT_LEAD = (
    r"(?i)(?:\b(?:page|pages|number|about|nearly|almost|over|than|only|plus|minus|times|equals|"
    r"total of|least|approximately|roughly) |[-+*×=#] ?)$"
)
_COUNTED = (
    r" (?:people|men|women|children|feet|(?!(?:was|has|is|as|his|its|this|thus|us|does|\w+ss|"
    r"perhaps|marks|seems|remains|brings|looks|means|onwards|always|comes|begins|ends)\b)[a-z]+s)\b"
)


def _days(match: Match, the: str = "") -> str:
    return " to ".join(the + ordinal(int(day)) for day in (match["day"], match["last"]) if day)


def _with_year(words: str, digits: str | None) -> str:
    if not digits:
        return words
    return f"{words}, {two_digits(digits) if len(digits) == 2 else year(int(digits))}"


def _month_first(match: Match) -> str:
    return _with_year(f"{_NAMES[match['month']]} {_days(match)}", match["year"])


def _day_first(match: Match) -> str:
    words = f"{_days(match, 'the ')} of {_NAMES[match['month']]}"
    return _with_year((match["the"] or "the") + words[3:], match["year"])


def _numeric(month: str, day: str, digits: str | None) -> str | None:
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    return _with_year(f"{_MONTHS[int(month) - 1]} {ordinal(int(day))}", digits)


def _slashed(match: Match) -> str | None:
    """Read a numeric date as month first, unless the first number is over 12 or it has dots."""
    first, mark, second, digits = match.groups()
    if mark != "/" and len(digits) == 2:
        return None
    if mark == "." or int(first) > 12:
        first, second = second, first
    return _numeric(first, second, digits)


def _short_date(match: Match) -> str | None:
    is_date = re.search(_DATE_LEAD, before(match)) and not re.match(
        r" (?:of|an?|cup)", after(match)
    )
    could_be_fraction = int(match[1]) < int(match[2]) <= 8 and not before(match).endswith("on ")
    return _numeric(match[1], match[2], None) if is_date and not could_be_fraction else None


def _time(match: Match) -> str | None:
    hour, minutes, half = int(match["hour"]), match["minutes"], match["half"]
    if hour > (12 if half else 24):
        return None
    words = "zero" if hour == 0 else cardinal(hour)
    if minutes and minutes != "00":
        words += f" {two_digits(minutes)}"
    elif not half:
        words = "midnight" if hour % 24 == 0 else words + (" hundred" if hour > 12 else " o'clock")
    if (seconds := match.groupdict().get("seconds")) and seconds != "00":
        words += f" and {cardinal(int(seconds))} second{'' if seconds == '01' else 's'}"
    return f"{words} {half.upper()} M" if half else words


def _duration(match: Match) -> str:
    counts = zip(map(int, match.groups()[1:]), ("hour", "minute", "second"), strict=True)
    parts = [f"{cardinal(n)} {unit}{'' if n == 1 else 's'}" for n, unit in counts if n]
    *first, last = parts or ["zero"]
    return f"{match[1]} {', '.join(first)}{' and ' if first else ''}{last}"


def _year_range(match: Match) -> str | None:
    first, last = match[1], match[2]
    if int(first[: 4 - len(last)] + last) <= int(first) or re.match(_COUNTED, after(match)):
        return None
    return f"{year(int(first))} to {two_digits(last) if len(last) == 2 else year(int(last))}"


def _bare_year(match: Match) -> str:
    counted = re.match(_COUNTED, after(match)) or re.search(_COUNT_LEAD, before(match))
    if counted and not re.search(_YEAR_LEAD, before(match)):
        return number(match[0])
    return year(int(match[0]))


def _era(match: Match) -> str:
    return " ".join(match["era"].replace(".", ""))


_ERA = rf"(?P<era>BCE?|CE|AD|B\.C\.E|B\.C|C\.E|A\.D)\b(?:(?<=\.[A-Z]){DOT})?"

RULES = (
    Rule(
        rf"\b({_WEEKDAY})\.?{DASH}({_WEEKDAY})\b{DOT}",
        lambda match: f"{_WEEKDAYS[match[1]]} to {_WEEKDAYS[match[2]]}",
    ),
    Rule(
        rf"\b({_WEEKDAY})\.?(?=,? (?:\d{{1,2}}{_TH} )?{one_of(_NAMES)}\b|,? \d\d?[/:]\d)",
        lambda match: _WEEKDAYS[match[1]],
    ),
    Rule(rf"\b(Mon|Tues?|Thu|Thurs?|Fri)(?=\.){DOT}", lambda match: _WEEKDAYS[match[1]]),
    Rule(r"(?<=\d{4}-\d\d-\d\d)T(\d\d:\d\d(?::\d\d)?)(?:\.\d+)?Z", r" at \1 UTC"),
    Rule(r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d:)", " at "),
    Rule(
        rf"{START}({_YEAR})([-/])(\d\d?)\2(\d\d?)\b(?!-\d)",
        lambda match: _numeric(match[3], match[4], match[1]),
    ),
    Rule(rf"{START}(\d\d?)([-/.])(\d\d?)\2({_YEAR}|\d\d)\b(?![-/.]\d)", _slashed),
    Rule(rf"{START}(\d\d?)/(\d\d?)\b(?!/)", _short_date),
    Rule(rf"\b(\d\d?)-({one_of(_NAMES)})-(\d{{4}})\b", r"\1 \2 \3"),
    Rule(
        rf"{START}(?:(?P<the>[Tt]he) )?{_DAYS} (?:of )?{_MONTH}(?! {_DAY}{_TH}\b(?!:))"
        rf"(?:,? (?P<year>{_YEAR})\b)?",
        _day_first,
    ),
    Rule(rf"\b{_MONTH} {_DAYS}(?:,? (?P<year>{_YEAR})\b)?", _month_first),
    Rule(rf"\b{_MONTH}(?=,? (?:{_YEAR}|['’]\d\d)\b)", lambda match: _NAMES[match["month"]]),
    Rule(rf"\b(Feb|Apr|Aug|Sept?|Oct|Nov|Dec)(?=\.){DOT}", lambda match: _NAMES[match[1]]),
    Rule(r"\b(in|took|lasted|lasts|time of) (\d\d?):([0-5]\d):([0-5]\d)\b", _duration),
    Rule(rf"{START}({_CLOCK}|\d\d?:\d\d){DASH}(?={_CLOCK}|\d\d?:\d\d)", r"\1 to "),
    Rule(rf"{START}(\d\d?){DASH}(?={_CLOCK})", r"\1 to "),
    Rule(
        rf"{START}(?P<hour>\d\d?)(?:[:.](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?)? ?"
        + _MERIDIEM,
        _time,
    ),
    Rule(
        rf"{START}(?<!:)(?P<hour>\d\d?):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?\b(?!:\d)"
        r"(?P<half>)(?:(?<=:00) o['’]clock)?",
        _time,
    ),
    Rule(rf"{START}(\d{{1,4}}) ?{_ERA}", lambda match: f"{year(int(match[1]))} {_era(match)}"),
    Rule(rf"\b{_ERA} (\d{{1,4}})\b", lambda match: f"{_era(match)} {year(int(match[2]))}"),
    Rule(rf"{START}((?:1\d|20)\d0)['’]?s\b", lambda match: plural(year(int(match[1])))),
    Rule(
        r"(?:(?<!\w)['’‘]|(?<=\b[Tt]he )|(?<=\bmy )|(?<=\b(?:his|her|and|mid)[ -])|(?<=\btheir )|"
        r"(?<=\b(?:your|late) )|(?<=\bearly )|(?<=ties, )|(?<=0s, ))([1-9]0)['’]?s\b",
        lambda match: plural(cardinal(int(match[1]))),
    ),
    Rule(r"(?<![\w.])['’](\d\d)\b(?![^'’]{0,20}['’](?!\w))", lambda match: two_digits(match[1])),
)

# These run after the rules for money and units, so that "$1999" is not read as a year.
YEARS = (
    Rule(rf"{START}({_YEAR})(?:{DASH}|/)({_YEAR}|\d\d)\b(?![-.,]\d)", _year_range),
    Rule(rf"{START}(?<!\d[-–]){_YEAR}(?![^\W_]|[-–.,]\d)", _bare_year),
)
