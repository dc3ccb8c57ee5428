"""Word timestamps, from the durations that Kokoro predicts for each phoneme."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from studio.engines.base import Timing
from studio.engines.kokoro.acoustics import FRAMES_PER_S, RATE, AcousticFeatures
from studio.engines.kokoro.pacing import SILENT_ENERGY
from studio.text.overrides import OVERRIDE, strip_overrides
from studio.text.stress import strip_stress
from studio.text.transcript import Word
from studio.text.transcript.segments import spread

# A phoneme is audible this many frames before its token's predicted start.
_LEAD_FRAMES = 2


def word_frames(phonemes: str, durations: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """For `AcousticFeatures.words`. A padding token comes before the phonemes."""
    edges, words = np.cumsum(durations), re.finditer(r"\S+", phonemes)
    places = ([at for at in range(*word.span()) if phonemes[at].isalpha()] for word in words)
    return tuple(np.stack([edges[own], edges[1:][own]], axis=1) for own in places if own)


class WordTimer:
    """Accumulates word timestamps from an utterance's chunks, given in order.

    In a sentence, words merge and change their pronunciation. So the sentence's phonemes are
    aligned by edit distance with those of each word on its own.
    """

    def __init__(self, text: str, phonemes: str, read: Callable[[str], str]) -> None:
        # A pronunciation override counts as one word, even if it contains spaces.
        held = OVERRIDE.sub(lambda found: found[0].replace(" ", "\0"), f" {text.strip()}")
        held = strip_stress(held)
        self._texts = [word.text.replace("\0", " ") for word in spread(held, 0, 0)]
        alone = [_letters(read(word)) for word in self._texts]
        owners = [number for number, letters in enumerate(alone) for _ in letters] or [0]
        matched = []
        for run in Levenshtein.opcodes(_letters(phonemes), "".join(alone)):
            places = range(run.dest_start, run.dest_start + run.src_end - run.src_start)
            matched += [owners[min(place, max(0, run.dest_end - 1))] for place in places]
        self._owners = iter(matched)
        self._spans: dict[int, tuple[float, float]] = {}
        self._seconds = 0.0

    def add(self, acoustics: AcousticFeatures, n_samples: int) -> Timing:
        """Add the next chunk. `n_samples` is its length after any leading silence was trimmed."""
        self._seconds += n_samples / RATE
        frames = np.concatenate([np.zeros((0, 2), np.int64), *acoustics.words]) - _LEAD_FRAMES
        # The phoneme before a pause is predicted to last well into it, so end it with its energy.
        loud = acoustics.energy.reshape(-1, 2).max(axis=1) > SILENT_ENERGY
        loud_until = np.maximum.accumulate(np.r_[0, np.where(loud, np.arange(len(loud)) + 1, 0)])
        frames[:, 1] = np.maximum(frames[:, 0] + 1, loud_until[frames[:, 1].clip(0, len(loud))])
        sounds_s = (self._seconds + (frames - acoustics.n_frames) / FRAMES_PER_S).tolist()
        for (start_s, end_s), owner in zip(sounds_s, self._owners, strict=False):
            self._spans[owner] = self._spans.get(owner, (start_s,))[0], end_s
        words, end_s = [], 0.0
        for number, text in enumerate(self._texts):
            start_s, next_end_s = self._spans.get(number, (end_s, end_s))
            start_s = max(start_s, end_s)
            end_s = max(start_s, next_end_s)
            words.append(Word(strip_overrides(text), start_s, end_s))
        return Timing(tuple(words))


def _letters(phonemes: str) -> str:
    return "".join(filter(str.isalpha, phonemes))
