"""The format-independent form of a document, before it is split into sentences."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from studio.context import Notice
from studio.errors import TooLarge

MAX_CHARS = 4_000_000

# The parts of a document that are left out unless the user includes them.
Part = Literal["notes", "front-matter", "whole-page"]


@dataclass(frozen=True)
class Block:
    """A paragraph, or a heading if `level` is set. A `silent` heading is not read aloud."""

    text: str
    level: int = 0
    silent: bool = False
    # Whether this heading starts a chapter regardless of its level.
    opens: bool = False
    # Whether it looks like a title between blank lines. Used if no other headings are found.
    set_apart: bool = False
    speaker: str = ""
    part: Part | None = None
    # `cites` has the keys of the footnotes it refers to. `note` is its own key, if it is one.
    cites: tuple[str, ...] = ()
    note: str = ""


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    author: str = ""
    language: str = ""
    cover: bytes = b""
    # Counts of what is always left out, by singular name, such as "page number".
    dropped: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)


def check_length(n_chars: int, name: str) -> None:
    if n_chars > MAX_CHARS:
        raise TooLarge(
            f"{name} is over the limit of {MAX_CHARS:,} characters. Split it into parts."
        )


def table_row(cells: list[list[Block]]) -> list[Block]:
    """Join a table row into one block, unless the table is only used for page layout."""
    blocks = [block for cell in cells for block in cell]
    plain = all(not (b.level or b.speaker) and b.part == blocks[0].part for b in blocks)
    if len(blocks) < 2 or not plain or any(len(cell) > 1 for cell in cells):
        return blocks
    words = [b.text if b.text[-1] in ",:;!?" else f"{b.text}," for b in blocks[:-1]]
    text = " ".join([*words, blocks[-1].text])
    cites = tuple(key for block in blocks for key in block.cites)
    return [Block(text, part=blocks[0].part, cites=cites, note=blocks[0].note)]
