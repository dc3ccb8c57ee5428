"""The stock voices' style vectors.

A voice has one for each phoneme count: 128 values of timbre for the decoder, then 128 of prosody
style for the predictor.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from studio.actions import Action
from studio.audio.clip import Samples
from studio.errors import BadInput
from studio.paths import ASSETS

BUNDLED = ASSETS / "kokoro" / "styles.npz"
WIDTH = 256
TIMBRE = 128
# The bundled styles are averaged over these ranges of phoneme counts.
BAND_EDGES = (0, 6, 12, 24, 48, 96, 192, 510)


def band(n_phonemes: int) -> int:
    return int(np.searchsorted(BAND_EDGES[1:-1], n_phonemes))


class Styles:
    """Reads a voice's own file where it is downloaded, and the bundled averages otherwise."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[str, Samples] = {}
        with np.load(BUNDLED) as archive:
            self.bundled = {name: archive[name].astype(np.float32) for name in archive.files}

    def blend(self, weights: Mapping[str, float], n_phonemes: int) -> Samples:
        styles = [self._style(voice, n_phonemes) for voice in weights]
        mixed: Samples = np.average(styles, 0, list(weights.values())).astype(np.float32)
        return mixed

    def family(self, prefix: str) -> dict[str, float]:
        """An even blend of the bundled voices whose ids start with `prefix`."""
        return {voice: 1.0 for voice in self.bundled if voice.startswith(prefix)}

    def timbre_spread(self) -> Samples:
        # Cloning's learning rate was tuned without the Japanese and Mandarin voices.
        voices = [bands for name, bands in self.bundled.items() if name[0] not in "jz"]
        return np.asarray(np.std([bands[-2, :TIMBRE] for bands in voices], axis=0))

    def _style(self, voice: str, n_phonemes: int) -> Samples:
        if voice not in self._read and voice.isidentifier():
            path = self._folder / f"{voice}.bin"
            if path.is_file():
                self._read[voice] = np.fromfile(path, "<f4").reshape(-1, WIDTH)
        if voice in self._read:
            return np.asarray(self._read[voice][n_phonemes - 1])
        if voice in self.bundled:
            return np.asarray(self.bundled[voice][band(n_phonemes)])
        raise BadInput(
            f"Kokoro has no voice '{voice}' here. Downloading it again adds any missing voices.",
            Action("download", "kokoro"),
        )
