"""Forced alignment of a few words with their sound, by broad phonetic classes.

A recogniser's word times are often 100 ms out, which is more than a cut can afford. So each word is
spelt as vowels, sibilants, stops, nasals and so on, and a hidden Markov model finds those sounds
near the recogniser's times. Where spelling tells nothing, as in Chinese, only pauses move a word.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from studio.audio.edit.frames import STEP_S, Frames, to_db
from studio.audio.window import Span

# A word's text, and the recogniser's times for it.
TimedText = tuple[str, float, float]

# For each class: its letters, and the mean `_features` of its first and its second half. These
# were measured on seven recordings of English, by Viterbi training.
_CLASSES = {
    "aаяα": ((4, 1, -1, 0, 7, 2), (8, 2, -2, 0, -3, 0)),
    "eiyеэиыіεηιυ": ((2, 0, 0, 3, 1, 1), (6, 2, -1, 1, -3, 0)),
    "ouоуюοω": ((3, 2, 0, 1, 2, 1), (6, 3, -1, -1, -2, 0)),
    "szсзцσζξψ": ((-1, -4, 2, -1, 1, -4), (-3, -9, 2, -2, -1, 1)),
    "Sjшщчж": ((-4, -6, 1, 1, 6, -7), (0, -11, 0, 1, 0, 3)),
    "tтτ": ((-10, 0, 1, 0, -7, -3), (-3, -6, 0, -1, 4, 0)),
    "pkcqпкπκ": ((-9, -1, 0, 0, -4, -1), (-6, -3, -1, -1, 9, 0)),
    "bdgбдг": ((-8, 0, 1, 1, -3, -1), (-5, -3, 0, 0, 9, -1)),
    "mnмнμν": ((-1, 3, 2, 1, -4, 0), (-5, 1, 1, 1, 0, -1)),
    "lrлрλρ": ((5, 4, -2, -2, -1, 0), (-2, 3, 1, 0, -2, -1)),
    "w": ((-5, 4, 2, 0, 3, 1), (2, 3, 0, -1, 1, 0)),
    "fфφθ": ((-3, -5, -1, -1, -1, 0), (-2, -1, 0, -1, 6, 7)),
    "vTвβδ": ((-6, -3, 0, -1, 0, -1), (-3, -1, 1, 0, 13, 2)),
    "hхχ": ((-4, -7, 0, 0, 1, 0), (-1, -1, 1, 1, 6, 5)),
}
_UNKNOWN = ((0, 0, 0, 0, 0, 0),) * 2
_PAUSE = (-16, -2, 0, -1, 0, 0)
_DEVIATIONS = np.array([5.6, 2.3, 1.6, 1.5, 6.6, 2.9])
_BY_LETTER = {letter: means for letters, means in _CLASSES.items() for letter in letters}
# Spellings of one sound. `T` stands for "th", and `S` for "sh".
_SPELLINGS = (
    (r"([^\W\d])\1", r"\1"),
    ("th", "T"),
    ("s?[cs]h|ti(?=on)", "S"),
    ("ph", "f"),
    ("ck", "k"),
    ("x", "ks"),
    ("(?<=w)h|(?<=[iu])gh|(?<=n)g$|[ьъ]", ""),
    ("c(?=[eiy])", "s"),
)
_SILENT_E = re.compile(r"([aeiouy][^aeiouy]{1,2})e(?=[sd]?$)")
_RANGE_DB = 50.0

# Costs are negative log likelihoods. A frame this far outside its word's times costs 1.
_TIME_ERROR_S = 0.2
# Whisper's times tend to be early and Parakeet's slightly late. This lies between them.
_LAG_S = 0.03
# The costs of starting a gap between two words, and of each frame of sound in a gap.
_GAP_COST, _UNWRITTEN_COST = 6.0, 6.0


def align(frames: Frames, span: Span, words: Sequence[TimedText], language: str) -> list[Span]:
    """When each word is said. `span` is the part of `frames` to search."""
    rows = slice(frames.index(span[0]), frames.index(span[1]) + 1)
    times_s = (frames.first + np.arange(rows.start, rows.stop)) * STEP_S
    # For each state: its mean, and the number of its word, which is -1 for a gap.
    states: list[tuple[tuple[int, ...], int]] = [(_PAUSE, -1)]
    for number, (text, _, _) in enumerate(words):
        sounds = _sounds(text, language)
        states += [(mean, number) for one in sounds for mean in _BY_LETTER.get(one, _UNKNOWN)]
        states.append((_PAUSE, -1))
    means, owners = (np.array(column) for column in zip(*states, strict=True))
    gaps = owners < 0

    costs = np.square((_features(frames)[rows, None] - means) / _DEVIATIONS).sum(axis=2) / 2
    costs -= costs.min(axis=1, keepdims=True)
    costs[:, gaps] = np.minimum(costs[:, gaps], _UNWRITTEN_COST)
    costs[np.ix_(frames.level_db[rows] < frames.quiet_db, gaps)] = 0
    starts_s, ends_s = np.array([word[1:] for word in words]).T + _LAG_S
    outside_s = np.maximum(starts_s - times_s[:, None], times_s[:, None] - ends_s).clip(0)
    costs[:, ~gaps] += outside_s[:, owners[~gaps]] / _TIME_ERROR_S

    if (path := _viterbi(costs, gaps)) is None:
        return [word[1:] for word in words]
    said = (times_s[owners[path] == number] for number in range(len(words)))
    return [(float(one[0] - STEP_S / 2), float(one[-1] + STEP_S / 2)) for one in said]


def _features(frames: Frames) -> NDArray[np.float64]:
    """Four cepstral coefficients, relative to the speech nearby, and the slopes of two."""
    bands_db, loud = to_db(frames.bands), frames.level_db >= frames.quiet_db
    bands_db = np.maximum(bands_db, np.percentile(bands_db, 98) - _RANGE_DB)
    if loud.any():
        bands_db -= bands_db[loud].mean(axis=0)
    n = bands_db.shape[1]
    basis = np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, np.arange(4))) / n
    cepstra = np.pad(bands_db @ basis, ((2, 2), (0, 0)), "edge")
    return np.hstack([cepstra[2:-2], (cepstra[4:] - cepstra[:-4])[:, :2]])


def _sounds(text: str, language: str) -> str:
    """Roughly one letter for each sound. A digit or a Chinese character counts as two."""
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
    if language in ("en", "fr"):
        plain = _SILENT_E.sub(r"\1", plain)
    for pattern, sound in _SPELLINGS:
        plain = re.sub(pattern, sound, plain)
    return re.sub(r"[\d\u3040-\u9fff]", "??", plain) or "?"


def _viterbi(costs: NDArray[np.float64], gaps: NDArray[np.bool_]) -> NDArray[np.int64] | None:
    """The state of each frame. Gaps may be skipped. None if there are too few frames."""
    n_frames, n_states = costs.shape
    # The cost of reaching a state from itself, from the one before, and over a gap.
    entries = np.stack(
        [np.zeros(n_states), np.where(gaps, _GAP_COST, 0), np.full(n_states, np.inf)]
    )
    entries[2, np.flatnonzero(gaps)[1:-1] + 1] = 0
    totals = np.full(n_states + 2, np.inf)
    totals[2] = 0
    moves = np.zeros(costs.shape, np.int8)
    for frame in range(n_frames):
        ways = entries + (totals[2:], totals[1:-1], totals[:-2])  # noqa: RUF005
        moves[frame] = ways.argmin(axis=0)
        totals[2:] = ways.min(axis=0) + costs[frame]
    if not np.isfinite(totals[-2:]).any():
        return None
    state, path = n_states - 2 + int(totals[-2:].argmin()), np.zeros(n_frames, np.int64)
    for frame in reversed(range(n_frames)):
        path[frame] = state
        state -= int(moves[frame, state])
    return path
