"""Transcripts as text, JSON, and subtitles of at most two short lines."""

import html
import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from studio.errors import BadInput
from studio.text.segments import ends_sentence, spread
from studio.text.transcript import Transcript, Word

MEDIA_TYPES = {
    "txt": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "json": "application/json",
}
LINE_WIDTH = 42
_LONGEST_S = 7.0
# A brief cue stays up this long, if the next one leaves room, but never long after its words.
_SHORTEST_S, _LINGER_S = 0.8, 0.15
_PAUSE_S = 1.0


@dataclass(frozen=True)
class Cue:
    lines: tuple[str, ...]
    start_s: float
    end_s: float


def format_of(path: Path) -> str:
    """The format that a file name asks for."""
    if (suffix := path.suffix.lower().lstrip(".")) not in MEDIA_TYPES:
        choices = ", ".join(f".{name}" for name in MEDIA_TYPES)
        raise BadInput(f"Cannot tell the format of '{path.name}'. End it with: {choices}.")
    return suffix


def render(transcript: Transcript, format: str) -> str:
    """The content of a `txt`, `srt`, `vtt` or `json` file."""
    if format == "txt":
        return "".join(f"{s.text.strip()}\n" for s in transcript.segments if s.text.strip())
    if format == "json":
        data = {"text": transcript.text, **transcript.to_dict()}
        return json.dumps(data, ensure_ascii=False) + "\n"
    if format == "srt":
        return "".join(_srt(number, cue) for number, cue in enumerate(cues(transcript), 1))
    if format == "vtt":
        return "WEBVTT\n\n" + "".join(map(_vtt, cues(transcript)))
    raise BadInput(f"There is no format {format!r}. Choose one of: {', '.join(MEDIA_TYPES)}.")


def cues(transcript: Transcript) -> list[Cue]:
    """No cue spans two segments. A segment without word times is divided by its words' lengths."""
    groups = [
        group
        for segment in transcript.segments
        for group in _divide(segment.words or spread(segment.text, segment.start_s, segment.end_s))
    ]
    result: list[Cue] = []
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        start_s, end_s = max(group[0].start_s, result[-1].end_s if result else 0), group[-1].end_s
        end_s = max(end_s, min(start_s + _SHORTEST_S, end_s + _LINGER_S))
        limit_s = following[0].start_s if following else max(transcript.seconds, group[-1].end_s)
        result.append(Cue(_wrap(group), start_s, max(min(end_s, limit_s), start_s + 0.001)))
    return result


def _text(words: Sequence[Word]) -> str:
    return " ".join("".join(word.text for word in words).split())


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _best_break(words: Sequence[Word], limit: int | None = None) -> int:
    """Near the middle, and by preference at punctuation or a pause."""
    total = _width(_text(words))

    def cost(at: int) -> float:
        before, after = words[at - 1], words[at]
        left = _width(_text(words[:at]))
        gap_s = after.start_s - before.end_s
        marked = unicodedata.category(before.text.rstrip()[-1:] or " ")[0] == "P"
        inside_word = after.text[:1].isascii() and not after.text[:1].isspace()
        too_wide = limit is not None and max(left, _width(_text(words[at:]))) > limit
        reward = 0.2 * marked + 0.15 * ends_sentence(before.text) + 0.3 * max(0.0, gap_s)
        return abs(left / total - 0.5) - reward + 10 * too_wide + 20 * inside_word

    return min(range(1, len(words)), key=cost)


def _wrap(words: Sequence[Word]) -> tuple[str, ...]:
    if len(words) == 1 or _width(_text(words)) <= LINE_WIDTH:
        return (_text(words),)
    at = _best_break(words, LINE_WIDTH)
    return tuple(line for line in (_text(words[:at]), _text(words[at:])) if line)


def _fits(words: Sequence[Word]) -> bool:
    return (
        words[-1].end_s - words[0].start_s <= _LONGEST_S
        and all(b.start_s - a.end_s < _PAUSE_S for a, b in pairwise(words))
        and _width(_text(words)) <= 2 * LINE_WIDTH + 1
        and all(_width(line) <= LINE_WIDTH for line in _wrap(words))
    )


def _divide(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    if not _text(words):
        return
    if len(words) == 1 or _fits(words):
        yield words
        return
    at = _best_break(words)
    yield from _divide(words[:at])
    yield from _divide(words[at:])


def clock(seconds: float, decimal: str = ".") -> str:
    whole, ms = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal}{ms:03}"


def _srt(number: int, cue: Cue) -> str:
    # SRT has no escapes, and an arrow would read as a line of times.
    text = "\n".join(cue.lines).replace("-->", "→")
    return f"{number}\n{clock(cue.start_s, ',')} --> {clock(cue.end_s, ',')}\n{text}\n\n"


def _vtt(cue: Cue) -> str:
    text = html.escape("\n".join(cue.lines), quote=False)
    return f"{clock(cue.start_s)} --> {clock(cue.end_s)}\n{text}\n\n"
