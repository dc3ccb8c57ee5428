"""Detect front matter, back matter and footnotes from their text, and leave them out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from studio.actions import Action
from studio.context import Notice
from studio.documents.copyright import boilerplate_share
from studio.documents.structure import Block, Document, Part
from studio.text.lines import unwrap
from studio.text.normalise.superscripts import drop_note_marks

_GUTENBERG_START = re.compile(r"\*+ ?START OF TH\w+ PROJECT GUTENBERG|\*END\*THE SMALL PRINT")
_GUTENBERG_END = re.compile(r"(?i)\W*END OF (?:TH\w+ )?PROJECT GUTENBERG")
_CONTENTS = re.compile(
    r"(?i)\W*(?:(?:brief |table of )?contents|(?:list of )?illustrations|list of (?:figures|tables)"
    r"|inhalt(?:sverzeichnis)?|sommaire|table des matières|[íi]ndice|sumário|inhoud|содержание"
    r"|оглавление|目次|目录)\W*"
)
_SHORT_MATTER = re.compile(r"(?i)\W*(?:cover|(?:half[ -]?)?title ?page|copyright(?: page)?)\W*")
_NOTES = re.compile(r"(?i)\W*(?:(?:foot|end) ?notes?|notes|anmerkungen|notas|note)\W*")
_NOTE = re.compile(r"\[(\^?\d{1,3}|\^\w+)\]:?\s|\[Footnote(?: (\w+))?:|[⁰¹²³⁴-⁹]+ \w")
DOT_LEADER = re.compile(r"(?:[.·…] ?){5}[\s,]*[\divxlc]{1,5}$")
_PLACEHOLDERS = {
    "picture": re.compile(r"\[Illustration(?:[:.][^\[\]]{0,600})?\]"),
    "page number": re.compile(r"\[(?:Pg|Page|pg) [\divxlc]+\]"),
}
_MAX_EXAMPLES = 5


def mark_parts(document: Document) -> None:
    """Set `part` on front matter and notes that the file's own markup did not identify."""
    blocks = document.blocks
    _mark_licence(document)
    for index, block in enumerate(blocks):
        if block.part:
            continue
        if not block.silent and _CONTENTS.fullmatch(block.text):
            _mark(blocks, index, _end_of_contents(blocks, index + 1), "front-matter")
        elif block.level and (end := _end_of_matter(blocks, index)):
            _mark(blocks, index, end, "front-matter")
    _mark_leader_lines(blocks)
    _mark_notes(document)


def _mark(blocks: list[Block], start: int, end: int, part: Part) -> None:
    blocks[start:end] = [replace(block, part=block.part or part) for block in blocks[start:end]]


def _mark_leader_lines(blocks: list[Block]) -> None:
    """Lines such as "Ebb ..... 12" are contents if their numbers rise, unlike a list of prices."""
    runs: list[list[int]] = []
    for index, block in enumerate(blocks):
        if DOT_LEADER.search(block.text[-30:]):
            if not runs or index - runs[-1][-1] > 4:
                runs.append([])
            runs[-1].append(index)
    for run in runs:
        pages = [int(n) for at in run for n in re.findall(r"(?m)(?<!\d)\d{1,5}$", blocks[at].text)]
        rising = len(pages) > 2 and sum(a <= b for a, b in pairwise(pages)) >= 0.75 * len(pages) - 1
        rising = rising and pages[0] == min(pages) and pages[-1] > pages[0]
        # A run may also continue the list under a "Contents" heading.
        if rising or any(b.part == "front-matter" for b in blocks[max(0, run[0] - 1) : run[0] + 1]):
            for index in run:
                _mark(blocks, index, index + 1, "front-matter")


def _mark_licence(document: Document) -> None:
    """Project Gutenberg puts a header and a licence around each of its books."""
    blocks = document.blocks
    if start := next(
        (n + 1 for n, b in enumerate(blocks[:200]) if _GUTENBERG_START.search(b.text)), 0
    ):
        header = "\n".join(block.text for block in blocks[:start])
        stated = dict(re.findall(r"(?m)^(Title|Author|Language) ?: *(.+)", header))
        document.title = stated.get("Title", document.title)
        document.author = document.author or stated.get("Author", "")
        document.language = document.language or stated.get("Language", "")
        credit = any(re.match("Produced by|E-text prep", b.text) for b in blocks[start : start + 1])
        _mark(blocks, 0, start + 1 if credit else start, "front-matter")
        end = next(
            (n for n, b in enumerate(blocks) if n > start and _GUTENBERG_END.match(b.text)), None
        )
        _mark(blocks, end or len(blocks), len(blocks), "front-matter")


def _words(line: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", line.casefold()))


def _end_of_contents(blocks: list[Block], start: int) -> int:
    """The index after a table of contents whose entries begin at `start`.

    An entry ends in a page number, or reappears later as a heading. If too few lines do, this is
    not a table of contents, and the index of its heading is returned so that nothing is marked.
    """
    end, opening, entries = start, set[tuple[str, ...]](), []
    for block in blocks[start : start + 2000]:
        rows = block.text.split("\n")
        lines = list(filter(None, map(_words, rows)))
        prose = any(len(row) > 160 and not row[-1].isdigit() for row in unwrap(rows))
        prose &= sum(bool(re.match(r"\W*(?:\w+ )?[\dIVXLC]+\b", row)) for row in rows) < 2
        if block.level or prose or max(map(len, rows)) > 1000 or (lines and lines[0] in opening):
            break
        entries += [(end, words) for words in lines]
        opening |= {w[:n] for _, w in entries[:3] for n in range(1, len(w) + 1) if w != ("page",)}
        end += 1
    if not entries:
        return start if any(b.part for b in blocks[start : start + 1]) else start - 1
    later = {_words(b.text.split("\n")[0]) for b in blocks[end:] if len(b.text) < 200}
    good = [
        at
        for at, words in entries
        if words[-1].isdigit()
        or any(words[:n] in later or words[n:] in later for n in range(len(words) + 1) if words[:n])
    ]
    listed = [at for at, _ in entries if good and at <= good[-1]]
    return good[-1] + 1 if len(good) >= max(2, len(listed) / 2) else start - 1


def _end_of_matter(blocks: list[Block], start: int) -> int:
    """The index after the cover, copyright page or index that this heading opens, or else 0."""
    title = blocks[start].text
    is_index = re.fullmatch(r"(?i)\W*(?:\w+ )?index\W*", title)
    if not is_index and not _SHORT_MATTER.fullmatch(title):
        return 0
    end = _end_of_section(blocks, start)
    lines = [x for b in blocks[start:end] if not b.level for x in b.text.split("\n")]
    if is_index:
        return end if sum(bool(re.search(r"\d\W*$", x)) for x in lines) > len(lines) / 2 else 0
    size, inner = sum(map(len, lines)), any(b.silent for b in blocks[start + 1 : end])
    rights = "copyright" in title.casefold() and boilerplate_share(" ".join(lines)) > 1 / 3
    if inner:
        return 0
    return end if (rights and size < 4000) or (blocks[start].silent and size < 300) else 0


def _end_of_section(blocks: list[Block], start: int) -> int:
    level = blocks[start].level
    ends = (n for n in range(start + 1, len(blocks)) if 0 < blocks[n].level <= level)
    return next(ends, len(blocks))


def _mark_notes(document: Document) -> None:
    """Mark notes and remove their marks. `[12] ...` is a note if earlier text cites `[12]`."""
    blocks, dropped = document.blocks, document.dropped
    cited, numbers, unclosed = set[str](), set[str](), 0
    for index, block in enumerate(blocks):
        note = None if block.level or block.part else _NOTE.match(block.text)
        label = note and (note[1] or note[0].split()[0])
        if unclosed or (note and (label in cited or "Footnote" in note[0])):
            blocks[index] = replace(block, part="notes")
            numbers.update(re.findall(r"(?m)^\[(\d+)\]", block.text))
            opened = block.text.count("[") - block.text.count("]")
            # A Project Gutenberg footnote may span several paragraphs, up to its closing bracket.
            closes = any(b.text.endswith("]") for b in blocks[index + 1 : index + 8])
            unclosed = max(0, unclosed + opened) if closes else 0
        else:
            cited.update(re.findall(r"(?<=.)\[(\^?\w+)\]", block.text))
            cited.update(re.findall(r"(?<=\S)[⁰¹²³⁴-⁹]+", block.text))
    for index, block in enumerate(blocks):
        text, n_marks = drop_note_marks(block.text, numbers)
        if not block.part and not block.silent:
            dropped["note mark"] += n_marks
        for name, pattern in _PLACEHOLDERS.items():
            text, count = pattern.subn("", text)
            dropped[name] += count
        if block.part == "notes":
            text = re.sub(r"(?s)^\[Footnote(?: \w+)?:(.*?)\]?$", r"\1", text)
            text = re.sub(r"^\[\^?\w{1,3}\]:?", "", text)
        blocks[index] = replace(block, text=text.strip())


def select_blocks(document: Document, include: Collection[Part]) -> tuple[list[Block], list[Block]]:
    """The blocks to read and the blocks left out. Each note follows the block that cites it."""
    blocks = list(_with_their_headings(document.blocks))
    if not any(block.text and not block.part and not block.silent for block in blocks):
        return blocks, []
    cited = {key for block in blocks if not block.part for key in block.cites}
    notes: dict[str, list[Block]] = {}
    for block in blocks:
        if block.note in cited:
            notes.setdefault(block.note, []).append(block)
    placed: list[Block] = []
    for block in blocks:
        if block.note not in cited and not (block.part == "notes" and block.level):
            placed += [block, *(note for key in block.cites for note in notes.pop(key, ()))]
    return (
        [block for block in placed if not block.part or block.part in include],
        [block for block in placed if block.part and block.part not in include],
    )


def _with_their_headings(blocks: list[Block]) -> Iterator[Block]:
    """Give a heading the same `part` as its section, if that is all notes or front matter."""
    for index, block in enumerate(blocks):
        part = block.part
        if not part and (block.silent or _NOTES.fullmatch(block.text)):
            end = _end_of_section(blocks, index) if block.level else index + 2
            parts = {b.part for b in blocks[index + 1 : end] if not _NOTES.fullmatch(b.text)}
            part = min(filter(None, parts)) if parts and None not in parts else None
        yield replace(block, part=part)


def notices(name: str, left: list[Block], dropped: Counter[str]) -> Iterator[Notice]:
    """Yield one notice of what was left out and how to include it, if anything was."""
    notes = [block for block in left if block.part == "notes"]
    n_notes = sum(1 if key else len(list(same)) for key, same in groupby(notes, lambda b: b.note))
    counts = +(Counter(note=n_notes) + dropped)
    items = [f"{count:,} {what}{'s' if count > 1 else ''}" for what, count in counts.items()]
    for part, what in (
        ("front-matter", "front and back matter"),
        ("whole-page", "the page around the article"),
    ):
        if blocks := [block for block in left if block.part == part and block.text]:
            items.append(f"{what} ({_examples(blocks)})")
    if items:
        parts = sorted({block.part for block in left if block.part})
        action = Action("include", ",".join(parts)) if parts else None
        yield Notice(
            "text_left_out", f"Left out of {name or 'the text'}: {', '.join(items)}.", action
        )


def _examples(blocks: list[Block]) -> str:
    named = [b for b in blocks if b.silent] or [blocks[0], *(b for b in blocks if b.level)]
    titles = list(dict.fromkeys(" ".join(b.text.split()[:6])[:50] for b in named))
    size = sum(len(block.text.split()) for block in blocks if not block.silent)
    return f"{size:,} words, with " + ", ".join(f"“{title}”" for title in titles[:_MAX_EXAMPLES])
