"""The acoustic features that pass from Kokoro's prosody predictor to its decoder."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples

RATE = 24000
# In samples. Text features have one value per frame; pitch and energy have one per hop.
FRAME = 600
HOP = FRAME // 2
FRAMES_PER_S = RATE // FRAME
MAX_PHONEMES = 510


@dataclass(frozen=True, eq=False)
class AcousticFeatures:
    """Text features [frames, 512], with pitch (F0 in Hz) and log energy, each [2 * frames]."""

    features: Samples
    pitch: Samples
    energy: Samples
    # For each word, [phonemes, 2]: each phoneme's start frame and exclusive end frame.
    words: tuple[NDArray[np.int64], ...] = ()

    @property
    def n_frames(self) -> int:
        return len(self.features)

    def cut(self, start: int, end: int) -> "AcousticFeatures":
        halves = slice(2 * start, 2 * end)
        # A cut in a pause can fall inside a word's last phoneme. The word goes where it starts.
        words = tuple(word - start for word in self.words if start <= word[0, 0] < end)
        return AcousticFeatures(
            self.features[start:end], self.pitch[halves], self.energy[halves], words
        )


# The acoustic features, and each token's duration in frames.
Prediction = tuple[AcousticFeatures, NDArray[np.int64]]
