"""Word error rate (WER) as leaderboards count it: without fillers, on either side."""

import re
from collections.abc import Iterable

from benchmarks.corpus import word_errors

_FILLER = re.compile(r"\b(?:u+[hm]+|erm?|hm+|mm+|mhm)\b", re.IGNORECASE)


def without_fillers(text: str) -> str:
    return _FILLER.sub("", text)


def wer(expected: Iterable[str], written: Iterable[str]) -> float:
    """In percent, for English."""
    return word_errors(map(without_fillers, expected), map(without_fillers, written))
