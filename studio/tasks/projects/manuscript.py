"""A project as one plain text, which the user edits and the studio reads back.

The text is made of paragraphs, and each paragraph of rows. A row that comes back unchanged gives
the same lines that it was written from, so nothing depends on splitting sentences the same way
twice.

A row that starts with `+` and a name changes the voice without ending the paragraph.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from studio.documents.cues import TIMING, cue_lines
from studio.documents.script import (
    CHAPTER_TITLE,
    MAX_OPENING_LINES,
    SUBHEADING,
    Chapter,
    Line,
    Script,
    as_paragraph,
    split_lines,
    with_chapter_ends,
)
from studio.documents.speakers import LABEL, STAGE_DIRECTION, ends_turn, find_cast
from studio.documents.structure import MAX_CHARS
from studio.errors import BadInput, TooLarge
from studio.text.dialogue.gender import is_person
from studio.text.lines import clean, separator_between
from studio.text.pauses import LONGEST_S, split_pauses

_NO_PAUSE = "[pause 0s]"
_SILENT = "[not read]"
_RUNS_ON = "+ "
_HEADING = re.compile(r"(#{1,6})(?: +(.*))?")
_SENTENCE_END = re.compile(r"[.!?…。！？।]\W*$")
_CUE_NUMBER = re.compile(r"(?m)(?:\A\s*|(?<=\n\n))\d+\n(?=.*-->)")


@dataclass
class _Paragraph:
    """`level` is the `Line.heading` of its lines."""

    speaker: str = ""
    level: int = 0
    rows: list[str] = field(default_factory=list)
    # It continues the paragraph before it, in another voice.
    runs_on: bool = False


# By speaker and row, the lines that the row was written from, without their structure.
_Known = dict[tuple[str, str], list[Line]]


def write(script: Script, speakers: Collection[str]) -> str:
    label = _label([*speakers, *script.speakers])
    if _is_timed(script):
        return "\n\n".join(_cue(line, label) for line in script.lines) + "\n"
    text = ""
    for paragraph in _paragraphs(script, label, {}):
        first, *rest = paragraph.rows
        if paragraph.runs_on:
            first = f"{_RUNS_ON}{paragraph.speaker or 'Narrator'}: {first}"
        elif not paragraph.level:
            first = _labelled(paragraph.speaker, first, label)
        text += "\n" if text and not paragraph.runs_on else ""
        text += "\n".join([f"{'#' * paragraph.level} {first}".strip(), *rest]) + "\n"
    return text


def read(text: str, old: Script, speakers: Collection[str], language: str) -> Script:
    if len(text) > MAX_CHARS:
        raise TooLarge(f"The text is over the limit of {MAX_CHARS:,} characters. Split it.")
    text, names = clean(text), [name for name in (*speakers, *old.speakers) if name]
    if _is_timed(old) and TIMING.search(text):
        return Script(old.title, [Chapter("", _read_cues(text, old, names))])
    known: _Known = {}
    list(_paragraphs(old, _label(names), known))
    chapters = [Chapter("", [])]
    # A pause in a paragraph of its own belongs to the next line.
    waiting_s = 0.0
    for paragraph in _split(text, names, known):
        if paragraph.level == CHAPTER_TITLE:
            opening = len(chapters) == 1 and _title_follows_opening(old.chapters[0])
            # The book's title stays in the first chapter, ahead of that chapter's heading.
            joins = opening and len(chapters[0].lines) <= MAX_OPENING_LINES
            chapters.append(Chapter(_title(paragraph), list(chapters[0].lines) if joins else []))
            if joins:
                chapters[0].lines.clear()
            if paragraph.rows[0].endswith(_SILENT):
                continue
        if said := _lines(paragraph, known, language):
            said[0], waiting_s = replace(said[0], lead_s=said[0].lead_s + waiting_s), 0.0
            so_far = chapters[-1].lines
            if paragraph.runs_on and so_far and not so_far[-1].heading:
                so_far[-1] = replace(so_far[-1], ends="")
            so_far.extend(as_paragraph(said, paragraph.level))
        else:
            waiting_s += sum(seconds for _, seconds in split_pauses(" ".join(paragraph.rows)))
    chapters = with_chapter_ends(chapters)
    if waiting_s:
        lines = chapters[-1].lines
        lines[-1] = replace(lines[-1], typed_pause_s=lines[-1].pause_s + waiting_s)
    return Script(old.title, _with_unsure_marks(chapters, old))


def _with_unsure_marks(chapters: list[Chapter], old: Script) -> list[Chapter]:
    """The text does not show which speakers are unsure, so lines get their old marks, in order."""
    marks = defaultdict(list)
    for line in reversed(old.lines):
        marks[line.speaker, line.written].append(line.unsure)

    def marked(line: Line) -> Line:
        left = marks[line.speaker, line.written]
        unsure = bool(left and left.pop())
        return line if unsure == line.unsure else replace(line, unsure=unsure)

    return [Chapter(chapter.title, list(map(marked, chapter.lines))) for chapter in chapters]


def read_lines(text: str, language: str, speaker: str) -> list[Line]:
    """The lines of an edited passage. Unlike in a document, `[pause 0s]` at its end counts."""
    lines = split_lines(text, language, speaker)
    if lines and lines[-1].typed_pause_s is None and text.rstrip().endswith(_NO_PAUSE):
        lines[-1] = replace(lines[-1], typed_pause_s=0.0)
    return lines


def typed_speaker(text: str, old: Line, speakers: Collection[str]) -> tuple[str | None, str]:
    """The speaker that an edit names at its start, if any, and the text without that label.

    It must be one of `speakers` or a person's name, and the old line must not start with it too.
    """
    label, before = LABEL.match(text), LABEL.match(old.written)
    if not label or (before and before["name"] == label["name"]) or not text[label.end() :].strip():
        return None, text
    cast = {name.casefold(): name for name in speakers} | {"narrator": ""}
    name = cast.get(label["name"].casefold(), label["name"] if is_person(label["name"]) else None)
    return name, text if name is None else text[label.end() :]


def joined(lines: Iterable[Line]) -> str:
    return _run_on(line.written for line in lines)


def with_pauses(line: Line) -> str:
    """A line's text with the pauses that were typed before and after it."""
    after = _NO_PAUSE if line.typed_pause_s == 0 else _pause_marks(line.typed_pause_s or 0)
    return f"{_pause_marks(line.lead_s)} {line.written} {after}".strip()


def _pause_marks(seconds: float) -> str:
    """A pause longer than one mark allows is written as several."""
    n_whole, rest_s = divmod(seconds, LONGEST_S)
    return " ".join(f"[pause {s:g}s]" for s in [LONGEST_S] * int(n_whole) + [rest_s] if s)


def _paragraphs(script: Script, label: re.Pattern[str], known: _Known) -> Iterator[_Paragraph]:
    """Also records in `known` the lines that each row is written from."""
    for chapter in script.chapters:
        opening = chapter is script.chapters[0] and _title_follows_opening(chapter)
        title_is_read = opening or chapter.lines[0].heading == CHAPTER_TITLE
        if not title_is_read and (chapter.title or chapter is not script.chapters[0]):
            yield _Paragraph("", CHAPTER_TITLE, [f"{chapter.title} {_SILENT}".strip()])
        ended = True
        for lines in _by_paragraph(chapter.lines, label):
            level = lines[0].heading if title_is_read or not lines[0].heading else SUBHEADING
            title_is_read &= level != CHAPTER_TITLE
            paragraph = _Paragraph(lines[0].speaker, level, runs_on=not ended)
            ended = bool(lines[-1].ends)
            for row_lines in [lines] if level else _rows(lines):
                paragraph.rows.append(row := _run_on(map(with_pauses, row_lines)))
                known[paragraph.speaker, row] = [replace(n, ends="", heading=0) for n in row_lines]
            yield paragraph


def _title_follows_opening(chapter: Chapter) -> bool:
    headings = [line.heading for line in chapter.lines[: MAX_OPENING_LINES + 1]]
    return headings[0] != CHAPTER_TITLE and CHAPTER_TITLE in headings


def _by_paragraph(lines: list[Line], label: re.Pattern[str]) -> list[list[Line]]:
    paragraphs = [[lines[0]]]
    for before, line in pairwise(lines):
        if before.ends:
            paragraphs.append([])
        elif before.heading != line.heading:
            # The script has no break here, so the text must say that the pause stays as it is.
            paragraphs[-1][-1] = replace(before, typed_pause_s=before.pause_s, ends="paragraph")
            paragraphs.append([])
        elif _needs_label(before, line, label):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _needs_label(before: Line, line: Line, label: re.Pattern[str]) -> bool:
    if before.speaker != line.speaker:
        return True
    # At the start of a row, it would be read back as a heading or as a speaker's name.
    ambiguous = line.written.startswith(("#", _RUNS_ON)) or label.match(line.written) is not None
    return ambiguous and not line.heading and _ends_row(before)


def _rows(paragraph: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = [[]]
    for line in paragraph:
        rows[-1].append(line)
        if _ends_row(line):
            rows.append([])
    return list(filter(None, rows))


def _ends_row(line: Line) -> bool:
    """A line with no full stop or pause, as in verse, needs a row break to show where it ends."""
    return line.typed_pause_s is None and not _SENTENCE_END.search(line.written[-8:])


def _split(text: str, names: list[str], known: _Known) -> Iterator[_Paragraph]:
    cast = find_cast(re.split(r"\n\s*\n", text), names) | {"narrator": ""}
    old_label, label, paragraph = _label(names), _label(cast.values()), _Paragraph()
    for row, by_line in _rows_of(text, label):
        runs_on = row.startswith(_RUNS_ON) and bool(label.match(row, len(_RUNS_ON)))
        row = row.removeprefix(_RUNS_ON) if runs_on else row
        heading = _HEADING.fullmatch(row)
        # An unchanged row, such as "Problem: none", never introduces a speaker.
        unchanged = (paragraph.speaker, row) in known
        name = (old_label if unchanged else label).match(row)
        speaks = by_line and paragraph.speaker and paragraph.rows and not unchanged
        narration = speaks and ends_turn(paragraph.rows[-1], row)
        if heading or name or narration or not row or paragraph.level:
            if paragraph.rows:
                yield paragraph
            paragraph = _Paragraph(runs_on=runs_on)
        if heading:
            paragraph.level, row = min(SUBHEADING, len(heading[1])), heading[2] or _SILENT
        elif name:
            said, row = name[1], row[name.end() :]
            paragraph.speaker = said if said in names else cast.get(said.casefold(), said)
        if row:
            paragraph.rows.append(row)


def _rows_of(text: str, label: re.Pattern[str]) -> Iterator[tuple[str, bool]]:
    """Each row, and whether its block has several turns. An empty row ends each block."""
    for block in re.split(r"\n\s*\n", text):
        rows = [" ".join(row.split()) for row in block.split("\n")]
        by_line = sum(bool(label.match(row)) for row in rows) > 1
        yield from ((row, by_line) for row in (*rows, ""))


def _lines(paragraph: _Paragraph, known: _Known, language: str) -> list[Line]:
    lines, speaker = [], paragraph.speaker
    for unchanged, rows in groupby(paragraph.rows, lambda row: (speaker, row) in known):
        if unchanged:
            lines += [line for row in rows for line in known[speaker, row]]
        else:
            lines += read_lines("\n".join(rows), language, speaker)
    return lines


def _title(heading: _Paragraph) -> str:
    return _run_on(text for text, _ in split_pauses(heading.rows[0].removesuffix(_SILENT)))


def _label(names: Iterable[str]) -> re.Pattern[str]:
    known = sorted({"Narrator", *filter(None, names)})
    return re.compile(
        rf"({'|'.join(map(re.escape, known))}){STAGE_DIRECTION}? ?[:：]\s*", re.IGNORECASE
    )


def _labelled(speaker: str, row: str, label: re.Pattern[str]) -> str:
    """Prefix `Speaker: `. Narration gets a prefix only if it looks like a heading or dialogue."""
    ambiguous = label.match(row) or _HEADING.fullmatch(row)
    return f"{speaker or 'Narrator'}: {row}" if speaker or ambiguous else row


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
        raise BadInput("The text must start with a timing, such as 00:01:02,500 --> 00:01:04,000.")
    lines = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        cue = text[start:end].strip()
        where = f"The subtitle at {cue.split()[0]}"
        lines += [known[cue]] if cue in known else cue_lines(cue, where, [*names, "Narrator"])
    return sorted(lines, key=lambda line: line.start_s or 0)
