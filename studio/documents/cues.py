"""Read SRT and WebVTT subtitles as timed lines."""

import html
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from studio.documents.script import Line
from studio.documents.speakers import LABEL, find_cast
from studio.documents.structure import Document
from studio.errors import BadInput, TooLarge
from studio.text.lines import separator_between
from studio.text.normalise.superscripts import without_tags
from studio.text.pieces import sentences

MAX_HOURS = 24

_TIME = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*(?:-{{1,2}}|[–—]) ?>[ \t]*{_TIME}(?:[ \t].*)?$", re.M)
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]{1,40})>")
# As WhisperX and other diarisers write: "[SPEAKER_00]: Hello". Any other name needs its colon.
BRACKETED_SPEAKER = re.compile(
    r"(?m)^(?:- ?)?[\[(](?P<name>(?i:speaker)[ _]?\d{1,3}|[^\W\d_][\w .'’-]{0,39}(?=[\])] ?[:：]))"
    r"[\])] ?[:：]?[ \t]*"
)
_STYLING = re.compile(r"</?[a-zA-Z\d][^<>]{0,100}>|\{\\[^{}]{0,100}\}|[♪♫]")
# Sound descriptions for deaf viewers. An aside within a sentence (like this) does not match.
_SOUND = re.compile(
    r"\[[^\[\]]{0,100}\]|（[^（）]{0,100}）|(?<![a-z] )\([^()a-z\d]{2,100}\)"
    r"|(?:^|(?<=[.!?:…] )|(?<=^- )|(?<=^-))\([^()]{0,100}\)|^\*[^*\n]{1,60}\*$",
    re.M,
)
# Rolling captions repeat a row in the next cue, which starts within this many seconds.
_MAX_ROLLING_GAP_S = 0.05


def read_cues(text: str, name: str, known: Collection[str]) -> tuple[list[Line], Document]:
    """One line for each cue that has words, in time order, and the file's metadata."""
    stated = re.search(r"(?im)^Language: *(\S+)", text[:300].partition("-->")[0])
    document = Document(language=stated[1] if stated else "")
    timed = sorted(_parse_cues(text, name), key=lambda cue: cue[0].start_s or 0)
    cues = [
        _spoken_text(line, rows, document.dropped) for line, rows in _without_rolling_repeats(timed)
    ]
    cast = find_cast([body for _, body in cues], known)
    lines = []
    for line, body in cues:
        if (label := LABEL.match(body)) and label["name"].casefold() in cast:
            line, body = replace(line, speaker=cast[label["name"].casefold()]), body[label.end() :]
        if found := sentences(body):
            lines.append(replace(line, written=_join([piece.written for piece in found])))
    if not lines:
        raise BadInput(f"Nothing to say: {name} has no cue with words in it.")
    return lines, document


def cue_lines(text: str, name: str, known: Collection[str]) -> list[Line]:
    return read_cues(text, name, known)[0]


def _without_rolling_repeats(cues: list[tuple[Line, list[str]]]) -> list[tuple[Line, list[str]]]:
    """Remove the repeated rows of rolling captions. Other files keep their repeats."""
    shown = [[_STYLING.sub("", row).split() for row in rows] for _, rows in cues]
    repeats = [0] * len(cues)
    for at in range(1, len(cues)):
        if (cues[at][0].start_s or 0) - (cues[at - 1][0].end_s or 0) < _MAX_ROLLING_GAP_S:
            counts = range(len(shown[at]), 0, -1)
            repeats[at] = next((n for n in counts if shown[at][:n] == shown[at - 1][-n:]), 0)
    grows = any(0 < n < len(rows) for n, rows in zip(repeats, shown, strict=True))
    if not grows or sum(map(bool, repeats)) < (len(cues) - 1) / 2:
        return cues
    return [(line, rows[n:]) for (line, rows), n in zip(cues, repeats, strict=True)]


def _parse_cues(text: str, name: str) -> list[tuple[Line, list[str]]]:
    cues: list[tuple[Line, list[str]]] = []
    rows = [row.strip() for row in text.split("\n")]
    filled = [(number, row) for number, row in enumerate(rows, 1) if row]
    is_vtt, in_note = text.lstrip().startswith("WEBVTT"), False
    for (number, row), (_, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        after_blank = not rows[number - 2]
        if timing := TIMING.match(row):
            cues.append((_parse_timing(timing, f"{name}, line {number}"), []))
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
    return cues


def _spoken_text(line: Line, rows: list[str], dropped: Counter[str]) -> tuple[Line, str]:
    """The line with its speaker, and the cue's text without styling or sound descriptions."""
    voice = _VOICE.search(" ".join(rows))
    untagged = list(map(without_tags, rows))
    dropped["note mark"] += sum(n_marks for _, n_marks in untagged)
    plain = "\n".join(_STYLING.sub("", row).strip() for row, _ in untagged)
    named = BRACKETED_SPEAKER.match(plain)
    speaker = html.unescape(voice[1]) if voice else named["name"] if named else ""
    plain = BRACKETED_SPEAKER.sub("", plain)
    # Join a row that starts with a bracketed aside, so that it is not taken for a sound.
    plain, n_sounds = _SOUND.subn("", re.sub(r"(?<=[\w,])\n(?=\([a-z])", " ", plain))
    dropped["sound description"] += n_sounds
    said = (
        re.sub(r"^(?:[-–] ?(?!\d)|(?:>|&gt;){2,} ?)", "", row.strip()) for row in plain.split("\n")
    )
    body = _join([row.strip() for row in said])
    return replace(line, speaker=speaker.strip()), body


def _join(parts: list[str]) -> str:
    text = ""
    for part in parts:
        text += separator_between(text, part) + part
    return text


def _parse_timing(timing: re.Match[str], where: str) -> Line:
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
