"""Read plain text, and any YAML or TOML metadata at its top."""

import re
from dataclasses import replace
from itertools import pairwise

from studio.documents.headings import CHAPTER
from studio.documents.structure import Block, Document
from studio.text.normalise.superscripts import without_tags

_HASHES = re.compile(r"(#{1,6}) +(\S.*?)[ #]*")
_METADATA = re.compile(
    r"\A\s*(?:---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+[\w-]+:)"
    r"((?:(?>[\w\"' -]{1,40}:|[ \t#]|- ).*\n|\n)*?)(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+)[ \t]*(?:\n|\Z)"
)
_LINE_NUMBER = re.compile(r"(?<=\S)(?: {3,}|\t+)(\d{0,3}[05]) *$")


def split_metadata(text: str) -> tuple[str, Document]:
    """The text after any YAML or TOML metadata, and a document holding that metadata."""
    if not (found := _METADATA.match(text)):
        return text, Document()

    def value(key: str) -> str:
        pattern = rf"(?im)^{key} *[:=]\s*(?:- +|\[)?(?:name: *)?(?![\w-]+:)(?:([\"'])(.*?)\1|(.*))"
        said = re.search(pattern, found[1] or found[2] or "")
        return (said[2] or said[3] or "").strip(" []|>") if said else ""

    document = Document([], value("title"), value("authors?"), value("lang(?:uage)?"))
    return text[found.end() :], document


def read_plain(text: str) -> Document:
    """Split text into paragraphs. A line that starts with `#` or is underlined is a heading."""
    text, n_marks = without_tags(text)
    text, document = split_metadata(text)
    document.dropped["note mark"] = n_marks
    text, document.dropped["line number"] = _without_line_numbers(text)
    gaps_and_paragraphs = re.split(r"(\n\s*\n)", f"\n\n\n{text.strip()}")[1:]
    gaps, set_apart = gaps_and_paragraphs[::2], []
    for gap, paragraph in zip(gaps, gaps_and_paragraphs[1::2], strict=True):
        lines = [" ".join(line.split()) for line in paragraph.split("\n")]
        if len(lines) == 2 and re.fullmatch(r"={3,}|-{3,}", lines[1]) and len(lines[0]) < 100:
            lines = [f"{'#' if '=' in lines[1] else '##'} {lines[0]}"]
        elif len(lines) == 1 and gap.count("\n") > 2 and _is_title(lines[0]):
            set_apart.append(len(document.blocks))
        document.blocks += _blocks(lines)
    wide = sum(gap.count("\n") > 2 for gap in gaps)
    # If few paragraphs have extra blank lines before them, such title lines are fallback headings.
    if set_apart[:1] == [0] and "".join(gaps[1:2]).count("\n") > 2:
        document.title = document.title or _book_title(document.blocks[0].text)
    if wide <= len(gaps) / 2:
        for index in set_apart:
            document.blocks[index] = replace(document.blocks[index], set_apart=True)
    return document


def _blocks(lines: list[str]) -> list[Block]:
    blocks: list[Block] = []
    body: list[str] = []
    for line in filter(None, lines):
        if len(line) < 200 and (hashes := _HASHES.fullmatch(line)):
            blocks += [Block("\n".join(body)), Block(hashes[2], len(hashes[1]))]
            body = []
        else:
            body.append(line)
    return [block for block in (*blocks, Block("\n".join(body))) if block.text]


def _book_title(line: str) -> str:
    return "" if CHAPTER.fullmatch(line) or re.match(r"[IVXLC]+\b", line) else line


def _is_title(line: str) -> bool:
    capitals = line.isupper() or all(w[0].isupper() for w in line.split() if len(w) > 4)
    return 2 < len(line) <= 60 and line[0].isupper() and line[-1].isalnum() and capitals


def _without_line_numbers(text: str) -> tuple[str, int]:
    """Remove the margin numbers of verse, which come every 5 or 10 lines unlike a table's."""
    lines = text.split("\n")
    found = [(at, int(m[1])) for at, x in enumerate(lines) if (m := _LINE_NUMBER.search(x[-80:]))]
    numbered = {
        at
        for (first, low), (second, high) in pairwise(found)
        if high - low in (5, 10) and second - first >= high - low - 1
        for at in (first, second)
    }
    for at in numbered:
        lines[at] = lines[at].rstrip().rstrip("0123456789")
    return "\n".join(lines), len(numbered)
