"""Silero's voice activity detector (VAD): the probability that each frame of audio is speech."""

import importlib.util
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.engines.vad.speech import FRAME
from studio.errors import ModelUnavailable
from studio.paths import COMMAND

# The network takes each frame with this many samples of the one before.
_CONTEXT = 64
# Frames in one run of the network, which bounds its memory.
_BLOCK = 256
# The network misses faint speech, so its input has automatic gain control: a peak follower that
# decays by this factor each frame is raised towards this level.
_PEAK, _MAX_GAIN, _PEAK_DECAY = 0.3, 30.0, 0.995


class SileroVad:
    """The network, shared by all streams."""

    def __init__(self) -> None:
        from studio.runtime.onnx_session import open_session

        # Importing the package would load torch and cut it to one thread; we only need its file.
        package = importlib.util.find_spec("silero_vad")
        if package is None or package.origin is None:
            raise ModelUnavailable(f"silero-vad is not installed. Run `{COMMAND} doctor`.")
        path = Path(package.origin).parent / "data" / "silero_vad_16k_sequence.onnx"
        self.session = open_session(path, threads=1)


class VadState:
    """The recurrent state and the gain of one stream."""

    def __init__(self, vad: SileroVad) -> None:
        self._session = vad.session
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._context = np.zeros(_CONTEXT, np.float32)
        self._peak = 0.0

    def probabilities(self, rows: Samples) -> NDArray[np.float32]:
        """Score the stream's next frames, given as [frames, FRAME]."""
        scores = np.zeros(len(rows), np.float32)
        for start in range(0, len(rows), _BLOCK):
            inputs = self._inputs(rows[start : start + _BLOCK])
            scores[start : start + _BLOCK], h, c = self._session.run(
                None, {"input": inputs, **self._state}
            )
            self._state = {"h": h, "c": c}
        return scores

    def _inputs(self, rows: Samples) -> Samples:
        inputs = np.empty((len(rows), _CONTEXT + FRAME), np.float32)
        inputs[0, :_CONTEXT], inputs[1:, :_CONTEXT] = self._context, rows[:-1, -_CONTEXT:]
        inputs[:, _CONTEXT:], self._context = rows, rows[-1, -_CONTEXT:]
        # A DC offset would count as a peak, and keep faint speech from being raised.
        inputs -= inputs.mean(axis=1, keepdims=True)
        # peak[n] = max(peak[n - 1] * decay, level[n]), computed as one running maximum.
        decay = _PEAK_DECAY ** np.arange(1, len(rows) + 1)
        levels = np.maximum(np.abs(inputs).max(axis=1), 1e-6)
        peaks = np.maximum.accumulate(np.maximum(levels / decay, self._peak)) * decay
        self._peak = float(peaks[-1])
        inputs *= np.clip(_PEAK / peaks, 1.0, _MAX_GAIN).astype(np.float32)[:, None]
        return inputs
