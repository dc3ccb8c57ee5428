"""Cutting a clip and its words at the same pauses, so that each phrase is aligned separately."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from studio.audio.clip import Audio
from studio.text.compare.alignment import units
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import corrected, ends_sentence, join_words, spread

# Alignment by dynamic time warping takes time quadratic in a phrase's length.
LONGEST_S = 14.0
_SHORTEST_S = 1.5
# Kokoro's timbre drifts in a phrase that is mostly silence.
_LONG_PAUSE_S = 1.2
# How far sound may lie outside the word times that ASR gives.
_SLACK_S, _MARGIN_S, _WORD_S = 0.12, 0.5, 0.4
_STEP_S, _BLOCK = 0.02, 1000


@dataclass(frozen=True)
class _Cut:
    """A cut before word index `heard` of the transcript, and word index `given` of the text."""

    heard: int
    given: int
    at_s: float
    # The pause's length, with more at the end of a sentence and less where the words disagree.
    score: float = 0.0
    needed: bool = False


def phrases(audio: Audio, heard: Sequence[Word], text: str) -> list[Segment]:
    """The parts of `text`, each with the span of the clip that says it. Spans never overlap."""
    given = [word.text for word in spread(f" {text}", 0, 0)]
    inner = list(_cuts(audio, heard, given))
    needed = [cut for cut in inner if cut.needed]
    ends = [_Cut(0, 0, 0.0), *needed, _Cut(len(heard), len(given), audio.seconds)]
    found = []
    for outer in pairwise(ends):
        for first, last in _shortened(*outer, inner, heard):
            words, written = heard[first.heard : last.heard], given[first.given : last.given]
            # Words that ASR missed may lie at either end.
            margin_s = _MARGIN_S + _WORD_S * max(0, len(written) - len(words))
            start_s = max(first.at_s, words[0].start_s - margin_s)
            end_s = min(last.at_s, words[-1].end_s + margin_s)
            if units(part := "".join(written)) and end_s - start_s > _STEP_S:
                phrase = corrected(join_words(words), part)
                found.append(replace(phrase, start_s=start_s, end_s=end_s))
    return found


def _shortened(
    first: _Cut, last: _Cut, cuts: Sequence[_Cut], heard: Sequence[Word]
) -> Iterator[tuple[_Cut, _Cut]]:
    """Cut at the best pause within reach, until the rest is short enough."""
    end_s = heard[last.heard - 1].end_s
    while end_s - (start_s := heard[first.heard].start_s) > LONGEST_S:
        if not (rest := cuts[first.heard : last.heard - 1]):
            break
        near = [cut for cut in rest if cut.at_s <= start_s + LONGEST_S] or rest[:1]
        balanced = [cut for cut in near if min(cut.at_s - start_s, end_s - cut.at_s) > _SHORTEST_S]
        best = max(balanced or near, key=lambda cut: cut.score)
        yield first, best
        first = best
    yield first, last


def _cuts(audio: Audio, heard: Sequence[Word], given: Sequence[str]) -> Iterator[_Cut]:
    """A candidate cut between each pair of transcribed words, in the longest silence there."""
    starts, ends = _quiet_spans(audio).T
    places, agreed = _places([word.text for word in heard], given)
    at_s = 0.0
    for index, (before, after) in enumerate(pairwise(heard), 1):
        near = slice(
            np.searchsorted(ends, before.end_s - _SLACK_S),
            np.searchsorted(starts, after.start_s + _SLACK_S),
        )
        # A pause beyond the middle of a short word belongs to the next cut.
        lows = np.maximum(starts[near], (before.start_s + before.end_s) / 2)
        highs = np.minimum(ends[near], (after.start_s + after.end_s) / 2)
        spans = zip(highs - lows, (highs + lows) / 2, strict=True)
        # Noise or a breath may hide a pause that the word times still show.
        gap_s = max(0.0, after.start_s - before.end_s)
        pause_s, middle_s = max([(gap_s / 2, (before.end_s + after.start_s) / 2), *spans])
        at_s, place = max(at_s, float(middle_s)), places[index]
        ending = place > 0 and ends_sentence(given[place - 1])
        score = pause_s + (0.3 if ending and pause_s > 0.1 else 0) - (0 if index in agreed else 1)
        needed = max(pause_s, gap_s) > _LONG_PAUSE_S
        yield _Cut(index, place, at_s, float(score), bool(needed))


def _quiet_spans(audio: Audio) -> NDArray[np.floating]:
    """The start and end of each stretch far below the speech, or down at the noise."""
    size = round(_STEP_S * audio.rate)
    steps = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    # The first bins hold only rumble.
    spectra = (
        np.fft.rfft(steps[at : at + _BLOCK] * np.hanning(size))[:, 3:]
        for at in range(0, len(steps), _BLOCK)
    )
    levels_db = 20 * np.log10(np.concatenate([np.linalg.norm(s, axis=1) for s in spectra]) + 1e-6)
    floor_db, speech_db = np.percentile(levels_db, [10, 95])
    quiet = levels_db < min(max(speech_db - 26, floor_db + 3), speech_db - 8)
    return np.flatnonzero(np.diff(np.r_[False, quiet, False])).reshape(-1, 2) * (size / audio.rate)


def _places(heard: Sequence[str], given: Sequence[str]) -> tuple[list[int], set[int]]:
    """For each transcribed word, its index in the text; and the boundaries where both agree."""
    keys = (["".join(unit.key for unit in units(word)) for word in one] for one in (heard, given))
    places: list[int] = []
    agreed: set[int] = set()
    for run in Levenshtein.opcodes(*keys):
        steps = range(run.src_end - run.src_start)
        places += [min(run.dest_start + step, run.dest_end) for step in steps]
        if run.tag == "equal":
            agreed.update(range(run.src_start + 1, run.src_end))
    # Where ASR missed words between two others, cut them at the end of a sentence.
    for index, (before, place) in enumerate(pairwise(places.copy()), 1):
        closing = (at for at in range(before + 1, place) if ends_sentence(given[at - 1]))
        places[index] = max(closing, default=place)
    return places, agreed
