"""A project's whole text, to edit and read back.

Rows that come back unchanged give the very lines that they were written from, so that nothing
depends on splitting a sentence the same way twice.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from studio.documents.cues import TIMING, cue_lines
from studio.documents.script import (
    CHAPTER_PAUSE_S,
    HEADING_PAUSE_S,
    Chapter,
    Line,
    Script,
    split_lines,
)
from studio.documents.speakers import STAGE_DIRECTION, find_cast
from studio.documents.structure import MAX_CHARS
from studio.errors import BadInput, TooLarge
from studio.text.lines import clean, separator_between
from studio.text.pauses import LONGEST_S, split_pauses
from studio.text.pieces import PARAGRAPH_PAUSE_S

NO_PAUSE = "[pause 0s]"
_SILENT = "[not read]"
_HEADING = re.compile(r"(#{1,6})(?: +(.*))?")
_SENTENCE_END = re.compile(r"[.!?…。！？।]\W*$")
_CUE_NUMBER = re.compile(r"(?m)(?:\A\s*|(?<=\n\n))\d+\n(?=.*-->)")


@dataclass
class _Paragraph:
    """`level` is 1 for a chapter's heading, and 2 for a lesser one."""

    speaker: str = ""
    level: int = 0
    rows: list[str] = field(default_factory=list)


# The lines that each speaker's rows stand for.
_Known = dict[tuple[str, str], list[Line]]


def write(script: Script, speakers: Collection[str]) -> str:
    label = _label([*speakers, *script.speakers])
    if _is_timed(script):
        return "\n\n".join(_cue(line, label) for line in script.lines) + "\n"
    parts = []
    for paragraph in _paragraphs(script, label, {}):
        first, *rest = paragraph.rows
        first = first if paragraph.level else _labelled(paragraph.speaker, first, label)
        parts.append("\n".join([f"{'#' * paragraph.level} {first}".strip(), *rest]))
    return "\n\n".join(parts) + "\n"


def read(text: str, old: Script, speakers: Collection[str], language: str) -> Script:
    if len(text) > MAX_CHARS:
        raise TooLarge(f"The text is over the limit of {MAX_CHARS:,} characters. Split it.")
    text, names = clean(text), [name for name in (*speakers, *old.speakers) if name]
    if _is_timed(old) and TIMING.search(text):
        return Script(old.title, [Chapter("", _read_cues(text, old, names))])
    known: _Known = {}
    list(_paragraphs(old, _label(names), known))
    chapters = [Chapter("", [])]
    # The line that ends the latest paragraph, while its pause is open.
    open_end: tuple[list[Line], int] | None = None
    waiting_s = 0.0
    for paragraph in _split(text, names, known):
        if paragraph.level == 1:
            chapters.append(Chapter(_title(paragraph), []))
            if paragraph.rows[0].endswith(_SILENT):
                continue
        said, lines = _lines(paragraph, known, language), chapters[-1].lines
        if not said:
            waiting_s += sum(seconds for _, seconds in split_pauses(" ".join(paragraph.rows)))
            continue
        if open_end:
            before, level = open_end
            before[-1] = replace(before[-1], pause_s=_usual_s(level, before is not lines, False))
        lines += [replace(said[0], lead_s=said[0].lead_s + waiting_s), *said[1:]]
        typed = said[-1].pause_s or paragraph.rows[-1].endswith(NO_PAUSE)
        open_end, waiting_s = None if typed else (lines, paragraph.level), 0.0
    if not (chapters := [chapter for chapter in chapters if chapter.lines]):
        raise BadInput("Nothing to say: the text has no words or numbers.")
    lines = chapters[-1].lines
    rest_s = _usual_s(open_end[1], True, True) if open_end else lines[-1].pause_s
    lines[-1] = replace(lines[-1], pause_s=rest_s + waiting_s)
    return Script(old.title, chapters)


def joined(lines: Iterable[Line]) -> str:
    return _run_on(line.written for line in lines)


def marked(line: Line) -> str:
    """A line's text with its pauses."""
    lead, rest = map(_pause, (line.lead_s, line.pause_s))
    return f"{lead} {line.written} {rest}".strip()


def _pause(seconds: float) -> str:
    """One mark may hold only so much."""
    n_whole, rest_s = divmod(seconds, LONGEST_S)
    return " ".join(f"[pause {s:g}s]" for s in [LONGEST_S] * int(n_whole) + [rest_s] if s)


def heading_length(title: str, lines: Sequence[Line]) -> int:
    """How many of a chapter's first lines read its title aloud."""
    wanted, said = "".join(title.split()), ""
    for count, line in enumerate(lines, 1):
        said += "".join(line.written.split())
        if line.speaker or not wanted.startswith(said):
            break
        if said == wanted:
            return count
    return 0


def _usual_s(level: int, ends_chapter: bool, ends_all: bool) -> float:
    """The pause after a paragraph, where none is written."""
    if ends_chapter and not ends_all:
        return CHAPTER_PAUSE_S
    return HEADING_PAUSE_S if level else 0.0 if ends_all else PARAGRAPH_PAUSE_S


def _paragraphs(script: Script, label: re.Pattern[str], known: _Known) -> Iterator[_Paragraph]:
    """It notes in `known` what each row stands for."""
    for chapter in script.chapters:
        n = heading_length(chapter.title, chapter.lines)
        if not n and (chapter.title or chapter is not script.chapters[0]):
            yield _Paragraph("", 1, [f"{chapter.title} {_SILENT}".strip()])
        runs = [chapter.lines[:n]] * bool(n) + _runs(chapter.lines[n:], label)
        for index, run in enumerate(runs):
            last, ends = run[-1], index == len(runs) - 1
            lesser = len(run) == 1 and not last.speaker and last.pause_s == HEADING_PAUSE_S
            paragraph = _Paragraph(last.speaker, 1 if n and not index else 2 * lesser)
            usual_s = _usual_s(paragraph.level, ends, ends and chapter is script.chapters[-1])
            run[-1] = replace(last, pause_s=0.0) if last.pause_s == usual_s else last
            for lines in [run] if paragraph.level else _rows(run):
                row = _run_on(map(marked, lines))
                row += f" {NO_PAUSE}" * bool(lines[-1] is run[-1] and usual_s and not last.pause_s)
                known[last.speaker, row] = lines
                paragraph.rows.append(row)
            yield paragraph


def _runs(lines: list[Line], label: re.Pattern[str]) -> list[list[Line]]:
    """The lines of each paragraph."""
    runs: list[list[Line]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        if (
            not before
            or before.speaker != line.speaker
            or before.pause_s in (PARAGRAPH_PAUSE_S, HEADING_PAUSE_S)
            # It would start a row that reads as a heading or a new turn.
            or (_ends_row(before) and (line.written.startswith("#") or label.match(line.written)))
        ):
            runs.append([])
        runs[-1].append(line)
    return runs


def _rows(run: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = [[]]
    for line in run:
        rows[-1].append(line)
        if _ends_row(line):
            rows.append([])
    return list(filter(None, rows))


def _ends_row(line: Line) -> bool:
    """Without a full stop, as in verse, only a new row shows where the line ends."""
    return not line.pause_s and not _SENTENCE_END.search(line.written[-8:])


def _split(text: str, names: list[str], known: _Known) -> Iterator[_Paragraph]:
    cast = find_cast(re.split(r"\n\s*\n", text), names) | {"narrator": ""}
    old_label, label, paragraph = _label(names), _label(cast.values()), _Paragraph()
    for raw in [*text.split("\n"), ""]:
        row = " ".join(raw.split())
        heading = _HEADING.fullmatch(row)
        # An unchanged row, such as "Problem: none", brings in no new speaker.
        name = (old_label if (paragraph.speaker, row) in known else label).match(row)
        if heading or name or not row or paragraph.level:
            if paragraph.rows:
                yield paragraph
            paragraph = _Paragraph()
        if heading:
            paragraph.level, row = min(2, len(heading[1])), heading[2] or _SILENT
        elif name:
            said, row = name[1], row[name.end() :]
            paragraph.speaker = said if said in names else cast.get(said.casefold(), said)
        paragraph.rows += [row] * bool(row)


def _lines(paragraph: _Paragraph, known: _Known, language: str) -> list[Line]:
    lines, speaker = [], paragraph.speaker
    for unchanged, rows in groupby(paragraph.rows, lambda row: (speaker, row) in known):
        if unchanged:
            lines += [line for row in rows for line in known[speaker, row]]
        else:
            lines += split_lines("\n".join(rows), language, speaker)
    return lines


def _title(heading: _Paragraph) -> str:
    return _run_on(text for text, _ in split_pauses(heading.rows[0].removesuffix(_SILENT)))


def _label(names: Iterable[str]) -> re.Pattern[str]:
    known = sorted({"Narrator", *filter(None, names)})
    return re.compile(
        rf"({'|'.join(map(re.escape, known))}){STAGE_DIRECTION}? ?[:：]\s*", re.IGNORECASE
    )


def _labelled(speaker: str, row: str, label: re.Pattern[str]) -> str:
    """The narrator is named only where a row would be taken for something else."""
    doubtful = label.match(row) or _HEADING.fullmatch(row)
    return f"{speaker or 'Narrator'}: {row}" if speaker or doubtful else row


def _run_on(parts: Iterable[str]) -> str:
    text = ""
    for part in parts:
        text += separator_between(text, part) + part
    return text


def _is_timed(script: Script) -> bool:
    return script.chapters[0].lines[0].start_s is not None


def _cue(line: Line, label: re.Pattern[str]) -> str:
    start, end = (
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"
        for ms in (round(1000 * (seconds or 0)) for seconds in (line.start_s, line.end_s))
    )
    return f"{start} --> {end}\n{_labelled(line.speaker, line.written, label)}"


def _read_cues(text: str, old: Script, names: list[str]) -> list[Line]:
    label, text = _label(names), _CUE_NUMBER.sub("", text)
    known = {_cue(line, label): line for line in old.lines}
    starts = [timing.start() for timing in TIMING.finditer(text)]
    if text[: starts[0]].strip():
        raise BadInput("The text must start with times, such as 00:01:02,500 --> 00:01:04,000.")
    lines = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        cue = text[start:end].strip()
        where = f"The subtitle at {cue.split()[0]}"
        lines += [known[cue]] if cue in known else cue_lines(cue, where, [*names, "Narrator"])
    return sorted(lines, key=lambda line: line.start_s or 0)
