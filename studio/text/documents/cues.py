"""SRT and WebVTT subtitles, to be spoken at their times."""

import re
from collections.abc import Collection
from dataclasses import replace

from studio.errors import BadInput, TooLarge
from studio.text.documents.script import LABEL, Line, find_cast
from studio.text.lines import glue
from studio.text.pieces import sentences

MAX_HOURS = 24

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*(?:-{{1,2}}|[–—]) ?>[ \t]*{_TIME}(?:[ \t].*)?$", re.M)
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]{1,40})>")
# Styling, positions, and sounds described for deaf viewers.
_UNSPOKEN = re.compile(r"</?[a-zA-Z\d][^<>]{0,100}>|\{\\[^{}]{0,100}\}|\[[^\[\]]{0,100}\]|[♪♫]")


def cue_lines(text: str, name: str, known: Collection[str]) -> list[Line]:
    """One line for each cue that has words, in order of time."""
    cues = _cues(text, name)
    cast = find_cast([body for _, body in cues], known)
    lines = []
    for line, body in sorted(cues, key=lambda cue: cue[0].start_s or 0):
        if (label := LABEL.match(body)) and label["name"].casefold() in cast:
            line, body = replace(line, speaker=cast[label["name"].casefold()]), body[label.end() :]
        if found := sentences(body):
            lines.append(replace(line, written=_join([piece.written for piece in found])))
    if not lines:
        raise BadInput(f"Nothing to say: {name} has no cue with words in it.")
    return lines


def _cues(text: str, name: str) -> list[tuple[Line, str]]:
    cues: list[tuple[Line, list[str]]] = []
    rows = [row.strip() for row in text.split("\n")]
    filled = [(number, row) for number, row in enumerate(rows, 1) if row]
    is_vtt, in_note = text.lstrip().startswith("WEBVTT"), False
    for (number, row), (_, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        after_blank = not rows[number - 2]
        if timing := TIMING.match(row):
            cues.append((_timed(timing, f"{name}, line {number}"), []))
            in_note = False
        elif re.search(r"\d\s*-->|-->\s*-?\d|^\d+:\d\d:\d\d[,.]\d+\W+\d+:", row):
            raise BadInput(
                f"{name}, line {number}: {row[:60]!r} is not a timing. "
                "Write it like 00:01:02,500 --> 00:01:04,000."
            )
        elif is_vtt and after_blank and re.match("NOTE|STYLE", row):
            in_note = True
        elif cues and not in_note:
            numbered = row.isdigit() and (after_blank or bool(cues[-1][1]))
            if not (TIMING.match(following) and (numbered or (is_vtt and after_blank))):
                cues[-1][1].append(row)
    if not cues:
        raise BadInput(f"{name} has no subtitle timings, such as 00:01:02,500 --> 00:01:04,000.")
    return [_spoken(line, body) for line, body in cues]


def _spoken(line: Line, rows: list[str]) -> tuple[Line, str]:
    voice = _VOICE.search(" ".join(rows))
    body = _join([re.sub(r"^[-–] ?(?!\d)", "", _UNSPOKEN.sub("", row).strip()) for row in rows])
    return replace(line, speaker=voice[1].strip() if voice else ""), body


def _join(parts: list[str]) -> str:
    text = ""
    for part in parts:
        text += glue(text, part) + part
    return text


def _timed(timing: re.Match[str], where: str) -> Line:
    start_s, end_s = (
        int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds) + float(f"0.{part or 0}")
        for hours, minutes, seconds, part in (timing.groups()[:4], timing.groups()[4:])
    )
    if end_s < start_s:
        raise BadInput(f"{where}: the cue ends before it starts. Correct its times.")
    if end_s > MAX_HOURS * 3600:
        raise TooLarge(
            f"{where}: the cue is past the limit of {MAX_HOURS} hours. Correct its times."
        )
    return Line("", start_s=start_s, end_s=end_s)
