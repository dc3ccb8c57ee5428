import pickle
import runpy

import numpy as np
import pytest
import torch
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from studio.audio.decode import decode
from studio.engines.campplus.network import Network, unit
from studio.errors import ModelUnavailable
from tests.speaker_judge import CHECKPOINT, Judge


def test_it_gives_the_reference_embeddings(speaker_model, recordings):
    makers = runpy.run_path(str(speaker_model / "camplusplus.py"))["CAMPPlus"](80, 192).eval()
    makers.load_state_dict(torch.load(speaker_model / CHECKPOINT, "cpu"))
    # The package adds this to the published network, and it makes all voices seem alike.
    del makers.xvector.dense.nonlinear.relu
    judge, clip = Judge(), decode(recordings / "reader-1.wav", 16000)
    for audio in (clip.cut(0, 4.51), clip.cut(1, 1.8)):
        bank = spectrogram(
            audio.samples,
            window_function(400, "povey", periodic=False),
            *(400, 160, 512, 2.0),
            center=False,
            preemphasis=0.97,
            mel_filters=mel_filter_bank(257, 80, 20, 8000, 16000, None, "kaldi", True),
            mel_floor=1.19e-7,
            log_mel="log",
            remove_dc_offset=True,
        ).T
        with torch.no_grad():
            theirs = makers(torch.from_numpy(bank - bank.mean(axis=0))[None])[0].numpy()
        np.testing.assert_allclose(judge.embed(audio), unit(theirs), atol=2e-5)


def test_a_checkpoint_that_holds_code_is_refused_and_not_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (checkpoint := tmp_path / CHECKPOINT).write_bytes(pickle.dumps(Touches(), 2))
    with pytest.raises(ModelUnavailable, match="something other than the weights"):
        Network(checkpoint, tmp_path)
    assert list(tmp_path.iterdir()) == [checkpoint]
