"""Align a text with an ASR transcript and compute WER or CER, after normalising both."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from studio.text.language.scripts import base_language, looks_english
from studio.text.normalise import english
from studio.text.overrides import strip_overrides

_HAN_KANA = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W_{_HAN_KANA}]|[\u0300-\u036f\u0900-\u0963])"
_UNIT = re.compile(rf"(?=\w)[{_HAN_KANA}]|{_LETTER}+(?:['’]{_LETTER}+)*")
# ASR may write the time 6:45 as 645, 6.45 or 6-45.
_LOOSE_TIME = re.compile(r"(?<![\d.,:])([01]?\d|2[0-3])[.-]?([0-5]\d)(?![.,:]?\d)")
_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}


class Unit(NamedTuple):
    """A word, or one Chinese or Japanese character: its normalised form and its span."""

    key: str
    start: int
    end: int


@dataclass(frozen=True)
class Difference:
    """`start` and `end` index `Comparison.text`; they are equal where words were added."""

    start: int
    end: int
    expected: tuple[str, ...]
    heard: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    text: str
    n_units: int
    n_errors: int
    differences: tuple[Difference, ...]

    @property
    def error_rate(self) -> float:
        return self.n_errors / max(1, self.n_units)


def compare(expected: str, heard: str, language: str = "") -> Comparison:
    """Count errors by word, or by character in Chinese and Japanese.

    Case, punctuation, spacing ("any one") and, in English, the way numbers are written are ignored.
    """
    expected = strip_overrides(expected)
    if base_language(language) == "en" or (not language and looks_english(expected)):
        expected = english.normalise(expected)
        heard = english.normalise(_with_times(heard, expected))
    wanted = units(expected)
    wanted_keys, heard_keys = [unit.key for unit in wanted], [unit.key for unit in units(heard)]
    differences = []
    for i, i_end, j, j_end in _changed_runs(wanted_keys, heard_keys):
        missing, found = tuple(wanted_keys[i:i_end]), tuple(heard_keys[j:j_end])
        if "".join(missing) != "".join(found):
            end = wanted[i_end - 1].end if i_end else 0
            differences.append(Difference(wanted[i].start if missing else end, end, missing, found))
    n_errors = sum(Levenshtein.distance(d.expected, d.heard) for d in differences)
    return Comparison(expected, len(wanted), n_errors, tuple(differences))


def units(text: str) -> list[Unit]:
    return [Unit(_key(match[0]), *match.span()) for match in _UNIT.finditer(text)]


def _with_times(heard: str, expected: str) -> str:
    """Rewrite numbers such as 645 as 6:45, where the expected text has that time."""

    def written(number: re.Match[str]) -> str:
        time = f"{number[1]}:{number[2]}"
        return time if english.normalise(time).casefold() in expected.casefold() else number[0]

    return _LOOSE_TIME.sub(written, heard)


def _key(word: str) -> str:
    plain = unicodedata.normalize("NFKD", word.casefold().translate(_HIRAGANA))
    return re.sub("['’\u0300-\u036f]", "", plain)


def _changed_runs(wanted: list[str], heard: list[str]) -> list[tuple[int, int, int, int]]:
    runs: list[tuple[int, int, int, int]] = []
    for step in Levenshtein.opcodes(wanted, heard):
        if step.tag == "equal":
            continue
        i, j = step.src_start, step.dest_start
        if runs and (runs[-1][1], runs[-1][3]) == (i, j):
            i, _, j, _ = runs.pop()
        runs.append((i, step.src_end, j, step.dest_end))
    return runs
