"""Split an utterance into chunks for streaming, for low latency without playback underruns."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studio.engines.kokoro.acoustics import FRAMES_PER_S, AcousticFeatures, Prediction

PAUSE_MARKS = ",;:.!?—…"
# AdaIN takes its statistics over the chunk, so a shorter chunk would change the timbre.
MIN_FRAMES = FRAMES_PER_S
# Predicted energy is about 8 in a vowel and -9 in silence.
SILENT_ENERGY = -1.5
# A pause can start up to this many frames before its punctuation token.
_LEAD_FRAMES = 5
_PHONEMES_PER_S = 16
# The first chunk is predicted with this many more phonemes, to avoid sentence-final intonation.
_LOOK_AHEAD = 24
_HALF_LIFE_S = 6


class RealTimeFactor:
    """A moving average of seconds of work per second of audio.

    It is weighted by duration, since fixed overheads inflate the figure for a short utterance.
    """

    def __init__(self) -> None:
        self._work_s = self._sound_s = 1e-3

    def add(self, work_s: float, acoustics: AcousticFeatures) -> None:
        sound_s = acoustics.n_frames / FRAMES_PER_S
        kept = 0.5 ** (sound_s / _HALF_LIFE_S)
        self._work_s, self._sound_s = kept * self._work_s + work_s, kept * self._sound_s + sound_s

    @property
    def seconds(self) -> float:
        return self._work_s / self._sound_s


def chunks(
    phonemes: str, predict: Callable[[str], Prediction], rtf: float, share: float
) -> Iterator[AcousticFeatures]:
    """Yield the chunks to decode, in order.

    `rtf` is the decoder's real-time factor, and `share` is the predictor's time as a fraction of
    the decoder's. A long utterance's first chunk is predicted from its opening words alone, so that
    it can play while the whole is predicted.
    """
    marks = [n for n in _marks(phonemes) if n >= _PHONEMES_PER_S]
    mark = first_cut(marks, len(phonemes), rtf, share * len(phonemes))
    ahead = mark + _LOOK_AHEAD
    opening = phonemes[:ahead] + phonemes[ahead:].partition(" ")[0]
    start = 0
    if 2 * len(opening) < len(phonemes):
        acoustics, durations = predict(opening)
        if start := find_pauses(opening, durations, acoustics).get(mark, 0):
            yield acoustics.cut(0, start)
    acoustics, durations = predict(phonemes)
    pauses = find_pauses(phonemes, durations, acoustics)
    if not start:
        start, predicting = first_cut(list(pauses.values()), acoustics.n_frames, rtf), 0.0
        yield acoustics.cut(0, start)
    elif mark in pauses:
        start, predicting = pauses[mark], share * acoustics.n_frames
    else:
        yield from chunks(phonemes[mark + 1 :].lstrip(), predict, rtf, share)
        return
    first = start
    while ends := [end for end in (*pauses.values(), acoustics.n_frames) if end > start]:
        in_time = (end for end in ends if rtf * (predicting + end - first) <= start)
        end = max(in_time, default=ends[0])
        yield acoustics.cut(start, end)
        start = end


def find_pauses(
    phonemes: str, durations: NDArray[np.int64], acoustics: AcousticFeatures
) -> dict[int, int]:
    """Map the index of each punctuation mark with a real pause to its quietest frame."""
    starts = np.cumsum(durations)  # of each phoneme, since a padding token comes first
    energy = acoustics.energy.reshape(-1, 2).max(axis=1)
    pauses, last = {}, 0
    for index in _marks(phonemes):
        first = max(0, int(starts[index]) - _LEAD_FRAMES)
        frame = first + int(energy[first : starts[index + 2]].argmin())
        if (
            energy[frame] < SILENT_ENERGY
            and min(frame - last, acoustics.n_frames - frame) >= MIN_FRAMES
        ):
            pauses[index] = last = frame
    return pauses


def first_cut(pauses: list[int], length: int, rtf: float, delay: float = 0) -> int:
    """The earliest cut that lets every later chunk be decoded before it is due to play.

    `delay` is other work that precedes the second chunk, in the same units as `length`.
    """
    ends = [*pauses, length]
    return next(
        end
        for index, end in enumerate(ends)
        if all(rtf * (delay + later - end) <= due for due, later in pairwise(ends[index:]))
    )


def _marks(phonemes: str) -> list[int]:
    return [index for index, symbol in enumerate(phonemes[:-2]) if symbol in PAUSE_MARKS]
