"""What Kokoro's front plans and its decoder performs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples

RATE = 24000
# Text features come once a frame; pitch and energy come twice.
FRAME = 600
HOP = FRAME // 2
FRAMES_PER_S = RATE // FRAME
MAX_PHONEMES = 510


@dataclass(frozen=True, eq=False)
class AcousticFeatures:
    """Features [frames, 512], with pitch in Hz and energy [2 * frames]."""

    features: Samples
    pitch: Samples
    energy: Samples
    # For each word of phonemes: each sound's first frame, and that after its last.
    words: tuple[NDArray[np.int64], ...] = ()

    @property
    def n_frames(self) -> int:
        return len(self.features)

    def cut(self, start: int, end: int) -> "AcousticFeatures":
        halves = slice(2 * start, 2 * end)
        # A cut in a pause can fall before the last sound's planned frames, so words stay whole.
        words = tuple(word - start for word in self.words if start <= word[0, 0] < end)
        return AcousticFeatures(
            self.features[start:end], self.pitch[halves], self.energy[halves], words
        )


# A score, and how many frames each token lasts.
Prediction = tuple[AcousticFeatures, NDArray[np.int64]]
