"""Working out which words of a recording were deleted from its transcript.

The edited text may differ in spelling and punctuation, and may come from another recogniser. A
word counts as deleted only where no difference of spelling explains its absence.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from studio.errors import BadInput, TooLarge
from studio.text.compare.alignment import units
from studio.text.normalise import english
from studio.text.transcript import Word
from studio.text.transcript.segments import ends_sentence

# What subtitles and exported transcripts hold besides speech.
_TIME = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
_MARKUP = re.compile(
    rf"\AWEBVTT.*|^(?:[ \t]*\d+[ \t]*\n)?[ \t]*{_TIME} *-->.*|[\[(]{_TIME}[\])]|</?[a-z][^<>\n]*>"
    rf"|^[ \t]*{_TIME}[ \t]*$|&(?:amp|lt|gt|nbsp);",
    re.MULTILINE,
)
_LABEL = re.compile(r"^[ \t]*((?:[^\s:]{1,30} ){0,3}[^\s:]{1,30}):(?=\s|$)", re.MULTILINE)

# A run of this many words that occurs once in each text is taken as a match without a search.
_ANCHOR = 7
_MOST_CELLS = 200_000_000
# The cost of starting a difference, where each word of the text that is not matched costs 1.
_OPENING_COST = 0.75
# A text belongs to the recording if this share of it is found there in runs of this length.
_LEAST_SHARE, _RUN = 0.4, 3
# Beside a respelt word, others count as deleted only if that explains this many more letters.
_CLEAR_LETTERS = 4
# At most this many more words are said than are written, as "going to" is for "gonna".
_EXTRA_WORDS = 2
# The same for each number that is written in digits.
_WORDS_PER_NUMBER = 6
# Spellings of the same words are at least this alike, out of 100.
_ALIKE = 50

# The number of a unit in the recording, and in the text.
_Match = tuple[int, int]


@dataclass(frozen=True)
class Deletions:
    # Indices of the recording's words.
    deleted: frozenset[int]
    # Phrases of the text that the recording does not have at that place.
    added: tuple[str, ...]


def find_deletions(words: Sequence[Word], text: str, language: str, name: str) -> Deletions:
    """Compare a recording's words with a text, which messages call `name`.

    Fillers count as deleted if the words on both sides were, or if the text kept other fillers.
    """
    fillers = {key for word in words if word.filler for key in _keys(word.text, language)}
    typed = [(key, token) for token in _speech(text, words) for key in _keys(token, language)]
    if not typed:
        raise BadInput(f"{name} has no words, so nothing would be left of the recording.")
    # A name or a foreign word may be spelt like a filler. The text is verbatim only if it has
    # more filler spellings than the recording has such words.
    others = (key for word in words if not word.filler for key in _keys(word.text, language))
    verbatim = sum(key in fillers for key, _ in typed) > sum(key in fillers for key in others)
    heard = [
        (key, at)
        for at, word in enumerate(words)
        if verbatim or not word.filler
        for key in _keys(word.text, language)
    ]
    said, written = [key for key, _ in heard], [key for key, _ in typed]
    matches = _align(said, written, name)
    if _share_in_runs(matches, len(written)) < _LEAST_SHARE:
        raise BadInput(
            f"{name} is not a transcript of this recording: most of its words are not said there. "
            "Transcribe the recording, and delete words from that text."
        )
    gone, added = [False] * len(said), []
    for (i, j), (i_end, j_end) in pairwise([(-1, -1), *matches, (len(said), len(written))]):
        missing, is_new = _explain(said[i + 1 : i_end], written[j + 1 : j_end])
        gone[i + 1 + missing.start : i + 1 + missing.stop] = [True] * len(missing)
        if is_new:
            added.append(
                " ".join(token for token, _ in groupby(t for _, t in typed[j + 1 : j_end]))
            )
    owners = [at for _, at in heard]
    _slide(gone, said, [_break_score(words, *pair) for pair in pairwise([-1, *owners, len(words)])])
    kept = {at for at, is_gone in zip(owners, gone, strict=True) if not is_gone}
    deleted = set(owners) - kept
    # What was not compared goes only with the words around it.
    for before, after in pairwise([-1, *sorted(set(owners)), len(words)]):
        if before not in kept and after not in kept:
            deleted.update(range(before + 1, after))
    return Deletions(frozenset(deleted), tuple(added))


def _keys(token: str, language: str) -> list[str]:
    if language == "en" and re.search(r"[\d%&]", token):
        token = english.normalise(token)
    return [unit.key for unit in units(token)]


def _speech(text: str, words: Sequence[Word]) -> list[str]:
    """The text's tokens, without times, tags and the names of speakers."""
    spoken = f" {' '.join(unit.key for word in words for unit in units(word.text))} "
    text = _MARKUP.sub(" ", text)

    def unless_spoken(label: re.Match[str]) -> str:
        following = units(text[label.end() : label.end() + 80])[:2]
        keys = " ".join(unit.key for unit in (*units(label[1]), *following))
        # Of several words before a colon, a name has a capital or a digit in each.
        is_name = not any(part[0].islower() for part in label[1].split()[1:])
        return " " if is_name and f" {keys} " not in spoken else label[0]

    return _LABEL.sub(unless_spoken, text).split()


def _align(said: list[str], written: list[str], name: str) -> list[_Match]:
    matches: list[_Match] = []
    anchors = _anchors(said, written)
    for (i, j), (i_end, j_end) in pairwise([(-1, -1), *anchors, (len(said), len(written))]):
        if (i_end - i) * (j_end - j) > _MOST_CELLS:
            raise TooLarge(
                f"Too little of {name} matches the recording to line the two up. "
                "Check that it is this recording's transcript, or split the recording."
            )
        between = _cheapest(said[i + 1 : i_end], written[j + 1 : j_end])
        matches += [(i + 1 + a, j + 1 + b) for a, b in between] + [(i_end, j_end)]
    return matches[:-1]


def _anchors(said: list[str], written: list[str]) -> list[_Match]:
    """The longest chain of unique runs that are in the same order in both."""

    def unique(keys: list[str]) -> dict[tuple[str, ...], int]:
        runs = [tuple(keys[at : at + _ANCHOR]) for at in range(len(keys) - _ANCHOR + 1)]
        counts = Counter(runs)
        return {run: at + _ANCHOR // 2 for at, run in enumerate(runs) if counts[run] == 1}

    in_said = unique(said)
    # `ends[n]` is the earliest match that ends a chain of n + 1.
    ends: list[_Match] = []
    previous: dict[_Match, _Match | None] = {}
    for run, j in unique(written).items():
        if run in in_said:
            n = bisect_left(ends, match := (in_said[run], j))
            previous[match] = ends[n - 1] if n else None
            ends[n : n + 1] = [match]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = previous[last]
    return chain[::-1]


def _cheapest(said: list[str], written: list[str]) -> list[_Match]:
    """Align with few, long differences. A plain edit distance would scatter a deletion."""
    if not said or not written:
        return []
    numbers = {key: number for number, key in enumerate(said)}
    codes = np.array([numbers[key] for key in said])
    # The cost of each prefix of `said` if it ends in a match, and if it ends in a difference.
    matched = np.r_[0.0, np.full(len(said), np.inf)]
    differing = np.full(len(said) + 1, _OPENING_COST)
    # For each cell: whether to arrive by a match, whether a difference may start there, and
    # whether that difference takes in the row's word.
    moves = np.zeros((len(written) + 1, len(said) + 1), np.uint8)
    moves[0, 0] = 3
    for row, key in enumerate(written, 1):
        best = np.minimum(matched, differing)
        matched = np.r_[np.inf, np.where(codes == numbers.get(key, -1), best[:-1], np.inf)]
        opened, extended = matched + _OPENING_COST, differing + 1
        differing = np.minimum.accumulate(np.minimum(opened, extended))
        moves[row] = (
            (matched <= differing) + 2 * (opened == differing) + 4 * (extended == differing)
        )
    matches, i, j, in_difference = [], len(said), len(written), False
    while i and j:
        if moves[j, i] & (2 if in_difference else 1):
            i, j, in_difference = i - 1, j - 1, False
            matches.append((i, j))
        elif moves[j, i] & 4:
            j, in_difference = j - 1, True
        else:
            i, in_difference = i - 1, True
    return matches[::-1]


def _share_in_runs(matches: list[_Match], n_written: int) -> float:
    runs = groupby(enumerate(matches), lambda one: (one[1][0] - one[0], one[1][1] - one[0]))
    lengths = [len(list(run)) for _, run in runs]
    # A very short text has no room for runs.
    shortest = _RUN if n_written > 2 * _RUN else 1
    return sum(length for length in lengths if length >= shortest) / n_written


def _explain(said: list[str], written: list[str]) -> tuple[range, bool]:
    """Between two matches: which of `said` were deleted, and whether `written` is new."""
    if not written or not said:
        return range(len(said)), bool(written)
    typed = "".join(written)

    def rest(missing: range) -> str:
        return "".join(said[: missing.start] + said[missing.stop :])

    n_numbers = sum(key.isdigit() for key in written)
    most = len(written) + _EXTRA_WORDS + _WORDS_PER_NUMBER * n_numbers
    if len(said) <= most and (n_numbers or any(map(str.isdigit, said))):
        return range(0), False
    best = min(_blocks(len(said), most), key=lambda one: Levenshtein.distance(rest(one), typed))
    gain = Levenshtein.distance("".join(said), typed) - Levenshtein.distance(rest(best), typed)
    if gain >= _CLEAR_LETTERS and fuzz.ratio(rest(best), typed) >= _ALIKE:
        return best, False
    alike = fuzz.ratio("".join(said), typed) >= _ALIKE
    return range(0 if alike or len(said) <= most else len(said)), not alike


def _blocks(n: int, most_kept: int) -> Iterator[range]:
    """The runs that could have been deleted from `n` words. Only a few may be left on each side."""
    yield range(0)
    for before in range(min(n, 12)):
        for after in range(min(n - before, 12)):
            if 0 < before + after <= most_kept:
                yield range(before, n - after)


def _break_score(words: Sequence[Word], before: int, after: int) -> float:
    """How good a place to cut lies between two words."""
    if before < 0 or after == len(words):
        return 2.0
    if before == after:
        return -10.0
    pause_s = words[after].start_s - words[before].end_s
    return round(ends_sentence(words[before].text) + min(pause_s, 1.0), 1)


def _slide(gone: list[bool], said: list[str], scores: list[float]) -> None:
    """Where a deletion could be at several places, as in a retake, move it to the best breaks.

    Of equally good places it takes the first, which keeps the last take.
    """
    at = 0
    for is_gone, length in [(key, len(list(run))) for key, run in groupby(gone)]:
        if is_gone:
            first = last = at
            while first and not gone[first - 1] and said[first - 1] == said[first + length - 1]:
                first -= 1
            while (end := last + length) < len(said) and not gone[end] and said[end] == said[last]:
                last += 1
            best = max(range(first, last + 1), key=lambda one: scores[one] + scores[one + length])
            gone[at : at + length] = [False] * length
            gone[best : best + length] = [True] * length
        at += length
