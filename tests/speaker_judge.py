"""How alike two voices are, by CAM++. See tests/environments/speaker_judge.py."""

import runpy
from pathlib import Path

import numpy as np
import torch
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from studio.audio.resample import resample

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "speaker-judge"
RATE = 16000


class Judge:
    def __init__(self, folder=FOLDER):
        self.network = runpy.run_path(str(folder / "camplusplus.py"))["CAMPPlus"](80, 192).eval()
        self.network.load_state_dict(torch.load(folder / "campplus_cn_en_common.pt", "cpu"))
        # The package adds this to the published network, and it makes all voices seem alike.
        del self.network.xvector.dense.nonlinear.relu
        self._filters = mel_filter_bank(257, 80, 20, 8000, RATE, None, "kaldi", True)

    def features(self, audio):
        """Kaldi's filter bank, less its mean."""
        bank = spectrogram(
            resample(audio, RATE).samples,
            window_function(400, "povey", periodic=False),
            *(400, 160, 512, 2.0),
            center=False,
            preemphasis=0.97,
            mel_filters=self._filters,
            mel_floor=1.19e-7,
            log_mel="log",
            remove_dc_offset=True,
        ).T
        return torch.from_numpy(bank - bank.mean(axis=0))[None]

    @torch.no_grad()
    def embed(self, *clips):
        """A unit vector for the voice in these clips."""
        vectors = [self.network(self.features(clip))[0].numpy() for clip in clips]
        mean = np.mean([vector / np.linalg.norm(vector) for vector in vectors], axis=0)
        return mean / np.linalg.norm(mean)
