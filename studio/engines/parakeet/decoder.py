"""From stretches of speech to Parakeet's words, with a second attempt wherever it gave none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from studio.audio.clip import Samples
from studio.engines.asr.gaps import fill_gaps
from studio.engines.asr.words import DecodedWord, snap_to_speech
from studio.engines.parakeet.backend import MAX_WINDOW_S, Backend
from studio.engines.vad.speech import FRAME, SpeechFrames, frames
from studio.text.transcript import Word

# The features have a fixed floor, which very faint speech would sink into.
_MIN_PEAK = 0.1
# Features are normalised over the window, so digital silence distorts them all and can empty the
# result. Frames quieter than this get noise of this level.
_DITHER = 1e-4
# Where speech breaks off, the model may invent a continuation, all on one frame. This many words
# with one start cannot have been spoken.
_INVENTED_WORDS = 3
# The most time that a digit takes to say, and the longest pause within a number.
_DIGIT_S, _NUMBER_PAUSE_S = 0.6, 0.25


@cache
def _noise() -> Samples:
    shape = frames(MAX_WINDOW_S), FRAME
    return np.random.default_rng(0).standard_normal(shape, np.float32) * np.float32(_DITHER)


def _samples(speech: SpeechFrames) -> Samples:
    rows = speech.amplified(_MIN_PEAK).reshape(-1, FRAME)
    silent = np.einsum("fs,fs->f", rows, rows) < FRAME * _DITHER**2
    if silent.any():
        rows = rows.copy()
        rows[silent] += _noise()[: int(silent.sum())]
    return rows.reshape(-1)


def _without_invented_words(words: list[Word]) -> list[Word]:
    n_starting = Counter(word.start_s for word in words)
    return [word for word in words if n_starting[word.start_s] < _INVENTED_WORDS]


def _with_whole_numbers(speech: SpeechFrames, words: list[DecodedWord]) -> list[DecodedWord]:
    """Extend each number over the wordless speech beside it, which would pass for a gap.

    "$365" has tokens for only part of "three hundred sixty-five dollars".
    """
    for n, word in enumerate(words):
        if not (n_digits := sum(map(str.isdigit, word.text))):
            continue
        longest = frames(_DIGIT_S * (n_digits + 2))
        runs = [(a, b) for a, b in speech.runs(_NUMBER_PAUSE_S) if a <= word.start < b]
        first, last = runs[0] if runs else (word.start, word.end)
        first = max(first, words[n - 1].end) if n else first
        last = min(last, words[n + 1].start) if n + 1 < len(words) else last
        end = max(word.end, min(last, word.start + longest))
        words[n] = replace(word, start=min(word.start, max(first, end - longest)), end=end)
    return words


class WindowDecoder:
    """For one request, whose `terms` are boosted."""

    def __init__(self, backend: Backend, terms: Sequence[str] = ()) -> None:
        self.backend, self._terms = backend, terms

    def decode(self, windows: Sequence[SpeechFrames]) -> list[list[DecodedWord]]:
        """One attempt at each window."""
        if not windows:
            return []
        rows = self.backend.decode([_samples(speech) for speech in windows], self._terms)
        results = []
        for speech, row in zip(windows, rows, strict=True):
            words = [
                DecodedWord(
                    w.text, frames(w.start_s), frames(w.end_s), round(w.probability or 0, 3)
                )
                for w in _without_invented_words(row)
            ]
            results.append(_with_whole_numbers(speech, snap_to_speech(speech, words)))
        return results

    def once(self, speech: SpeechFrames) -> list[DecodedWord]:
        return self.decode([speech])[0]

    def transcribe(self, windows: Sequence[SpeechFrames]) -> list[list[DecodedWord]]:
        """The model silently drops stretches of speech, which are decoded again by themselves."""
        results = []
        for speech, words in zip(windows, self.decode(windows), strict=True):
            filled = fill_gaps(speech, words, self.once)
            # The second attempt may itself have dropped part of its gap.
            results.append(fill_gaps(speech, filled, self.once) if filled != words else words)
        return results
