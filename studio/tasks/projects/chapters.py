"""Choosing some of a project's chapters, as in `1-3,5`."""

import re
from collections.abc import Collection

from studio.errors import BadInput

# Chapters by their index from 0, as in `Row.chapter`. None means all of them.
Chapters = Collection[int] | None

_RANGE = re.compile(r"(\d{1,6})(?:\s*([-–])\s*(\d{1,6})?)?")


def parse_chapters(text: str, n_chapters: int) -> Chapters:
    """The user counts from 1, and `4-` runs to the end. An empty text means all chapters."""
    if not text.strip():
        return None
    chosen: set[int] = set()
    for part in text.split(","):
        found = _RANGE.fullmatch(part.strip())
        if not found or int(found[3] or found[1]) < int(found[1]):
            raise BadInput(f"Cannot read the chapters {text[:40]!r}. Write them like 2 or 1-3,5.")
        first, last = int(found[1]), int(found[3] or (n_chapters if found[2] else found[1]))
        check_chapters((first - 1, last - 1), n_chapters)
        chosen.update(range(first - 1, last))
    return sorted(chosen)


def check_chapters(chapters: Chapters, n_chapters: int) -> None:
    if chapters is not None and not chapters:
        raise BadInput("Choose at least one chapter.")
    for index in chapters or ():
        if not 0 <= index < n_chapters:
            raise BadInput(f"There is no chapter {index + 1}. Choose from 1 to {n_chapters}.")


def includes(chapters: Chapters, index: int) -> bool:
    return chapters is None or index in chapters
