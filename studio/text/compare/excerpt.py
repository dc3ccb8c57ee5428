"""Find the part of a recording's full text that matches the ASR transcript of an excerpt."""

import re
from bisect import bisect_left
from itertools import accumulate

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from studio.text.compare.alignment import units

_SEARCH_WORDS = 5
_MIN_SIMILARITY = 0.55


def matching_part(text: str, heard: str) -> str | None:
    """The part of `text` that matches the transcript `heard`, or None if there is no match.

    If the text starts late or ends early, the missing words are taken from the transcript.
    """
    if (span := _locate(text, heard)) is None:
        return None
    part, before, after = text[span[0] : span[1]], "", ""
    if covered := _locate(heard, part):
        before, after = heard[: covered[0]], heard[covered[1] :]
    # A single extra word is more likely an ASR error than missing from the text.
    before = before if len(units(before)) > 1 and not units(text[: span[0]]) else ""
    after = after if len(units(after)) > 1 and not units(text[span[1] :]) else ""
    whole = " ".join(f"{before} {part} {after}".split())
    similarity = Levenshtein.normalized_similarity(_letters(whole), _letters(heard))
    return (
        whole
        if similarity >= _MIN_SIMILARITY and 3 * len(_letters(part)) >= len(_letters(heard))
        else None
    )


def _letters(text: str) -> str:
    return "".join(unit.key for unit in units(text))


def _locate(text: str, wanted: str) -> tuple[int, int] | None:
    """The span of whole words in `text` with the smallest edit distance to `wanted`."""
    words, letters, target = units(text), _letters(text), _letters(wanted)
    rough = fuzz.partial_ratio_alignment(target, letters)
    if not words or not target or rough is None:
        return None
    offsets = [0, *accumulate(len(word.key) for word in words)]
    first, last = bisect_left(offsets, rough.dest_start), bisect_left(offsets, rough.dest_end)
    _, _, i, j = min(
        (Levenshtein.distance(letters[offsets[i] : offsets[j]], target), i - j, i, j)
        for i in range(max(0, first - _SEARCH_WORDS), min(len(words), first + _SEARCH_WORDS))
        for j in range(max(i + 1, last - _SEARCH_WORDS), min(len(words), last + _SEARCH_WORDS) + 1)
    )
    closing = re.match(r"[^\w\s]*", text[words[j - 1].end :])
    return words[i].start, words[j - 1].end + (closing.end() if closing else 0)
