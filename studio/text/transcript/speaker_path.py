"""Choosing each word's speaker from noisy scores, so that turns break at likely places."""

import numpy as np
from numpy.typing import NDArray

# The penalty for a change of speaker, in seconds of clearly mismatched speech.
_CHANGE_S, _CHANGE_AT_PAUSE_S, _FULL_PAUSE_S = 0.15, 0.04, 0.25


def best_speakers(
    scores: NDArray[np.floating], spans: NDArray[np.float64], opens: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Viterbi decoding of `scores`, [words, speakers], which are in seconds of matching speech.

    A change costs less at a pause, and at a word that `opens` a sentence.
    """
    pauses = np.clip((spans[1:, 0] - spans[:-1, 1]) / _FULL_PAUSE_S, 0, 1)
    costs = np.interp(np.maximum(pauses, opens[1:]), (0, 1), (_CHANGE_S, _CHANGE_AT_PAUSE_S))
    own, best = np.arange(scores.shape[1]), np.zeros(scores.shape[1])
    came_from = np.zeros(scores.shape, np.uint16)
    for at, cost in enumerate([0, *costs]):
        changed = best.max() - cost
        came_from[at] = np.where(best >= changed, own, best.argmax())
        best = np.maximum(best, changed) + scores[at]
    path = [int(best.argmax())]
    for row in came_from[:0:-1]:
        path.append(int(row[path[-1]]))
    return np.array(path[::-1])
