import av
import numpy as np
import pytest

from studio.audio import aac
from studio.audio.clip import Audio
from studio.audio.encode import add_sound, file_packets, write_audio

RATE = 24000


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    monkeypatch.setattr(aac, "SEGMENT", 9 * aac.FRAME)


def struck_notes(n_samples, seed=0):
    """Sharp attacks, which make the encoder switch to short windows, also at the joins."""
    chance, samples = np.random.default_rng(seed), np.zeros(n_samples, np.float32)
    for at in range(0, n_samples, 2900):
        now_s = np.arange(n_samples - at) / RATE
        samples[at:] += 0.5 * np.exp(-40 * now_s) * np.cos(chance.uniform(2000, 20000) * now_s)
    return samples


def decoded(path):
    with av.open(str(path)) as file:
        return np.hstack([frame.to_ndarray() for frame in file.decode(audio=0)])


@pytest.mark.parametrize("channels", ["mono", "equal", "different"])
def test_segments_join_with_no_more_noise_than_one_plain_encoder(tmp_path, monkeypatch, channels):
    left, right = struck_notes(5 * RATE), struck_notes(5 * RATE, 1)
    sound = np.stack({"mono": [left], "equal": [left, left], "different": [left, right]}[channels])
    errors = {}
    for fast in ("false", "true"):
        monkeypatch.setenv("STUDIO_FAST_AAC", fast)
        with av.open(str(path := tmp_path / "a.mp4"), "w") as file:
            layout = "mono" if channels == "mono" else "stereo"
            stream = add_sound(file, "aac", RATE, layout, 60_000 * len(sound))
            blocks = [block.copy() for block in np.array_split(sound, 7, axis=1)]
            file.mux(list(file_packets(blocks, stream)))
        errors[fast] = (decoded(path)[:, : sound.shape[1]] - sound) ** 2
    assert errors["true"].mean() < errors["false"].mean()
    assert errors["true"][:, aac.FRAME :].max() < 0.05**2


@pytest.mark.parametrize("n_samples", [100, 9 * 1024, 12 * 1024, 12 * 1024 + 1, 40_000])
def test_a_file_has_the_length_that_one_plain_encoder_gives(tmp_path, monkeypatch, n_samples):
    lengths = []
    for fast in ("false", "true"):
        monkeypatch.setenv("STUDIO_FAST_AAC", fast)
        write_audio(path := tmp_path / "a.m4b", [Audio(struck_notes(n_samples), RATE)], "m4b", RATE)
        with av.open(str(path)) as file:
            lengths.append((file.streams.audio[0].duration, decoded(path).shape))
    assert lengths[0] == lengths[1]
