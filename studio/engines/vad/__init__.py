"""The voice detector in a worker of its own, where no model's work can hold up its answers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studio.engines import base
from studio.engines.vad.silero import FRAME, SileroVad, VadSegmenter

# Once speech has begun, the gate then passes every frame.
_NEVER_S = 1e9


class Engine(base.Engine):
    def __init__(self, spec: base.EngineSpec) -> None:
        self._vad = SileroVad()

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def probabilities(self, request: None, call: base.Call) -> Iterator[NDArray[np.float32]]:
        """Answer each piece of whole frames in `call.feed()` with their chances of being speech."""
        segmenter = VadSegmenter(self._vad, _NEVER_S)
        for audio in call.feed():
            first = segmenter.n_samples // FRAME
            chances = np.zeros(len(audio.samples) // FRAME, np.float32)
            for speech, _ in segmenter.push(audio):
                new = speech.index >= first
                chances[speech.index[new] - first] = speech.probability[new]
            yield chances
