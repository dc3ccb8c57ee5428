"""The four things that Whisper's network does, wherever it runs.

Everything else (features, prompts, windows, checks, words) is shared and lives beside this file.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

# A backend's own encoder output for a batch. Callers only hand it back.
Encoded = Any


class Backend(Protocol):
    """Built as `Backend(spec)`. Several threads may call it at once."""

    # How many windows of a file are worth decoding together.
    batch_size: int
    # How many such batches are worth running at once, each from its own thread.
    parallel: int
    # Whether `encode` is quicker on fewer than 3,000 frames; if not, it always gets 3,000.
    short_input: bool

    def describe(self) -> dict[str, str]: ...

    def encode(self, features: NDArray[np.float32]) -> Encoded:
        """Encode log-mel features of shape (batch, mels, frames)."""

    def detect_language(self, encoded: Encoded) -> list[dict[str, float]]:
        """For each row, the probability of each language, by a code such as `de`."""

    def decode(
        self,
        encoded: Encoded,
        prompts: Sequence[Sequence[int]],
        max_tokens: int,
    ) -> list[list[int]]:
        """Continue each row's prompt, greedily, and return at most `max_tokens` new tokens.

        Prompts are of one length. Each holds <|notimestamps|>, perhaps followed by text that is
        already settled. Only text tokens and the end token may come, less the checkpoint's
        `suppress_tokens`. The end token may come first, and is not returned.
        """

    def align(
        self,
        encoded: Encoded,
        start: Sequence[int],
        tokens: Sequence[Sequence[int]],
        n_frames: Sequence[int],
    ) -> list[NDArray[np.float64]]:
        """For each row, when each token begins and then when the last ends, in seconds.

        `start` is <|startoftranscript|>, language and task, without <|notimestamps|>. `n_frames`
        counts the 10 ms feature frames that hold audio. No row of `tokens` is empty.
        """
