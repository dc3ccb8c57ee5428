"""Kokoro's two halves: a front that plans an utterance, and a decoder that makes its sound."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.engines.base import Call
from studio.engines.kokoro import graph
from studio.engines.onnx_cpu import open_session, stoppable

RATE = 24000
# Text features come once a frame; pitch and energy come twice.
FRAME = 600
HOP = FRAME // 2
FRAMES_PER_S = RATE // FRAME
MAX_PHONEMES = 510


@dataclass(frozen=True, eq=False)
class Score:
    """What the decoder performs: features [512, frames], pitch in Hz and energy [2 * frames]."""

    features: Samples
    pitch: Samples
    energy: Samples

    @property
    def n_frames(self) -> int:
        return int(self.features.shape[1])

    def cut(self, start: int, end: int) -> "Score":
        halves = slice(2 * start, 2 * end)
        return Score(self.features[:, start:end], self.pitch[halves], self.energy[halves])


class Network:
    def __init__(self, path: Path, threads: int) -> None:
        self.path = path
        model = onnx.load(path)
        weights = graph.decoder_weights(model)
        self._names = {key: t.name for key, t in weights.items() if key.endswith("fc.bias")}
        self._front = open_session(graph.front(model), threads)
        self._decoder = open_session(graph.decoder(model, self._names.values()), threads)

    def plan(
        self, tokens: list[int], style: Samples, speed: float, call: Call
    ) -> tuple[Score, NDArray[np.int64]]:
        """Return the score, and how many frames each token lasts."""
        inputs = {
            "input_ids": np.array([tokens], np.int64),
            "style": style[None],
            "speed": np.array([speed], np.float32),
        }
        with stoppable(call) as options:
            features, pitch, energy, durations = self._front.run(None, inputs, options)
        return Score(features[0], pitch[0, 0], energy[0, 0]), durations

    def decode(
        self, score: Score, style: Samples, call: Call, weights: Mapping[str, Samples] | None = None
    ) -> Samples:
        """`weights` stand in for the model's own during this run."""
        inputs = {
            graph.FEATURES: score.features[None],
            graph.PITCH: score.pitch[None, None],
            graph.ENERGY: score.energy[None, None],
            "style": style[None],
        } | {self._names[key]: value for key, value in (weights or {}).items()}
        with stoppable(call) as options:
            return np.asarray(self._decoder.run(None, inputs, options)[0][0])
