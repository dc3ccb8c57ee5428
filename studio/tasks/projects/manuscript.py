"""A project as one plain text, which the user edits and the studio reads back.

The text is made of paragraphs, and each paragraph of rows. A row that comes back unchanged gives
the same lines that it was written from, so nothing depends on splitting sentences the same way
twice.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from studio.documents.cues import TIMING, cue_lines
from studio.documents.script import (
    CHAPTER_TITLE,
    SUBHEADING,
    Chapter,
    Line,
    Script,
    as_paragraph,
    split_lines,
    with_chapter_ends,
)
from studio.documents.speakers import STAGE_DIRECTION, find_cast
from studio.documents.structure import MAX_CHARS
from studio.errors import BadInput, TooLarge
from studio.text.lines import clean, separator_between
from studio.text.pauses import LONGEST_S, split_pauses

_NO_PAUSE = "[pause 0s]"
_SILENT = "[not read]"
_HEADING = re.compile(r"(#{1,6})(?: +(.*))?")
_SENTENCE_END = re.compile(r"[.!?…。！？।]\W*$")
_CUE_NUMBER = re.compile(r"(?m)(?:\A\s*|(?<=\n\n))\d+\n(?=.*-->)")


@dataclass
class _Paragraph:
    """`level` is the `Line.heading` of its lines."""

    speaker: str = ""
    level: int = 0
    rows: list[str] = field(default_factory=list)


# By speaker and row, the lines that the row was written from, without their structure.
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
    # A pause in a paragraph of its own belongs to the next line.
    waiting_s = 0.0
    for paragraph in _split(text, names, known):
        if paragraph.level == CHAPTER_TITLE:
            chapters.append(Chapter(_title(paragraph), []))
            if paragraph.rows[0].endswith(_SILENT):
                continue
        if said := _lines(paragraph, known, language):
            said[0], waiting_s = replace(said[0], lead_s=said[0].lead_s + waiting_s), 0.0
            chapters[-1].lines.extend(as_paragraph(said, paragraph.level))
        else:
            waiting_s += sum(seconds for _, seconds in split_pauses(" ".join(paragraph.rows)))
    chapters = with_chapter_ends(chapters)
    if waiting_s:
        lines = chapters[-1].lines
        lines[-1] = replace(lines[-1], typed_pause_s=lines[-1].pause_s + waiting_s)
    return Script(old.title, chapters)


def read_lines(text: str, language: str, speaker: str) -> list[Line]:
    """The lines of an edited passage. Unlike in a document, `[pause 0s]` at its end counts."""
    lines = split_lines(text, language, speaker)
    if lines and lines[-1].typed_pause_s is None and text.rstrip().endswith(_NO_PAUSE):
        lines[-1] = replace(lines[-1], typed_pause_s=0.0)
    return lines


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
        title_is_read = chapter.lines[0].heading == CHAPTER_TITLE
        if not title_is_read and (chapter.title or chapter is not script.chapters[0]):
            yield _Paragraph("", CHAPTER_TITLE, [f"{chapter.title} {_SILENT}".strip()])
        for index, lines in enumerate(_by_paragraph(chapter.lines, label)):
            level = SUBHEADING if index and lines[0].heading else lines[0].heading
            paragraph = _Paragraph(lines[0].speaker, level)
            for row_lines in [lines] if level else _rows(lines):
                paragraph.rows.append(row := _run_on(map(with_pauses, row_lines)))
                known[paragraph.speaker, row] = [replace(n, ends="", heading=0) for n in row_lines]
            yield paragraph


def _by_paragraph(lines: list[Line], label: re.Pattern[str]) -> list[list[Line]]:
    paragraphs = [[lines[0]]]
    for before, line in pairwise(lines):
        if before.ends:
            paragraphs.append([])
        elif _needs_own_paragraph(before, line, label):
            # The script has no break here, so the text must say that the pause stays as it is.
            paragraphs[-1][-1] = replace(before, typed_pause_s=before.pause_s)
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _needs_own_paragraph(before: Line, line: Line, label: re.Pattern[str]) -> bool:
    if (before.speaker, before.heading) != (line.speaker, line.heading):
        return True
    # At the start of a row, it would be read back as a heading or as a speaker's name.
    ambiguous = line.written.startswith("#") or label.match(line.written) is not None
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
    for raw in [*text.split("\n"), ""]:
        row = " ".join(raw.split())
        heading = _HEADING.fullmatch(row)
        # An unchanged row, such as "Problem: none", never introduces a speaker.
        name = (old_label if (paragraph.speaker, row) in known else label).match(row)
        if heading or name or not row or paragraph.level:
            if paragraph.rows:
                yield paragraph
            paragraph = _Paragraph()
        if heading:
            paragraph.level, row = min(SUBHEADING, len(heading[1])), heading[2] or _SILENT
        elif name:
            said, row = name[1], row[name.end() :]
            paragraph.speaker = said if said in names else cast.get(said.casefold(), said)
        if row:
            paragraph.rows.append(row)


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
