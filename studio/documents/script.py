"""A script: chapters of sentences, each with its speaker."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import accumulate

from studio.documents.headings import chapter_starts
from studio.documents.speakers import find_cast, normalise_play_labels, turns
from studio.documents.structure import Block
from studio.errors import BadInput
from studio.text.language.scripts import looks_english
from studio.text.normalise.markup import strip_markdown
from studio.text.pieces import PARAGRAPH_PAUSE_S, Normaliser, sentences

HEADING_PAUSE_S = 0.8
CHAPTER_PAUSE_S = 1.5
# Longer sentences are split at a clause, so that each line is quick to regenerate and verify.
LONGEST_LINE = 300


@dataclass(frozen=True)
class Line:
    """One sentence, or one subtitle cue with its times. No speaker means the narrator."""

    written: str
    speaker: str = ""
    pause_s: float = 0.0
    lead_s: float = 0.0
    start_s: float | None = None
    end_s: float | None = None


@dataclass(frozen=True)
class Chapter:
    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Script:
    title: str
    chapters: list[Chapter]
    # Messages for the user, such as what was left out of the file.
    notices: tuple[str, ...] = ()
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
        lines += [Line(p.written, speaker, p.pause_s, p.lead_s) for p in pieces if p.written]
    return lines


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
    lines: list[Line] = []
    carried = ""
    for index, block in enumerate(blocks):
        check()
        if index in starts:
            _extend_pause(lines, CHAPTER_PAUSE_S)
            chapters.append(Chapter(strip_markdown(" ".join(block.text.split())), []))
        whole = [(cast.setdefault(block.speaker.casefold(), block.speaker), block.text)]
        spoken = whole if block.level or block.speaker else turns(block.text, cast, dropped)
        for speaker, text in () if block.silent else spoken:
            if said := split_lines(f"{carried} {text}", language, speaker):
                _extend_pause(lines, PARAGRAPH_PAUSE_S)
                lines, carried = chapters[-1].lines, ""
                lines += said
            else:
                # A pause on a line of its own belongs to the next sentence.
                carried += f"\n\n{text}\n\n" if re.search(r"[\[<]", text) else ""
        if block.level and not block.silent:
            _extend_pause(lines, HEADING_PAUSE_S)
    if not lines:
        raise BadInput("Nothing to say: the text has no words or numbers.")
    if carried:
        _extend_pause(lines, split_lines(f"end {carried}", language)[0].pause_s)
    return [chapter for chapter in chapters if chapter.lines]


def _notes_last(blocks: list[Block]) -> list[Block]:
    """Move each chapter's notes to its end."""
    starts = chapter_starts(blocks)
    numbers = accumulate(index in starts for index in range(len(blocks)))
    ordered = sorted(zip(numbers, blocks, strict=True), key=lambda x: (x[0], x[1].part == "notes"))
    return [block for _, block in ordered]


def _extend_pause(lines: list[Line], seconds: float) -> None:
    """Lengthen the pause after the last line, unless the author gave it a length."""
    if lines and lines[-1].pause_s in (0, PARAGRAPH_PAUSE_S, HEADING_PAUSE_S):
        lines[-1] = replace(lines[-1], pause_s=max(seconds, lines[-1].pause_s))
