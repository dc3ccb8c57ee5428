"""When each token is said, from where the decoder looks as it writes it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_SMOOTHING = 7


def likeness(q: Tensor, k: Tensor) -> Tensor:
    """How well each token fits each frame, from queries and keys as [heads, n, head size]."""
    weights: Tensor = (q.float() @ k.float().mT * q.shape[-1] ** -0.5).softmax(-1)
    spread, mean = torch.std_mean(weights, dim=1, correction=0, keepdim=True)
    weights = (weights - mean) / spread.clamp(min=1e-12)
    reach = _SMOOTHING // 2
    if weights.shape[-1] > reach:
        padded = torch.nn.functional.pad(weights, (reach, reach), mode="reflect")
        weights = padded.unfold(-1, _SMOOTHING, 1).sort().values[..., reach]
    return weights.mean(0)


def token_starts(likeness: NDArray[np.float32]) -> NDArray[np.int64]:
    """The frame at which the best monotonic path through [tokens, frames] reaches each token.

    This is dynamic time warping. A path's run along one row is a difference of running sums, so
    each row takes one running maximum in place of a loop over its frames.
    """
    n_tokens, n_frames = likeness.shape
    frames = np.arange(n_frames)
    sums = likeness.cumsum(axis=1, dtype=np.float64)
    best = sums[0]
    # For a path that leaves a row at each frame: where it came in, and whether by a diagonal.
    entries = np.zeros((n_tokens, n_frames), np.int64)
    diagonals = np.zeros((n_tokens, n_frames), bool)
    for row in range(1, n_tokens):
        shifted = np.concatenate([[-np.inf], best[:-1]])
        diagonals[row] = shifted > best
        gains = np.maximum(shifted, best) - sums[row] + likeness[row]
        running = np.maximum.accumulate(gains)
        entries[row] = np.maximum.accumulate(np.where(gains == running, frames, 0))
        best = running + sums[row]
    starts, frame = np.zeros(n_tokens, np.int64), n_frames - 1
    for row in range(n_tokens - 1, 0, -1):
        starts[row] = entries[row, frame]
        frame = starts[row] - diagonals[row, starts[row]]
    return starts
