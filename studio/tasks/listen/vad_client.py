"""Voice activity detection (VAD) on live audio, run in the VAD worker."""

from functools import partial

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.engines import vad
from studio.engines.protocols.asr import RATE
from studio.errors import WorkerCrashed
from studio.models.built_in import DETECTOR
from studio.models.facade import Models


class VADClient:
    """The VAD of one stream. If its worker crashes, the request is retried once."""

    def __init__(self, models: Models) -> None:
        self._open = partial(models.call, DETECTOR, vad.Engine.probabilities, None, "live")
        self._stream = self._open()

    def probabilities(self, frames: Samples) -> list[float]:
        """The speech probability of each frame, given one frame per row."""
        try:
            return self._request(frames)
        except WorkerCrashed:
            self._stream = self._open()
            return self._request(frames)

    def close(self) -> None:
        self._stream.cancel()

    def _request(self, frames: Samples) -> list[float]:
        self._stream.send(Audio(frames.ravel(), RATE))
        for output in self._stream:
            if isinstance(output, np.ndarray):
                return list(map(float, output))
        raise WorkerCrashed("The voice detector has stopped. Connect again.")
