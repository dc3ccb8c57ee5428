"""A script: chapters of sentences, each with its speaker."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from studio.context import Notice
from studio.documents.headings import chapter_starts
from studio.documents.speakers import find_cast, normalise_play_labels, turns
from studio.documents.structure import Block
from studio.errors import BadInput
from studio.text.language.scripts import looks_english
from studio.text.normalise.markup import strip_markdown
from studio.text.pieces import PARAGRAPH_PAUSE_S, Normaliser, sentences
from studio.text.stress import strip_stress

HEADING_PAUSE_S = 0.8
CHAPTER_PAUSE_S = 1.5
# Longer sentences are split at a clause, so that each line is quick to regenerate and verify.
LONGEST_LINE = 300
# The values of `Line.heading`.
CHAPTER_TITLE, SUBHEADING = 1, 2


@dataclass(frozen=True)
class Line:
    """One sentence, or one subtitle cue with its times. No speaker means the narrator."""

    written: str
    speaker: str = ""
    # The pauses that the author typed after the line and before it.
    typed_pause_s: float | None = None
    lead_s: float = 0.0
    start_s: float | None = None
    end_s: float | None = None
    # The largest unit of the text that ends with this line.
    ends: Literal["", "paragraph", "chapter"] = ""
    # `CHAPTER_TITLE` or `SUBHEADING` if the line is part of a heading, and otherwise 0.
    heading: int = 0

    @property
    def pause_s(self) -> float:
        """The silence after the line: the typed pause, or else the default for what it ends."""
        if self.typed_pause_s is not None:
            return self.typed_pause_s
        if self.ends == "chapter":
            return CHAPTER_PAUSE_S
        if self.ends == "paragraph":
            return HEADING_PAUSE_S if self.heading else PARAGRAPH_PAUSE_S
        return 0.0


@dataclass(frozen=True)
class Chapter:
    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Script:
    title: str
    chapters: list[Chapter]
    # Messages for the user, such as what was left out of the file.
    notices: tuple[Notice, ...] = ()
    author: str = ""
    # The language code and the cover as a JPEG. Either may be empty.
    language: str = ""
    cover: bytes = b""

    @property
    def lines(self) -> list[Line]:
        return [line for chapter in self.chapters for line in chapter.lines]

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(line.speaker for line in self.lines if line.speaker))


def split_lines(text: str, language: str, speaker: str = "") -> list[Line]:
    """Split one speaker's text into lines."""
    lines = []
    for sentence in sentences(text, language):
        pieces = [sentence]
        if len(sentence.written) > LONGEST_LINE:
            reading = language or ("en" if looks_english(sentence.written) else "")
            pieces = Normaliser(reading, LONGEST_LINE, normalise=True).pieces(sentence)
        if said := [Line(p.written, speaker, lead_s=p.lead_s) for p in pieces if p.written]:
            said[-1] = replace(said[-1], typed_pause_s=sentence.typed_pause_s)
            lines += as_paragraph(said) if sentence.ends_paragraph else said
    return lines


def as_paragraph(lines: list[Line], heading: int = 0) -> list[Line]:
    """Mark the last line as the end of a paragraph, and with `heading` all lines as one heading."""
    if heading:
        lines = [replace(line, heading=heading, ends="") for line in lines]
    return [*lines[:-1], replace(lines[-1], ends="paragraph")]


def with_chapter_ends(chapters: list[Chapter]) -> list[Chapter]:
    """Drop empty chapters, and mark the last line of each chapter that another follows."""
    marked = [Chapter(chapter.title, list(chapter.lines)) for chapter in chapters if chapter.lines]
    if not marked:
        raise BadInput("Nothing to say: the text has no words or numbers.")
    for chapter in marked[:-1]:
        chapter.lines[-1] = replace(chapter.lines[-1], ends="chapter")
    last = marked[-1].lines[-1]
    marked[-1].lines[-1] = replace(last, ends="paragraph" if last.heading else "")
    return marked


def build_chapters(
    blocks: list[Block],
    language: str,
    known: Collection[str],
    dropped: Counter[str],
    check: Callable[[], None] = lambda: None,
) -> list[Chapter]:
    """Group blocks under their headings. Any name in `known` counts as a speaker."""
    blocks = _notes_last(normalise_play_labels(blocks))
    cast = find_cast([b.text for b in blocks if not (b.level or b.speaker or b.part)], known)
    starts = chapter_starts(blocks)
    chapters = [Chapter("", [])]
    carried = ""
    for index, block in enumerate(blocks):
        check()
        if index in starts:
            chapters.append(Chapter(_as_title(block), []))
        heading = SUBHEADING if block.level else 0
        if not chapters[-1].lines and _as_title(block) == chapters[-1].title:
            heading = CHAPTER_TITLE
        whole = [(cast.setdefault(block.speaker.casefold(), block.speaker), block.text)]
        spoken = whole if block.level or block.speaker else turns(block.text, cast, dropped)
        for speaker, text in () if block.silent else spoken:
            if said := split_lines(f"{carried} {text}", language, speaker):
                chapters[-1].lines.extend(as_paragraph(said, 0 if speaker else heading))
                carried = ""
            else:
                # A pause on a line of its own belongs to the next sentence.
                carried += f"\n\n{text}\n\n" if re.search(r"[\[<]", text) else ""
    chapters = with_chapter_ends(chapters)
    lines = chapters[-1].lines
    if carried and lines[-1].typed_pause_s is None:
        typed_s = split_lines(f"end {carried}", language)[0].typed_pause_s
        lines[-1] = replace(lines[-1], typed_pause_s=typed_s)
    return chapters


def _as_title(block: Block) -> str:
    return strip_stress(strip_markdown(" ".join(block.text.split())))


def _notes_last(blocks: list[Block]) -> list[Block]:
    """Move each chapter's notes to its end."""
    starts = chapter_starts(blocks)
    numbers = accumulate(index in starts for index in range(len(blocks)))
    ordered = sorted(zip(numbers, blocks, strict=True), key=lambda x: (x[0], x[1].part == "notes"))
    return [block for _, block in ordered]
