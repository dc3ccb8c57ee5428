"""Carrying a user's corrections from one stretch of speech to another that overlaps it."""

from difflib import SequenceMatcher
from itertools import pairwise

from studio.text.compare.alignment import units


def carry_edits(heard: str, edited: str, later: str) -> str:
    """Apply to `later` the edits that turned `heard` into `edited`, where the texts overlap."""
    if edited == heard:
        return later
    # One word in common is more likely chance than overlap.
    shared = [block for block in _matcher(heard, later).get_matching_blocks() if block.size > 1]
    if not shared:
        return later
    first, last = shared[0], shared[-1]
    begin, end = first.a, last.a + last.size
    words, inside = _words(edited), []
    for kind, a, a_end, b, b_end in _matcher(heard, edited).get_opcodes():
        if kind == "equal":
            inside += [words[b + at - a] for at in range(max(a, begin), min(a_end, end))]
        elif (a < end and a_end > begin) or (kind == "insert" and begin <= a <= end):
            inside += words[b:b_end]
    around = _words(later)
    return " ".join("".join(around[: first.b] + inside + around[last.b + last.size :]).split())


def _matcher(one: str, other: str) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [u.key for u in units(one)], [u.key for u in units(other)], False)


def _words(text: str) -> list[str]:
    """Each word with the punctuation and the space that follow it."""
    starts = [0, *(unit.start for unit in units(text)[1:]), len(text) + 1]
    return [f"{text} "[a:b] for a, b in pairwise(starts)]
