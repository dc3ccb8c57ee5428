"""Detect headings in unmarked text, and choose which headings start chapters."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from studio.documents.structure import Block

_COUNT = (
    r"(?:\d+|[IVXLC]+|(?i:(?:the )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|\w+teen|\w+ty(?:-\w+)?|first|second|third|\w+th|last|premier|première|primero|primo)))"
)
_TITLE = r"(?:\.?| ?[.:—–-]+ ?.{1,80}| [A-Z].{0,80}(?<![.,]))"
_CJK_COUNT = r"第[\d一二三四五六七八九十百千零〇]+"
_CHAPTER_WORD = "chapter|chapitre|kapitel|cap[íi]tulo|capitolo|hoofdstuk|rozdział|глава|stave|canto"
CHAPTER = re.compile(
    rf"(?:(?i:{_CHAPTER_WORD}|act|acte|acto|atto) {_COUNT}|(?:\d+\.|[A-Z]\w+tes) (?i:kapitel)"
    rf"|(?i:prologue|epilogue|preface|foreword|afterword|introduction)){_TITLE}"
    rf"|{_CJK_COUNT}[章回話].{{0,30}}(?<!。)"
)
PART = re.compile(
    rf"(?i:part|book|volume|partie|livre|tome|teil|buch|parte|libro|livro|часть) {_COUNT}{_TITLE}"
    rf"|{_CJK_COUNT}[部巻卷].{{0,30}}(?<!。)"
)
_NUMBERED = re.compile(r"(\d{1,3}|[IVXLC]{1,7})(?:\.?|[.:)]? +(?:[—–-] )?(\W?[^\W\d].{0,90}))")
_NUMERAL = re.compile(r"(?:\d{1,3}|[IVXLC]{1,7})\.?")
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
# Added to the level of headings when a table of contents defines the chapters instead.
_BELOW_CONTENTS_LEVEL = 100
_TITLE_PAGE_BLOCKS = 20


def find_headings(blocks: list[Block]) -> list[Block]:
    """Make headings of lines like "Chapter 2", and of a series such as "I. Ebb", "II. Flood"."""
    levels = [block.level for block in blocks if block.level and not block.part]
    if any(block.silent for block in blocks):
        return blocks
    blocks = [one for block in blocks for one in _split_at_chapter_lines(block)]
    if len(levels) > 1:
        return blocks
    named = sum(bool(CHAPTER.fullmatch(b.text)) for b in blocks if b.level and not b.part)
    for (_, titled), series in _series(blocks).items():
        # A series ranks below lines like "Chapter 2", and bare numbers below titled ones.
        level = 3 if named > 2 else 2
        for index in series:
            blocks[index] = replace(blocks[index], level=level if titled else level + 1)
    apart = [b.set_apart and not b.part for b in blocks]
    n_found = sum(bool(b.level and not b.part) for b in blocks)
    if n_found < 3 and sum(apart) > 1 + 2 * n_found:
        return [replace(b, level=2) if x else b for b, x in zip(blocks, apart, strict=True)]
    return blocks


def _split_at_chapter_lines(block: Block) -> list[Block]:
    if block.level or block.part or block.speaker:
        return [block]
    blocks: list[Block] = []
    body: list[str] = []
    for line in block.text.split("\n"):
        # Wrapping can leave "Chapter 2." alone on the last line of a sentence.
        mid_sentence = bool(body) and (body[-1][-1:].isalpha() or body[-1][-1:] == ",")
        is_part = line == block.text and PART.fullmatch(line)
        if line[:1].islower() and line != block.text and body:
            body.append(line)
        elif is_part or (CHAPTER.fullmatch(line) and not mid_sentence):
            blocks += [Block("\n".join(body)), Block(line, 1 if is_part else 2)]
            body = []
        else:
            body.append(line)
    return [one for one in (*blocks, replace(block, text="\n".join(body))) if one.text]


def _series(blocks: list[Block]) -> dict[tuple[bool, bool], list[int]]:
    """The indices of numbered lines that count upwards and have text between them.

    They are grouped by whether the number is Arabic, and whether a title follows it.
    """
    found: dict[tuple[bool, bool], list[tuple[int, int]]] = {}
    for index, block in enumerate(blocks):
        match = None if block.level or block.part else _NUMBERED.fullmatch(block.text)
        if match and not _is_sentence(match[2] or "", match[1].isdigit()):
            kind = match[1].isdigit(), bool(match[2])
            found.setdefault(kind, []).append((index, _number(match[1])))
    series: dict[tuple[bool, bool], list[int]] = {}
    for kind, lines in found.items():
        listed = {index for index, _ in lines}
        lines = [(at, n) for at, n in lines if not {at - 1, at + 1} & listed]
        for (at, n), (following, m) in pairwise(lines):
            known = series.setdefault(kind, [])
            if m == n + 1 and (n == 1 or not kind[0] or at in known[-1:]):
                known += [at, following]
    return series


def _is_sentence(title: str, arabic: bool) -> bool:
    ends = title[-1:] in tuple(".!?" if arabic else "") or title[-1:] in tuple(",;:")
    return title[:1].islower() or (ends and not title.isupper())


def _number(written: str) -> int:
    if written.isdigit():
        return int(written)
    values = [_ROMAN[letter] for letter in written]
    return sum(-v if v < w else v for v, w in zip(values, [*values[1:], 0], strict=True))


def follow_contents(blocks: list[Block]) -> list[Block]:
    """Let the table of contents (silent headings) define the chapters, if it lists most of them."""
    n_entries = sum(block.silent for block in blocks if not block.part)
    heard = [block for block in blocks if not block.silent]
    n_headings = sum(bool(b.level and not b.part and CHAPTER.fullmatch(b.text)) for b in heard)
    n_large = sum(0 < b.level <= 2 and not b.part for b in heard)
    if n_entries < 2 or n_headings > 2 * n_entries or (n_entries < 4 and n_large > 3 * n_entries):
        return heard
    return [
        replace(b, level=b.level + _BELOW_CONTENTS_LEVEL) if b.level and not b.silent else b
        for b in blocks
    ]


@dataclass
class _Section:
    index: int
    heading: Block
    own_chars: int = 0
    n_chars: int = 0
    sections: list["_Section"] = field(default_factory=list)


def chapter_starts(blocks: list[Block]) -> set[int]:
    """The indices of the top-level headings, and of those directly under a book title or a part."""
    path = [root := _Section(-1, Block(""))]
    for index, block in enumerate(blocks):
        if 0 < block.level < _BELOW_CONTENTS_LEVEL:
            while path[-1].heading.level >= block.level:
                path.pop()
            path[-1].sections.append(section := _Section(index, block))
            path.append(section)
        elif not block.level:
            path[-1].own_chars += len(block.text)
            for section in path:
                section.n_chars += len(block.text)
    starts = {index for index, block in enumerate(blocks) if block.opens}
    waiting = [root]
    while waiting:
        sections = waiting.pop().sections
        starts |= {section.index for section in sections}
        for _, same in groupby(sections, lambda section: section.heading.level):
            divided = [section for section in same if section.sections]
            bare = len(divided) > 1 and all(
                not one.own_chars and len(one.sections) > 1 for one in divided
            )
            waiting += [one for one in divided if _holds_chapters(one, root, bare)]
    return starts - {n for at in starts if at + 1 in starts for n in _redundant_heading(blocks, at)}


def _redundant_heading(blocks: list[Block], at: int) -> list[int]:
    """Of two consecutive headings, the index of a subtitle or title-page line, if either is one."""
    first, second = blocks[at : at + 2]
    kinds = CHAPTER, PART, _NUMERAL
    numbered = [any(kind.fullmatch(one.text) for kind in kinds) for one in (first, second)]
    if first.silent or second.silent or PART.fullmatch(first.text):
        return []
    if numbered[0]:
        return [] if numbered[1] else [at + 1]
    return [at] if 0 < at < _TITLE_PAGE_BLOCKS and second.level <= first.level else []


def _holds_chapters(section: _Section, root: _Section, bare: bool) -> bool:
    """Whether a section's subsections are chapters.

    `bare` means that it and its siblings have no text outside their subsections.
    """
    title = " ".join(section.heading.text.split())
    inner = (" ".join(one.heading.text.split()) for one in section.sections)
    if root.sections == [section] or PART.fullmatch(title):
        return True
    if re.match(rf"(?i:{_CHAPTER_WORD})\b|\d+\.? ", title):
        return False
    numbered = sum(bool(CHAPTER.fullmatch(one) and re.match(r"\w+ ", one)) for one in inner)
    most = section.n_chars > 0.8 * root.n_chars and len(section.sections) > 1
    return numbered > 1 or ((bare or most) and not _NUMBERED.fullmatch(title))


def with_title_joined(blocks: list[Block], title: str) -> list[Block]:
    """Merge a leading book title into the first chapter, so that it is not a chapter itself."""
    starts = sorted(chapter_starts(blocks))
    if not (at := next((n for n in starts[:2] if n), 0)) or at > 4:
        return blocks
    opening = [block for block in blocks[:at] if not block.silent]
    names = (title.casefold(), blocks[0].text.casefold() if blocks[0].silent else "")
    if not opening or opening[0].text.casefold() not in names:
        return blocks
    if blocks[0].level:
        # A heading is the book's title only if it outranks all others and has no text of its own.
        if len(opening) > 1 or any(0 < block.level <= blocks[0].level for block in blocks[at:]):
            return blocks
    elif any(len(block.text) > 100 for block in opening):
        return blocks
    first = blocks[at]
    heard = [*opening, *([] if first.silent else [first])]
    lesser = [
        replace(block, level=2 * _BELOW_CONTENTS_LEVEL if block.level else 0) for block in heard
    ]
    return [replace(first, silent=True), *lesser, *blocks[at + 1 :]]
