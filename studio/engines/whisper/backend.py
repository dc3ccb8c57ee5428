"""The protocol of Whisper's network, wherever it runs: encode, identify the language, decode.

Everything else (features, prompts, checks, words) is shared between the backends.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

# The length of audio that one encoder position covers.
POSITION_S = 0.02
# A backend's own encoder output for one window. Callers only hand it back.
Encoded = Any


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    logprobs: list[float]
    no_speech_prob: float
    # The position at which each text token begins, forced ones too, and where the last ends.
    starts: NDArray[np.int64]


class Backend(Protocol):
    """Built as `Backend(spec, checkpoint)`. Several threads may call it at once."""

    # How many windows of a file are worth decoding together.
    batch_size: int
    # How many such batches are worth running at once, each from its own thread.
    parallel: int
    # Whether `encode` is quicker on fewer than 3,000 frames; if not, it always gets 3,000.
    short_input: bool

    def describe(self) -> dict[str, str]: ...

    def encode(self, features: NDArray[np.float32]) -> Encoded:
        """Encode log-mel features of shape (mels, frames)."""

    def detect_language(
        self, encoded: Encoded, positions: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        """The logit of each of the checkpoint's languages, for each row of positions.

        The decoder attends to only those positions, so each part of a window can be identified.
        """

    def decode(
        self,
        encoded: Sequence[Encoded],
        prompts: Sequence[Sequence[int]],
        max_tokens: int,
        n_positions: Sequence[int],
    ) -> list[Decoded]:
        """Continue each window's prompt, greedily, with at most `max_tokens` new tokens.

        Windows are of one length, and `n_positions` of each hold audio. Prompts are of one shape.
        Each holds <|notimestamps|>, perhaps followed by a forced prefix of the text. The end
        token may come first, and is not returned.

        Times come from the cross-attention of the same decode, so they need no second pass.
        """
