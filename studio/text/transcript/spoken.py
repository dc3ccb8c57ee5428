"""A transcript's words as one sequence in time, which is how cuts refer to them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from studio.text.transcript import Transcript, Word
from studio.text.transcript.segments import continues_word, part_of, timed_words

_SHORTEST_S = 0.02


class Place(NamedTuple):
    """A line of a transcript, and one of its `timed_words`. Both count from 0."""

    line: int
    word: int


class Cursor(NamedTuple):
    """A point in a transcript: a line, and its text up to that point."""

    line: int
    before: str


def selected_words(transcript: Transcript, start: Cursor, end: Cursor) -> list[Place]:
    """Every word that a selection touches. A whole line includes the hidden fillers at its ends."""
    found = []
    for number, line in list(enumerate(transcript.segments))[start.line : end.line + 1]:
        words = timed_words(line)
        edges = list(accumulate((_length(word.written) for word in words), initial=0))
        first = _length(start.before) if number == start.line else -1
        last = _length(end.before) if number == end.line else edges[-1] + 1
        is_whole = first <= 0 and last >= edges[-1]
        touched = [
            at for at, (a, b) in enumerate(pairwise(edges)) if is_whole or (a < last and b > first)
        ]
        # A word may be in parts, as "3.5" is.
        while touched and touched[0] and continues_word(words[touched[0]].text):
            touched.insert(0, touched[0] - 1)
        while touched and touched[-1] + 1 < len(words):
            if not continues_word(words[touched[-1] + 1].text):
                break
            touched.append(touched[-1] + 1)
        found += [Place(number, at) for at in touched]
    return found


def _length(text: str) -> int:
    """Without spaces, of which a window may show more than are stored."""
    return len("".join(text.split()))


def spoken_words(transcript: Transcript) -> dict[Place, Word]:
    """Every word in order, hidden fillers too. Each has a length, and none overlaps another."""
    places: list[Place] = []
    words: list[Word] = []
    for number, line in enumerate(transcript.segments):
        for index, word in enumerate(timed_words(line)):
            # A word that was typed between two others may have been given no time.
            lacking_s = max(0.0, _SHORTEST_S - (word.end_s - word.start_s)) / 2
            start_s, end_s = max(0.0, word.start_s - lacking_s), word.end_s + lacking_s
            if words and start_s < (last := words[-1]).end_s:
                start_s = max(start_s, last.start_s + _SHORTEST_S)
                words[-1] = replace(last, end_s=start_s)
            places.append(Place(number, index))
            words.append(replace(word, start_s=start_s, end_s=max(end_s, start_s + _SHORTEST_S)))
    return dict(zip(places, words, strict=True))


def middle_s(word: Word) -> float:
    return round((word.start_s + word.end_s) / 2, 4)


def without(
    transcript: Transcript, gone: Collection[Place], moved: Callable[[float], float]
) -> Transcript:
    """The transcript without some of its words. `moved` gives the new value of each time."""
    lines = []
    for number, line in enumerate(transcript.segments):
        words = [
            replace(word, start_s=round(moved(word.start_s), 3), end_s=round(moved(word.end_s), 3))
            for index, word in enumerate(timed_words(line))
            if Place(number, index) not in gone
        ]
        if words:
            lines.append(part_of(line, words))
    return replace(transcript, segments=tuple(lines), seconds=round(moved(transcript.seconds), 3))
