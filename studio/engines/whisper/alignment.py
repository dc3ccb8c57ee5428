"""Token times, by dynamic time warping over the decoder's cross-attention."""

import numpy as np
from numpy.typing import NDArray

# The width of the median filter over frames.
SMOOTHING = 7


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights)


def alignment_matrix(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """How well each token fits each frame, from attention logits as [heads, tokens, frames]."""
    total = np.zeros(scores.shape[1:], np.float32)
    for weights in map(softmax, scores):
        total += _median((weights - weights.mean(0)) / np.maximum(weights.std(0), 1e-12))
    return total / np.float32(len(scores))


def _median(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """A median filter, as half a bubble sort of shifted copies: `np.median` is far slower."""
    reach = SMOOTHING // 2
    padded = np.pad(rows, ((0, 0), (reach, reach)), mode="edge")
    rest = [padded[:, n : n + rows.shape[1]] for n in range(SMOOTHING)]
    for _ in range(reach + 1):
        largest = rest.pop()
        for n, other in enumerate(rest):
            rest[n], largest = np.minimum(other, largest), np.maximum(other, largest)
    return largest


def token_starts(matrix: NDArray[np.float32]) -> NDArray[np.int64]:
    """The frame at which the best monotonic path through [tokens, frames] reaches each token.

    This is dynamic time warping. A path's run along one row is a difference of running sums, so
    each row takes one running maximum in place of a loop over its frames.
    """
    n_tokens, n_frames = matrix.shape
    frames = np.arange(n_frames)
    sums = matrix.cumsum(axis=1, dtype=np.float64)
    best = sums[0]
    # For a path that leaves a row at each frame: where it came in, and whether by a diagonal.
    entries = np.zeros((n_tokens, n_frames), np.int64)
    diagonals = np.zeros((n_tokens, n_frames), bool)
    for row in range(1, n_tokens):
        shifted = np.concatenate([[-np.inf], best[:-1]])
        diagonals[row] = shifted > best
        gains = np.maximum(shifted, best) - sums[row] + matrix[row]
        running = np.maximum.accumulate(gains)
        entries[row] = np.maximum.accumulate(np.where(gains == running, frames, 0))
        best = running + sums[row]
    starts, frame = np.zeros(n_tokens, np.int64), n_frames - 1
    for row in range(n_tokens - 1, 0, -1):
        starts[row] = entries[row, frame]
        frame = starts[row] - diagonals[row, starts[row]]
    return starts
