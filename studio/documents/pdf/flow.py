"""Join lines into paragraphs across columns and pages, and separate the footnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from studio.documents.omissions import DOT_LEADER
from studio.documents.pdf.glyphs import Run
from studio.documents.pdf.layout import Column
from studio.documents.speakers import LABEL
from studio.text.normalise.superscripts import drop_note_marks, superscript

_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»)\]]*[⁰¹²³⁴-⁹]*$")
_ALL_CAPS = re.compile(r"[A-Z]{3,} [A-Z]{3,}")
_ITEM = re.compile(r"[•◦▪‣●■–*-] |\d{1,2}[.)] |\[\d{1,3}\] |\([a-z\d]\) ")
_NOTE = re.compile(r"(\d{1,3}|[*∗†‡]+)[.)]?\s?(?=[^\W\da-z]|[“\"]|http)")
_CAPTION = re.compile(
    r"(?i:fig(?:ure|ura|\.)?|table|tabl[ae]u?|tabelle|abbildung) ?[\dIVX.-]+[.:]? "
)
_IMPRINT = re.compile(
    r"Permission to (?:make|copy)|(?:Appearing in |Published in |In )?Proceedings of|Copyright\b"
    r"|(?:©|c○?) ?(?:19|20)\d\d\b|This work is licen[sc]ed|\d+\w\w (?:Annual )?Conference on"
    r"|Authorized licensed use|97[89]-\d-\d+-"
)
# How many figures and captions may come between the halves of a sentence.
_MAX_FLOATS = 40


@dataclass
class Paragraph:
    page: int
    lines: list[Run]
    # `full`: the last line reaches the column's right edge. `indented`: the first is indented.
    full: bool = False
    indented: bool = False
    is_note: bool = False
    # The publisher's notice at the foot of a paper's first page. It is also marked as a note.
    is_imprint: bool = False
    # The title and depth of each bookmark that points here.
    entries: list[tuple[str, int]] = field(default_factory=list)

    @property
    def size(self) -> float:
        return max(self.lines[:3], key=lambda line: len(line.text)).size


def _ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-12:]))


def usual_line_spacing(pages: list[list[Column]]) -> dict[float, float]:
    """The most common distance between lines within a sentence, for each font size."""
    steps = Counter(
        (line.size, round(line.y - before.y, 1))
        for page in pages
        for column in page
        for before, line in pairwise(column)
        if line.size == before.size
        and not line.text[0].isupper()
        and not _ends_sentence(before.text)
        and len(before.text) > 15
    )
    return dict(step for step, _ in reversed(steps.most_common()))


def page_paragraphs(
    number: int, page: list[Column], size: float, leading: dict[float, float], dropped: Counter[str]
) -> Iterator[Paragraph]:
    """Yield a page's paragraphs, then its footnotes. `size` is the font size of the body text."""
    imprints: list[Paragraph] = []
    if number == 0:
        page, imprints = _without_imprints(page, size, dropped)
    foot = max((column[-1].y for column in page), default=0)
    bodies, notes = [], []
    for column in page:
        at = _notes_start(column, size)
        # Small text higher up the page, as in a table, is not a footnote.
        low = column[-1].y > foot - 6 * size or (at < len(column) and column[at].label)
        low = low or any(abs(one.lines[0].y - column[-1].y) < 6 * size for one in imprints)
        has_text = at or any(line.size > 0.95 * size for other in page for line in other)
        at = at if low and has_text and _is_cited(column, at, page) else len(column)
        bodies.append(column[:at])
        notes += _notes(number, column[at:])
    for note in notes:
        _drop_mark(note, [line for body in bodies for line in body], dropped)
    for body in filter(None, bodies):
        yield from _paragraphs(number, body, leading)
    yield from notes
    yield from imprints


def _without_imprints(
    page: list[Column], size: float, dropped: Counter[str]
) -> tuple[list[Column], list[Paragraph]]:
    """Separate the small print about copyright or the conference from the end of each column."""
    columns, imprints = [], []
    middle = median(line.y for column in page for line in column) if page else 0
    for column in page:
        small = range(_small_start(column, 0.95 * size), len(column))
        opens = (n for n in small if column[n].y > middle and _IMPRINT.match(column[n].text))
        if (at := next(opens, None)) is not None:
            imprints.append(Paragraph(0, column[at:], is_note=True, is_imprint=True))
            column = column[:at]
        columns.append(column)
    # A page number above the imprint was not the last line, and so is still there.
    for column in filter(None, columns) if imprints else ():
        if column[-1].text.isdigit() and column[-1].y > middle:
            dropped["page number"] += 1
            del column[-1]
    return [column for column in columns if column], imprints


def _small_start(column: Column, size: float) -> int:
    """The index from which all of a column's lines are smaller than `size`."""
    start = len(column)
    while start and column[start - 1].size < size:
        start -= 1
    return start


def _label(line: Run) -> str:
    return line.label or (found[1] if (found := _NOTE.match(line.text)) else "")


def _notes_start(column: Column, size: float) -> int:
    """The index of a column's first footnote line: small text at its end, with a label."""
    small = _small_start(column, 0.93 * size)
    signed = (
        n for n in range(small, len(column)) if _label(column[n]) and "\t" not in column[n].text
    )
    start = next(signed, len(column))
    # A note continued from the previous page has no label, and comes directly above the first one.
    runs_on = small < start < len(column) and column[small].text[0].islower()
    return small if runs_on and column[start].y - column[start - 1].y < 2 * size else start


def _is_cited(column: Column, at: int, page: list[Column]) -> bool:
    """Whether the small lines are notes. A plain number as a label needs a matching mark."""
    labels = [_label(line) for line in column[at:]]
    if not labels or any(line.label for line in column[at:]) or not any(map(str.isdigit, labels)):
        return True
    text = " ".join(line.text for other in page for line in other)
    number = next(filter(str.isdigit, labels))
    alone = at and len(labels) < 4 and column[at].y - column[at - 1].y > 3 * column[at].size
    return bool(alone or superscript(number, "") in text or f"[{number}]" in text)


def _notes(page: int, lines: list[Run]) -> list[Paragraph]:
    notes: list[Paragraph] = []
    for line in lines:
        if not notes or line.label or (_label(line) and _ends_sentence(notes[-1].lines[-1].text)):
            notes.append(Paragraph(page, [], is_note=True))
        notes[-1].lines.append(line)
    return notes


def _drop_mark(note: Paragraph, lines: list[Run], dropped: Counter[str]) -> None:
    """Remove a footnote's label, and its mark in the body even if it looks like an exponent."""
    label, first = _label(note.lines[0]), note.lines[0]
    first.text = re.sub(r"^[⁰¹²³⁴-⁹]+ ?", "", first.text) if first.label else first.text
    first.text = first.text if first.label else _NOTE.sub("", first.text, 1 if label else -1)
    if not label.isdigit():
        return
    mark = re.compile(rf"(?<=[^\s⁰¹²³⁴-⁻]) ?{superscript(label, '')}(?![⁰¹²³⁴-⁹])")
    marked = [line for line in lines if mark.search(line.text)]
    if marked and all(mark.search(drop_note_marks(line.text)[0]) for line in marked):
        marked[0].text = mark.sub("", marked[0].text, 1)
        dropped["note mark"] += 1


def _paragraphs(page: int, column: Column, leading: dict[float, float]) -> Iterator[Paragraph]:
    edge = sorted(line.right for line in column)[len(column) * 9 // 10]
    margin = sorted(line.left for line in column)[len(column) // 5]

    def is_full(line: Run, word: str) -> bool:
        room = (edge - line.right) / (line.right - line.left + 1) * len(line.text)
        return room < len(word) + 4 and line.right - line.left > 8 * line.size

    def continues(before: Run, line: Run) -> bool:
        step = leading.get(line.size, 1.25 * line.size)
        is_open = not _ends_sentence(before.text)
        # Small capitals make a line seem smaller.
        slack = (
            0.3
            if is_open and is_full(before, "word") and _ALL_CAPS.search(before.text + line.text)
            else 0.07
        )
        if abs(line.size - before.size) > slack * line.size or "\t" in before.text + line.text:
            return False
        if line.y - before.y > 1.2 * step + 0.5 or DOT_LEADER.search(before.text[-30:]):
            return False
        if before.bold != line.bold and not line.text[0].islower():
            return False
        if is_open and (line.text[0].islower() or before.text[-1] in ",-"):
            return True
        indented = line.left - max(margin, before.left) > 0.7 * line.size
        if not is_open and (indented or _ITEM.match(line.text) or LABEL.match(line.text)):
            return False
        centred = abs(line.left + line.right - before.left - before.right) < line.size
        title = is_open and centred and abs(line.left - before.left) > 1
        return line.text[0] not in "•●▪" and (title or is_full(before, line.text.split()[0]))

    groups = [[column[0]]]
    for before, line in pairwise(column):
        if continues(before, line):
            groups[-1].append(line)
        else:
            groups.append([line])
    for lines in groups:
        indented = lines[0].left - margin > 0.7 * lines[0].size
        yield Paragraph(page, lines, is_full(lines[-1], "a long word"), indented)


def join_split_paragraphs(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Rejoin paragraphs that were split by the end of a column or page, or by a figure."""
    done: list[Paragraph] = []
    for paragraph in paragraphs:
        if (first := _first_half(done, paragraph)) is None:
            done.append(paragraph)
        else:
            first.lines += paragraph.lines
            first.full, first.page = paragraph.full, paragraph.page
    return done


def _first_half(done: list[Paragraph], second: Paragraph) -> Paragraph | None:
    """The earlier paragraph that `second` continues, if any."""
    start = second.lines[0]
    if second.entries or second.is_note or "\t" in start.text or _is_float(second):
        return None
    lower, skipped = start.text[0].islower(), False
    for first in done[: -_MAX_FLOATS - 1 : -1]:
        end = first.lines[-1]
        alike = abs(first.size - second.size) < 0.07 * second.size
        if first.is_note:
            continue
        if (
            alike
            and not _is_float(first)
            and not (skipped and len(end.text) < 25 > len(first.lines))
        ):
            turned = first.page != second.page or end.y > start.y
            ended = _ends_sentence(end.text) or "\t" in end.text
            if lower:
                return first if not ended and (turned or first.full or not skipped) else None
            title = start.bold != end.bold or _ITEM.match(start.text) or LABEL.match(start.text)
            cut = turned and first.full and not (second.indented or title or ended)
            return (
                first
                if cut
                and (second.full or _ends_sentence(second.lines[-1].text) or len(second.lines) > 1)
                else None
            )
        is_body = len(first.lines) > 2 and not _is_float(first)
        if first.entries or (first.size > second.size and (is_body or not lower)):
            return None
        skipped = True
    return None


def _is_float(paragraph: Paragraph) -> bool:
    """Whether a paragraph is a table row or a caption, which may interrupt a sentence."""
    text = paragraph.lines[0].text
    return "\t" in text or bool((found := _CAPTION.match(text)) and not text[found.end()].islower())
