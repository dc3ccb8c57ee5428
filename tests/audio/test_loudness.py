import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.audio.loudness import SILENT_LUFS, Meter, amplify, true_peaks


def sine(peak_db, seconds, rate=48000, hertz=997, phase=0.0):
    angles = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate + phase
    return Audio((10 ** (peak_db / 20) * np.sin(angles)).astype(np.float32), rate)


def lufs(*parts):
    meter = Meter(parts[0].rate)
    for part in parts:
        meter.push(part)
    return meter.lufs


@pytest.mark.parametrize("rate", [22050, 24000, 48000])
def test_a_full_scale_tone_reads_as_the_standard_says(rate):
    assert lufs(sine(0, 3, rate)) == pytest.approx(-3.01, abs=0.06)


def test_silence_and_quiet_stretches_are_gated_out():
    assert lufs(sine(-20, 20), sine(-45, 10), Audio.silence(10, 48000)) == pytest.approx(-23, 0.01)
    assert lufs(Audio.silence(1, 48000)) == SILENT_LUFS


def test_a_peak_between_samples_is_found_and_limited():
    audio = sine(-6, 1, hertz=12000, phase=np.pi / 4)
    assert np.abs(audio.samples).max() < 0.36
    assert true_peaks(audio)[1000:-1000].max() == pytest.approx(0.5, abs=0.01)
    assert true_peaks(amplify(audio, 12, -1))[1000:-1000].max() <= 10 ** (-0.99 / 20)


def test_the_limiter_leaves_the_rest_alone():
    audio = Audio.join([sine(-30, 1), sine(-3, 0.05), sine(-30, 1)])
    louder = amplify(audio, 6, -1).samples
    assert np.abs(louder).max() <= 10 ** (-1 / 20) + 1e-6
    np.testing.assert_allclose(louder[:40000], audio.samples[:40000] * 10**0.3, rtol=1e-4)
