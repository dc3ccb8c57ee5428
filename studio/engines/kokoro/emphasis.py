"""Emphasis on a word: a full vowel, a longer stressed syllable and a pitch accent.

Kokoro has no input for emphasis, so its predicted durations and pitch are edited before decoding.
In the phonemes, `ACCENT` stands in place of the word's primary stress mark.
"""

import re
from collections.abc import Callable

import numpy as np
from rapidfuzz.distance import Levenshtein

from studio.engines.kokoro.acoustics import AcousticFeatures, Prediction
from studio.text.stress import STRESS, strip_stress

ACCENT = "ʺ"

_VOWELS = "AIOQWYaeiouyæøœɐɑɒɔəɚɛɜɪʊʌᵻː"
_SYLLABLE = re.compile(rf"[^\W{_VOWELS}]*{ACCENT}[{_VOWELS}]*[^\W{_VOWELS}]?")
_STRETCH = 1.35
_RISE_SEMITONES, _FALL_SEMITONES = 4.5, 1.5
_MORE_ENERGY = 0.5
# A phoneme is audible this many frames before its token's predicted start.
_LEAD_FRAMES = 2


def accented(text: str, read: Callable[[str], str]) -> str:
    """The text's phonemes, with an accent on each `*word*`. `read` converts text to phonemes."""
    phonemes = read(text)
    for found in reversed(list(STRESS.finditer(text))):
        parts = text[: found.start()], found[1], text[found.end() :]
        before, word, after = (read(strip_stress(part)) for part in parts)
        # Japanese and Mandarin have no stress marks.
        if not (re.search(f"[ˈˌ{ACCENT}]", phonemes + word) and _has_vowel(word)):
            continue
        start, end = _locate(phonemes, before, word, after)
        # A function word is reduced in its sentence, so it gets the form that it has alone.
        if "ˈ" in phonemes[start:end]:
            word = phonemes[start:end]
        if "ˈ" not in word:
            word = re.sub(f"ˌ|(?=[{_VOWELS}])", "ˈ", word, count=1)
        word = word.replace("ˈ", ACCENT)
        left, right = phonemes[:start], phonemes[end:]
        phonemes = left + " " * left[-1:].isalpha() + word + " " * right[:1].isalpha() + right
    return phonemes


def _locate(phonemes: str, before: str, word: str, after: str) -> tuple[int, int]:
    """A word's span in its sentence's phonemes, where it may have merged with its neighbours."""
    first = len(before) + 1
    places = [
        run.dest_start + min(at - run.src_start, run.dest_end - run.dest_start - 1)
        for run in Levenshtein.opcodes(f"{before} {word} {after}", f" {phonemes} ")
        if run.dest_end > run.dest_start
        for at in range(max(first, run.src_start), min(first + len(word), run.src_end))
    ] or [first]
    start, end = max(0, places[0] - 1), places[-1]
    for found in re.finditer(r"\w+", phonemes):
        # Widen the span to a word's edge if no other vowel lies between.
        if found.start() < start < found.end() and not _has_vowel(phonemes[found.start() : start]):
            start = found.start()
        if found.start() < end < found.end() and not _has_vowel(phonemes[end : found.end()]):
            end = found.end()
    span = phonemes[start:end]
    return start + len(span) - len(span.lstrip()), start + len(span.rstrip())


def _has_vowel(phonemes: str) -> bool:
    return any(symbol in _VOWELS for symbol in phonemes)


def without_accents(phonemes: str) -> str:
    return phonemes.replace(ACCENT, "ˈ")


def emphasise(phonemes: str, prediction: Prediction) -> Prediction:
    """Lengthen each accented syllable, raise its pitch, and lower the rest of its clause."""
    if ACCENT not in phonemes:
        return prediction
    acoustics, durations = prediction
    # A padding token comes before the phonemes.
    spans = [(found.start() + 1, found.end() + 1) for found in _SYLLABLE.finditer(phonemes)]
    factors = np.ones(len(durations))
    for first, last in spans:
        factors[first:last] = _STRETCH
    edges = np.r_[0, np.cumsum(durations * factors)].round().astype(np.int64)
    old_edges = np.r_[0, np.cumsum(durations)]
    frames = np.interp(np.arange(edges[-1]) + 0.5, edges, old_edges).astype(np.int64)
    hops = np.interp((np.arange(2 * edges[-1]) + 0.5) / 2, edges, 2 * old_edges).astype(np.int64)

    times = np.arange(len(hops)) / 2 + _LEAD_FRAMES
    rise, fall = np.zeros(len(hops)), np.zeros(len(hops))
    for first, last in spans:
        start, end = edges[first], edges[last]
        clause = re.compile(r"[^,;:.!?—…]*").match(phonemes, last - 1)
        assert clause
        peak = [start - 1, start + 0.4 * (end - start), start + 0.7 * (end - start), end + 2]
        rise = np.maximum(rise, np.interp(times, peak, [0, 1, 1, 0]))
        stop = max(edges[clause.end() + 1], end + 3)
        fall = np.maximum(fall, np.interp(times, [end, end + 3, stop, stop + 3], [0, 1, 1, 0]))
    semitones = _RISE_SEMITONES * rise - _FALL_SEMITONES * fall * (1 - rise)
    pitch, energy = acoustics.pitch[hops], acoustics.energy[hops]
    edited = AcousticFeatures(
        acoustics.features[frames],
        (pitch * 2 ** (semitones / 12)).astype(np.float32),
        (energy + _MORE_ENERGY * rise).astype(np.float32),
    )
    return edited, np.diff(edges)
