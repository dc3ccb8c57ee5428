"""How alike two voices are, by CAM++. See tests/environments/speaker_judge.py."""

import numpy as np

from studio.audio.resample import resample
from studio.engines.campplus.network import Network, unit
from studio.engines.protocols.asr import RATE
from tests.environments.speaker_judge import CHECKPOINT
from tests.environments.speaker_judge import TARGET as FOLDER


class Judge:
    def __init__(self, folder=FOLDER):
        self.network = Network(folder / CHECKPOINT, folder)

    def embed(self, *clips):
        """A unit vector for the voice in these clips."""
        return unit(np.mean([self.network.whole(resample(c, RATE).samples) for c in clips], axis=0))
