"""Transcripts as text, JSON, and subtitles of at most two short lines."""

import html
import json
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from studio.errors import BadInput
from studio.text.transcript import Segment, Transcript, Word, chinese
from studio.text.transcript.segments import continues_word, ends_sentence, shown_words, whole_words
from studio.text.transcript.speakers import labelled

MEDIA_TYPES = {
    "txt": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "json": "application/json",
}
LINE_WIDTH = 42
_LONGEST_S = 7.0
# A short cue is extended towards the minimum duration, by at most `_LINGER_S` after its words.
_SHORTEST_S, _LINGER_S = 0.8, 0.15
# A cue too long to read at this many characters per second may be extended further.
_READING_CPS, _READING_LINGER_S = 20.0, 1.5
_PAUSE_S = 1.0


@dataclass(frozen=True)
class Cue:
    lines: tuple[str, ...]
    start_s: float
    end_s: float
    speaker: str = ""


def format_of(path: Path, formats: Collection[str] = MEDIA_TYPES) -> str:
    """The format that a file name asks for."""
    if (suffix := path.suffix.lower().lstrip(".")) not in formats:
        choices = ", ".join(f".{name}" for name in formats)
        raise BadInput(f"Cannot tell the format of '{path.name}'. End it with: {choices}.")
    return suffix


def render(transcript: Transcript, format: str) -> str:
    """The content of a `txt`, `srt`, `vtt` or `json` file."""
    if format == "txt":
        return "".join(f"{labelled(s)}\n" for s in transcript.segments if s.text.strip())
    if format == "json":
        data = {"text": transcript.text, **transcript.to_dict()}
        return json.dumps(data, ensure_ascii=False) + "\n"
    if format == "srt":
        return "".join(_srt(number, cue) for number, cue in enumerate(cues(transcript), 1))
    if format == "vtt":
        return "WEBVTT\n\n" + "".join(map(_vtt, cues(transcript, named=False)))
    raise BadInput(f"There is no format {format!r}. Choose one of: {', '.join(MEDIA_TYPES)}.")


def cues(transcript: Transcript, named: bool = True) -> list[Cue]:
    """No cue spans two segments. If `named`, each begins with its speaker's name."""
    groups = [
        (segment.speaker, group, lines)
        for segment in transcript.segments
        for label in [f"{segment.speaker}:" if named and segment.speaker else ""]
        for group, lines in _divide(_unbroken(segment), label)
    ]
    starts_s = [group[0].start_s for _, group, _ in groups]
    result: list[Cue] = []
    for (speaker, group, lines), next_s in zip(groups, [*starts_s[1:], None], strict=False):
        start_s, said_s = max(group[0].start_s, result[-1].end_s if result else 0), group[-1].end_s
        read_s = start_s + _width(_text(group)) / _READING_CPS
        end_s = max(
            said_s,
            min(start_s + _SHORTEST_S, said_s + _LINGER_S),
            min(read_s, said_s + _READING_LINGER_S),
        )
        limit_s = max(transcript.seconds, said_s) if next_s is None else next_s
        end_s = max(min(end_s, limit_s), start_s + 0.001)
        result.append(Cue(lines, start_s, end_s, speaker))
    return result


def _unbroken(segment: Segment) -> list[Word]:
    """The stretches of a segment that stay together on a line."""
    return [piece for word in whole_words(shown_words(segment)) for piece in _pieces(word)]


def _pieces(word: Word) -> Iterator[Word]:
    """Halve a word that is wider than a line, such as a URL or unspaced Thai."""
    if len(word.text) < LINE_WIDTH // 2 or _width(word.text.strip()) <= LINE_WIDTH:
        yield word
        return
    at, middle_s = len(word.text) // 2, (word.start_s + word.end_s) / 2
    # Do not separate a combining mark from its base letter.
    at += next((n for n, c in enumerate(word.text[at : at + 4]) if not _is_mark(c)), 0)
    yield from _pieces(replace(word, text=word.text[:at], end_s=middle_s))
    yield from _pieces(replace(word, text=word.text[at:], start_s=middle_s))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _text(words: Sequence[Word]) -> str:
    return " ".join("".join([word.text for word in words]).split())


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _columns(words: Sequence[Word]) -> tuple[list[int], list[int]]:
    """The column at which each word starts and ends, if all were on one line."""
    starts, ends, column, spaced = [], [], 0, False
    for word in words:
        text = word.text
        core = " ".join(text.split())
        spaced = spaced or text[:1].isspace()
        starts.append(column + 1 if spaced and column else column)
        if core:
            column, spaced = starts[-1] + _width(core), text[-1].isspace()
        ends.append(column)
    return starts, ends


def _best_break(words: Sequence[Word], limit: int | None = None) -> int:
    """The index of the best line break: near the middle, preferably at punctuation or a pause."""
    starts, ends = _columns(words)
    total = ends[-1]

    def cost(at: int) -> float:
        before, after, left = words[at - 1], words[at], ends[at - 1]
        cost = abs(left / total - 0.5)
        if unicodedata.category(before.text.rstrip()[-1:] or " ")[0] == "P":
            cost -= 0.35 if ends_sentence(before.text) else 0.2
        elif after.text.startswith(chinese.CLAUSE_OPENERS):
            cost -= 0.15
        if after.start_s > before.end_s:
            cost -= 0.3 * (after.start_s - before.end_s)
        if limit is not None and (left > limit or total - starts[at] > limit):
            cost += 10
        return cost + 20 if continues_word(after.text) else cost

    return min(range(1, len(words)), key=cost)


def _wrap(words: Sequence[Word]) -> tuple[str, ...]:
    if len(words) == 1 or _width(_text(words)) <= LINE_WIDTH:
        return (_text(words),)
    at = _best_break(words, LINE_WIDTH)
    return tuple(line for line in (_text(words[:at]), _text(words[at:])) if line)


def _fitted(words: Sequence[Word]) -> tuple[str, ...]:
    """The lines of one cue that holds these words, or none if they need several cues."""
    if (
        words[-1].end_s - words[0].start_s > _LONGEST_S
        or _width(_text(words)) > 2 * LINE_WIDTH + 1
        or any(b.start_s - a.end_s >= _PAUSE_S for a, b in pairwise(words))
    ):
        return ()
    lines = _wrap(words)
    return lines if all(_width(line) <= LINE_WIDTH for line in lines) else ()


def _divide(words: Sequence[Word], label: str) -> Iterator[tuple[Sequence[Word], tuple[str, ...]]]:
    """Each cue's words and lines."""
    if not _text(words):
        return
    first, shown = words[0], words
    if label:
        name = [Word(label, first.start_s, first.start_s), replace(first, text=f" {first.text}")]
        shown = [*name, *words[1:]]
    if lines := _wrap(shown) if len(words) == 1 else _fitted(shown):
        yield shown, lines
        return
    at = _best_break(words)
    yield from _divide(words[:at], label)
    yield from _divide(words[at:], label)


def clock(seconds: float, decimal: str = ".") -> str:
    whole, ms = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal}{ms:03}"


def _srt(number: int, cue: Cue) -> str:
    # SRT has no escapes, and `-->` in the text would be parsed as a timing line.
    text = "\n".join(cue.lines).replace("-->", "→")
    return f"{number}\n{clock(cue.start_s, ',')} --> {clock(cue.end_s, ',')}\n{text}\n\n"


def _vtt(cue: Cue) -> str:
    text = html.escape("\n".join(cue.lines), quote=False)
    voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
    return f"{clock(cue.start_s)} --> {clock(cue.end_s)}\n{voice}{text}\n\n"
