"""A clone's equaliser, post-filter and limiter in torch, against a plain version in numpy."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from studio.audio.features import triangular_filters
from studio.engines.kokoro.acoustics import RATE
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from tests.engines.kokoro.test_adaptation import post_filter_for, vowels

CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA card")


def clone(tilt=1.0):
    hz, gain = np.float32([60, 500, 3000, 8700]), tilt * np.float32([-1, 0.3, 2, -3])
    post_filter = post_filter_for({"a": 0.45, "i": 0.2})
    return AdaptedVoice("af", np.zeros(128), {}, 1, 200, 200, 1, hz, gain, post_filter)


def plainly(voice, samples):
    """What stored clones were fitted with."""
    size = 1 << (len(samples) + RATE // 20).bit_length()
    gain = np.exp(np.interp(np.fft.rfftfreq(size, 1 / RATE), voice.eq_hz, voice.eq_gain) / 2)
    samples = np.fft.irfft(np.fft.rfft(samples, size) * gain)[: len(samples)]
    if own := voice.post_filter:
        stft = {"n_fft": 1024, "hop_length": 256, "window": torch.hann_window(1024).double()}
        spectrum = torch.tensor(samples).stft(**stft, pad_mode="constant", return_complex=True)
        hz = np.fft.rfftfreq(1024, 1 / RATE)
        bands = triangular_filters(hz, own.edges_hz)
        cepstra = np.log(spectrum.abs().numpy().T ** 2 @ bands.T + own.floor) @ own.projection
        stacked = cepstra.take(np.arange(len(cepstra))[:, None] + [-2, 0, 2], 0, mode="clip")
        kernel = np.exp(-(cdist(stacked.reshape(len(cepstra), -1), own.moments) ** 2) / 2)
        gains = (kernel @ own.gains).clip(-3, 3) + own.usual
        missing = 1 - bands.sum(0)
        bands[0] += np.where(hz < own.edges_hz[1], missing, 0)
        bands[-16:] += np.where(hz > own.edges_hz[-2], missing, 0) / 16
        spectrum *= torch.tensor(np.exp(gains @ bands / 2).T)
        samples = spectrum.istft(**stft, length=len(samples)).numpy()
    return samples * 0.98 / max(0.98, np.abs(samples).max())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=CUDA)])
@pytest.mark.parametrize("has_post_filter", [True, False])
def test_each_utterance_is_filtered_as_before_whether_alone_or_with_others(device, has_post_filter):
    voice = clone() if has_post_filter else replace(clone(), post_filter=None)
    sound = vowels("aiia", {"a": 0.3, "i": 0.3})
    # One is too loud, one is a single frame, and one is a whole number of hops.
    utterances = [sound[9000:40200], 9 * sound[20000:], sound[15000:15600], sound[:19200]]
    given = [torch.tensor(samples, device=device) for samples in utterances]
    for samples, own, together in zip(utterances, given, voice.filter(given), strict=True):
        wanted = plainly(voice, samples)
        for ours in (together, *voice.filter([own])):
            assert ours.dtype == torch.float32
            assert np.linalg.norm(ours.cpu().numpy() - wanted) < 1e-3 * np.linalg.norm(wanted)
