"""Each word's mean cepstrum: a second cue to its speaker.

CAM++ subtracts the mean spectrum from its input, which leaves it little to judge one word by.
Within one recording that spectrum is evidence, since it holds the speaker's timbre, microphone and
place in the room.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct

from studio.audio.clip import Samples
from studio.engines.campplus.network import filter_bank

N_CEPSTRA = 40
_FRAMES_PER_S = 100
# Added to each variance, so that a very short or a silent recording can be whitened.
_RIDGE = 0.05


class WordCepstra:
    def __init__(self, n_words: int) -> None:
        self._means = np.zeros((n_words, N_CEPSTRA), np.float32)
        self._scatter, self._n_frames = np.zeros((N_CEPSTRA, N_CEPSTRA)), 0

    def add(self, run: slice, samples: Samples, spans: NDArray[np.float64]) -> None:
        """Take the audio of a run of words, and their times in it."""
        frames = dct(filter_bank(samples), axis=0, norm="ortho")[:N_CEPSTRA]
        edges = np.clip((spans * _FRAMES_PER_S).astype(int), 0, frames.shape[1] - 1)
        self._means[run] = [frames[:, a : max(a, b) + 1].mean(axis=1) for a, b in edges]
        frames -= frames.mean(axis=1, keepdims=True)
        self._scatter += np.einsum("at,bt->ab", frames, frames)
        self._n_frames += frames.shape[1]

    def whitened(self) -> Samples:
        """The means, scaled so that one speaker's frames have unit covariance."""
        covariance = self._scatter / self._n_frames + _RIDGE * np.eye(N_CEPSTRA)
        factor = np.linalg.cholesky(np.linalg.inv(covariance))
        return np.asarray(self._means @ factor, np.float32)


def log_likelihoods(
    cepstra: Samples, lengths_s: NDArray[np.float64], speakers: NDArray[np.intp]
) -> NDArray[np.float64]:
    """[words, speakers], relative to each word's best. A word is left out of its speaker's mean."""
    columns = []
    for speaker in range(speakers.max() + 1):
        weights = np.where(speakers == speaker, lengths_s, 0)
        mean = weights @ cepstra / (total := weights.sum())
        # Moving the mean away from a word stretches their distance by this factor.
        stretch = total / np.maximum(total - weights, total / 2)
        columns.append(-0.5 * stretch**2 * np.sum((cepstra - mean) ** 2, axis=1))
    scores = np.column_stack(columns)
    return np.asarray(scores - scores.max(axis=1, keepdims=True))
