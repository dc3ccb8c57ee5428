import numpy as np
import pytest
from transformers.audio_utils import mel_filter_bank

from studio.audio.features import hz_to_mel, mel_edges, mel_filters, mel_to_hz, triangular_filters

BINS_HZ = np.fft.rfftfreq(512, 1 / 16000)


@pytest.mark.parametrize(("n_mels", "n_fft", "rate"), [(80, 400, 16000), (128, 1024, 24000)])
def test_the_default_bank_is_slaneys(n_mels, n_fft, rate):
    reference = mel_filter_bank(n_fft // 2 + 1, n_mels, 0, rate / 2, rate, "slaney", "slaney")
    np.testing.assert_allclose(mel_filters(n_mels, n_fft, rate), reference.T, atol=1e-7)


def test_slopes_that_are_linear_in_hertz_give_htks_bank():
    ours = triangular_filters(BINS_HZ, mel_to_hz(mel_edges(40, 30, 7000)))
    np.testing.assert_allclose(ours, mel_filter_bank(257, 40, 30, 7000, 16000).T, atol=1e-6)


def test_slopes_that_are_linear_in_mels_give_kaldis_bank():
    ours = triangular_filters(hz_to_mel(BINS_HZ), mel_edges(80, 20, 8000))
    reference = mel_filter_bank(257, 80, 20, 8000, 16000, None, "kaldi", True)
    np.testing.assert_allclose(ours, reference.T, atol=1e-6)
