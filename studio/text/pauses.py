"""Timed pauses, written in the text as `[pause 2s]` or `<break time="500ms"/>`."""

import re
from collections.abc import Iterator

from studio.errors import BadInput

DEFAULT_S = 1.0
LONGEST_S = 60.0

_MARKUP = re.compile(
    r"\[\s*(?:pause|break|silence)(?:[\s:=]*(?P<short>[-+.\d][^\]\n]{0,20}))?\s*\](?!\()"
    r"|<break(?:\s+time\s*=\s*[\"'“”]?(?P<ssml>[^\"'“”/>]{0,20})[\"'“”]?|\s[^<>]{0,40})?\s*/?>"
    r"(?:</break>)?",
    re.IGNORECASE,
)
_LENGTH = re.compile(r"(\d+(?:[.,]\d*)?|\.\d+)\s*(?:(ms|milliseconds?)|s|secs?|seconds?)?", re.I)


def split_pauses(text: str) -> Iterator[tuple[str, float]]:
    """Yield each stretch of text with the seconds of silence that follow it."""
    start = 0
    for match in _MARKUP.finditer(text):
        yield text[start : match.start()].strip(), _seconds(match)
        start = match.end()
    yield text[start:].strip(), 0.0


def is_pause(text: str) -> bool:
    return _MARKUP.search(text) is not None


def _seconds(markup: re.Match[str]) -> float:
    written = markup["short"] or markup["ssml"]
    if not written:
        return DEFAULT_S
    length = _LENGTH.fullmatch(written.strip())
    seconds = float(length[1].replace(",", ".")) / (1000 if length[2] else 1) if length else None
    if seconds is None or seconds > LONGEST_S:
        raise BadInput(
            f"{markup[0]} is not a pause of 0 to {LONGEST_S:g} seconds. "
            "Write it like [pause 2s] or [pause 500ms]."
        )
    return seconds
