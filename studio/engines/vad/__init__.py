"""The voice detector in a worker of its own, where no model's work can hold up its answers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from studio.engines import base
from studio.engines.vad.silero import FRAME, Detector, Gate

# Once speech has begun, the gate then passes every frame.
_NEVER_S = 1e9


class Engine(base.Engine):
    def __init__(self, spec: base.EngineSpec) -> None:
        self._detector = Detector()

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def judge(self, request: None, call: base.Call) -> Iterator[NDArray[np.float32]]:
        """Answer each piece of whole frames in `call.feed()` with their chances of being speech."""
        gate = Gate(self._detector, _NEVER_S)
        for audio in call.feed():
            first = gate.n_samples // FRAME
            chances = np.zeros(len(audio.samples) // FRAME, np.float32)
            for tape, _ in gate.push(audio):
                new = tape.index >= first
                chances[tape.index[new] - first] = tape.probability[new]
            yield chances
