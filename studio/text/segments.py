"""Grouping heard words into the lines of a transcript."""

import re
from collections.abc import Sequence

from studio.text.transcript import Segment, Word

_PAUSE_S = 1.0
_LONGEST_S = 20.0
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»」』)\]]*$")
_ABBREVIATION = re.compile(r"(?:Mrs?|Ms|Dr|St|Prof|Sra?|vs|(?:\w\.)*[^\W\dI])\.")


def ends_sentence(text: str) -> bool:
    text = text.strip()
    return bool(_SENTENCE_END.search(text)) and not _ABBREVIATION.fullmatch(text)


def join_words(words: Sequence[Word]) -> Segment:
    text = "".join(word.text for word in words)
    return Segment(text, words[0].start_s, max(word.end_s for word in words), tuple(words))


def starts_segment(line: Sequence[Word], word: Word) -> bool:
    """Whether `word` belongs on a new line: after a sentence, a pause, or a very long line."""
    # A piece of a word, or the rest of a number such as 3.5.
    if word.text[:1].isascii() and not word.text[:1].isspace():
        return False
    return (
        ends_sentence(line[-1].text)
        or word.start_s - line[-1].end_s >= _PAUSE_S
        or word.end_s - line[0].start_s > _LONGEST_S
    )


def split_segments(words: Sequence[Word]) -> list[Segment]:
    lines: list[list[Word]] = []
    for word in words:
        if not lines or starts_segment(lines[-1], word):
            lines.append([])
        lines[-1].append(word)
    return [join_words(line) for line in lines]
