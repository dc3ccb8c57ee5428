from pathlib import Path

import numpy as np

from studio.catalog.catalog import Catalog
from studio.engines.vad.speech import FRAME, SpeechFrames

SERVED = {card.id: card for card in Catalog(Path(__file__).parent).cards.values() if card.served}


def speech_frames(n_frames=40):
    """Frames that the voice detector is supposed to have passed."""
    samples = np.full((n_frames, FRAME), 0.1, np.float32)
    return SpeechFrames(samples, np.ones(n_frames, np.float32), np.arange(n_frames))
