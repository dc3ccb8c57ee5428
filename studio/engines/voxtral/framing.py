"""Cut a stream into one overlapping window per model step, and pad its end."""

import math
from dataclasses import dataclass

import numpy as np

from studio.audio.clip import Samples

# Mistral's tokenizer pads by this many more steps, so that a long last word is finished.
EXTRA_STEPS = 10
# The two causal convolutions together reach this many mel frames back.
CONTEXT_FRAMES = 3


@dataclass(frozen=True)
class Framing:
    """Lengths in samples. The defaults are the published model's."""

    rate: int = 16000
    hop: int = 160
    n_fft: int = 400
    frames_per_step: int = 8

    @property
    def step(self) -> int:
        return self.frames_per_step * self.hop

    @property
    def step_s(self) -> float:
        return self.step / self.rate

    @property
    def lookahead(self) -> int:
        """How far a step's last centred frame reaches into the next step."""
        return self.n_fft // 2 - self.hop

    @property
    def lookback(self) -> int:
        return CONTEXT_FRAMES * self.hop + self.n_fft // 2

    @property
    def window(self) -> int:
        return self.lookback + self.step + self.lookahead

    def tail(self, remaining: int, delay: int) -> int:
        """The length to which the last `remaining` samples of a stream are padded with silence.

        Text lags audio by `delay` steps, and decoding those steps without audio repeats the last
        word.
        """
        steps = math.ceil(remaining / self.step) + delay + EXTRA_STEPS
        return steps * self.step + self.lookahead


class Framer:
    """Yields the same overlapping windows however the samples were chunked."""

    def __init__(self, framing: Framing) -> None:
        self._framing = framing
        self._held = np.zeros(framing.lookback, np.float32)

    @property
    def remaining(self) -> int:
        """Samples that no step has consumed yet."""
        return len(self._held) - self._framing.lookback

    def push(self, samples: Samples) -> Samples:
        """Return the windows that are now complete: [steps, window]."""
        framing = self._framing
        held = np.concatenate([self._held, samples], dtype=np.float32)
        n_steps = max(0, (len(held) - framing.window) // framing.step + 1)
        self._held = held[n_steps * framing.step :].copy()
        if not n_steps:
            return np.zeros((0, framing.window), np.float32)
        return np.lib.stride_tricks.sliding_window_view(held, framing.window)[:: framing.step]

    def pad_to(self, length: int) -> Samples:
        return self.push(np.zeros(length - self.remaining, np.float32))
