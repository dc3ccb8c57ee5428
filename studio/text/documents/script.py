"""A script: chapters of sentences, each with its speaker. Every format is read into this."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from studio.errors import BadInput
from studio.text.markup import strip_markdown
from studio.text.pieces import PARAGRAPH_PAUSE_S, Reader, sentences
from studio.text.scripts import looks_english

HEADING_PAUSE_S = 0.8
CHAPTER_PAUSE_S = 1.5
# Longer sentences are broken at a clause, so that each is quick to redo and to proof.
LONGEST_LINE = 300

LABEL = re.compile(
    r"\s*(?:\*\*|__)?(?P<name>[^\W\d_][\w.'’-]{0,24}(?: [\w.'’-]{1,24}){0,2})(?:\*\*|__)? ?"
    r"(?::(?:\*\*|__)?(?:\s+|$)|：|:(?=[^\W\d_]))"
)
_NOT_NAMES = re.compile(
    r"(?:note|warning|caution|tip|hint|example|step|chapter|part|book|act|scene|section|figure|"
    r"table|title|author|date|subject|from|to|cc|re|source|summary|ingredients|method|language|"
    r"p\.?s\.?|n\.?b\.?|update|important|https?|mailto|e-?mail|phone|time|location|price|total|"
    r"day|rule|pros|cons|first|second|third|finally|remember)(?!\w)|.* (?:said|asked|wrote)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """A paragraph, or with a `level` a heading. A `silent` one only names a chapter."""

    text: str
    level: int = 0
    silent: bool = False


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
    # What was left out of the file, for its owner to know.
    notices: tuple[str, ...] = ()

    @property
    def lines(self) -> list[Line]:
        return [line for chapter in self.chapters for line in chapter.lines]

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(line.speaker for line in self.lines if line.speaker))


def split_lines(text: str, language: str, speaker: str = "") -> list[Line]:
    """The lines of a stretch that one speaker says."""
    lines = []
    for sentence in sentences(text, language):
        pieces = [sentence]
        if len(sentence.written) > LONGEST_LINE:
            reading = language or ("en" if looks_english(sentence.written) else "")
            pieces = Reader(reading, LONGEST_LINE, normalise=True).pieces(sentence)
        lines += [Line(p.written, speaker, p.pause_s, p.lead_s) for p in pieces if p.written]
    return lines


def build_chapters(blocks: list[Block], language: str, known: Collection[str]) -> list[Chapter]:
    """Group blocks under their headings. Any name in `known` counts as a speaker."""
    cast = find_cast([block.text for block in blocks if not block.level], known)
    deepest = _chapter_level(blocks)
    chapters = [Chapter("", [])]
    lines: list[Line] = []
    carried = ""
    for block in blocks:
        if 0 < block.level <= deepest:
            _rest(lines, CHAPTER_PAUSE_S)
            chapters.append(Chapter(strip_markdown(" ".join(block.text.split())), []))
        turns = [("", block.text)] if block.level else _turns(block.text, cast)
        for speaker, text in () if block.silent else turns:
            if said := split_lines(f"{carried} {text}", language, speaker):
                _rest(lines, PARAGRAPH_PAUSE_S)
                lines, carried = chapters[-1].lines, ""
                lines += said
            else:
                # A pause on a line of its own belongs to the next sentence.
                carried += f"\n\n{text}\n\n" if re.search(r"[\[<]", text) else ""
        if block.level and not block.silent:
            _rest(lines, HEADING_PAUSE_S)
    if not lines:
        raise BadInput("Nothing to say: the text has no words or numbers.")
    if carried:
        _rest(lines, split_lines(f"end {carried}", language)[0].pause_s)
    return [chapter for chapter in chapters if chapter.lines]


def find_cast(paragraphs: list[str], known: Collection[str]) -> dict[str, str]:
    """Speakers' names by their folded form, if the text is a dialogue.

    A lone "Problem: ..." in prose is no speaker: two names must each return, or carry the text.
    """
    labels = [
        name
        for paragraph in paragraphs
        for line in paragraph.split("\n")
        if (label := LABEL.match(line)) and _could_be_name(name := label["name"])
    ]
    counts = Counter(name.casefold() for name in labels)
    unlabelled = sum(not LABEL.match(paragraph) for paragraph in paragraphs)
    mostly_labelled = len(labels) >= max(2, unlabelled + 1)
    returning = {name for name, count in counts.items() if count > 1}
    exchange = len(returning) > 1 and len(labels) >= unlabelled / 4
    cast = (
        {name.casefold(): name for name in reversed(labels)} if mostly_labelled or exchange else {}
    )
    return cast | {name.casefold(): name for name in known}


def _could_be_name(name: str) -> bool:
    return not _NOT_NAMES.match(name) and not any(word[0].islower() for word in name.split())


def _turns(paragraph: str, cast: dict[str, str]) -> Iterator[tuple[str, str]]:
    """A turn runs on until the next name or the end of the paragraph."""
    speaker = ""
    said: list[str] = []
    for line in paragraph.split("\n"):
        if (label := LABEL.match(line)) and label["name"].casefold() in cast:
            yield speaker, (" " if speaker else "\n").join(said)
            speaker, said = cast[label["name"].casefold()], []
            line = line[label.end() :]
        said.append(line)
    yield speaker, (" " if speaker else "\n").join(said)


def _chapter_level(blocks: list[Block]) -> int:
    """The highest level of heading that recurs: a book's one title is not its chapters."""
    counts = Counter(block.level for block in blocks if block.level)
    return min((level for level, n in counts.items() if n > 1), default=max(counts, default=0))


def _rest(lines: list[Line], seconds: float) -> None:
    if lines and lines[-1].pause_s in (0, PARAGRAPH_PAUSE_S, HEADING_PAUSE_S):
        lines[-1] = replace(lines[-1], pause_s=max(seconds, lines[-1].pause_s))
