"""What every format is read into, before it is cut into sentences."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from studio.errors import TooLarge

MAX_CHARS = 4_000_000

# What is read only when it is asked for.
Part = Literal["notes", "front-matter", "whole-page"]


@dataclass(frozen=True)
class Block:
    """A paragraph, or with a `level` a heading. A `silent` one only names a chapter."""

    text: str
    level: int = 0
    silent: bool = False
    # It starts a chapter, however deep it lies.
    opens: bool = False
    # It is set apart as a title would be, and serves as one where nothing better does.
    set_apart: bool = False
    speaker: str = ""
    part: Part | None = None
    # The keys of the notes that it refers to, and its own if it is a note.
    cites: tuple[str, ...] = ()
    note: str = ""


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)
    title: str = ""
    author: str = ""
    language: str = ""
    cover: bytes = b""
    # What is never read, counted by its name in the singular.
    dropped: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)


def check_length(n_chars: int, name: str) -> None:
    if n_chars > MAX_CHARS:
        raise TooLarge(
            f"{name} is over the limit of {MAX_CHARS:,} characters. Split it into parts."
        )


def table_row(cells: list[list[Block]]) -> list[Block]:
    """A row is read as one line, unless its cells only lay out paragraphs."""
    blocks = [block for cell in cells for block in cell]
    plain = all(not (b.level or b.speaker) and b.part == blocks[0].part for b in blocks)
    if len(blocks) < 2 or not plain or any(len(cell) > 1 for cell in cells):
        return blocks
    words = [b.text if b.text[-1] in ",:;!?" else f"{b.text}," for b in blocks[:-1]]
    text = " ".join([*words, blocks[-1].text])
    cites = tuple(key for block in blocks for key in block.cites)
    return [Block(text, part=blocks[0].part, cites=cites, note=blocks[0].note)]
