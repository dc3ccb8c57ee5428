"""Joining subtitle cues into whole sentences, so that each is spoken with natural prosody."""

from collections.abc import Sequence
from dataclasses import replace

from studio.documents.script import LONGEST_LINE, Line
from studio.text.lines import separator_between
from studio.text.transcript import Segment
from studio.text.transcript.segments import ends_sentence

# Cues are not joined across a longer gap than this, or into a longer sentence than this.
_GAP_S, _LONGEST_S = 2.0, 25.0
_DOTS = ("...", "…")


def timed_lines(segments: Sequence[Segment]) -> list[Line]:
    return [
        Line(one.text.strip(), one.speaker, start_s=one.start_s, end_s=one.end_s)
        for one in segments
        if any(map(str.isalnum, one.text))
    ]


def span(line: Line) -> tuple[float, float]:
    return line.start_s or 0.0, line.end_s or 0.0


def whole_sentences(lines: Sequence[Line]) -> list[Line]:
    punctuated = any(_ends(line.written) for line in lines)
    joined: list[Line] = []
    for line in lines:
        if joined and _continues(last := joined[-1], line, punctuated):
            before, after = last.written, line.written
            for dots in _DOTS:
                before, after = before.removesuffix(dots), after.removeprefix(dots)
            written = before.rstrip() + separator_between(before, after) + after.lstrip()
            joined[-1] = replace(last, written=written, end_s=max(span(last)[1], span(line)[1]))
        else:
            joined.append(line)
    return joined


def _ends(text: str) -> bool:
    return ends_sentence(text.rpartition(" ")[2])


def _continues(last: Line, line: Line, punctuated: bool) -> bool:
    (first_s, ended_s), (start_s, end_s) = span(last), span(line)
    if (
        last.speaker != line.speaker
        or start_s - ended_s > _GAP_S
        or end_s - first_s > _LONGEST_S
        or len(last.written) + len(line.written) >= LONGEST_LINE
    ):
        return False
    if last.written.endswith(_DOTS):
        return line.written.startswith(_DOTS) or line.written[0].islower()
    # In subtitles with no full stops, only a lower-case start or a comma continues a sentence.
    runs_on = punctuated or line.written[0].islower() or last.written.endswith((",", "，", "、"))
    return runs_on and not _ends(last.written)
