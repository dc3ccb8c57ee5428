from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from studio.engines.kokoro.acoustics import FRAME, RATE, AcousticFeatures
from studio.engines.kokoro.adapt import alignment, analysis
from studio.engines.kokoro.adapt.gradients import Convolution
from studio.engines.kokoro.adapt.loss import _contrast_distance
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.low_rank import LowRank
from studio.engines.kokoro.post_filter import PostFilter
from studio.errors import StorageError


@pytest.mark.parametrize(("taps", "dilation"), [(3, 1), (7, 3), (11, 5)])
def test_the_fast_convolution_has_the_plain_one_s_values_and_gradient(taps, dilation):
    torch.manual_seed(0)
    weight, x, pull = (
        torch.randn(6, 6, taps),
        torch.randn(97, 6, requires_grad=True),
        torch.randn(97, 6),
    )
    plain = functional.conv1d(x.T[None], weight, padding="same", dilation=dilation)[0].T
    fast = Convolution(weight, dilation)(x)
    for ours, wanted in zip(
        *((y, *torch.autograd.grad(y, x, pull)) for y in (fast, plain)), strict=True
    ):
        torch.testing.assert_close(ours, wanted, atol=1e-3, rtol=1e-3)


def test_in_bfloat16_the_fast_convolution_stays_near_float32():
    torch.manual_seed(0)
    weight, x, pull = torch.randn(8, 8, 7), torch.randn(97, 8).requires_grad_(), torch.randn(97, 8)
    outputs = (Convolution(weight, 3, dtype)(x) for dtype in (torch.bfloat16, torch.float32))
    for ours, wanted in zip(*((y, *torch.autograd.grad(y, x, pull)) for y in outputs), strict=True):
        assert ours.dtype == torch.float32 and 0 < (ours - wanted).norm() < 0.02 * wanted.norm()


@pytest.mark.parametrize("hz", [75, 140, 310])
def test_pitch_is_found_in_a_buzz_and_not_in_the_silence_after_it(hz):
    times = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * hz * n * times) / n for n in range(1, 9))
    found = analysis.pitch(np.pad(0.1 * buzz, (0, RATE)).astype(np.float32))
    assert found[5:75] == pytest.approx(hz, rel=0.01)
    assert not found[85:].any()


def test_a_damaged_clone_names_its_fix(tmp_path):
    (tmp_path / "likeness-1.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(StorageError, match="Refine the voice"):
        AdaptedVoice.load(tmp_path)


def test_a_token_that_the_path_skips_still_gets_a_frame():
    tokens = np.repeat(np.arange(5), [4, 2, 2, 2, 4])
    predicted = AcousticFeatures(tokens[:, None].astype(np.float32), np.zeros(28), np.zeros(28))
    in_step = alignment.frames(np.arange(28), predicted)
    assert tokens[in_step].tolist() == tokens.tolist()
    # Sound is two frames ahead, so hops 8 to 11 are token 2.
    hurried = alignment.frames(np.r_[0:8, 12:28], predicted)
    assert np.bincount(tokens[hurried]).tolist() == [4, 1, 1, 2, 4]


def test_contrast_prefers_a_sharp_copy_out_of_step_to_a_blur():
    ridges = 2 * torch.sin(torch.arange(60) * 0.9).expand(36, -1)
    late, blurred = ridges.roll(2, 1), 0.3 * ridges
    assert (late - ridges).abs().mean() > (blurred - ridges).abs().mean()
    gaps = [_contrast_distance(torch.stack([copy, ridges])) for copy in (late, blurred)]
    assert 2 * gaps[0] < gaps[1]


def vowels(order, gains, hiss=0.0):
    """Half a second of each, after a pause. Each has two tones, and `gains` scales its higher."""
    times = np.arange(RATE // 2) / RATE
    tones = {"a": (700, 1200), "i": (300, 2400)}
    parts = [
        sum(
            size * np.sin(2 * np.pi * hz * times)
            for size, hz in zip((1, gains[v]), tones[v], strict=True)
        )
        for v in order
    ]
    sound = 0.1 * np.concatenate([0 * times, *parts])
    return (sound + np.random.default_rng(0).normal(0, hiss + 1e-4, len(sound))).astype(np.float32)


def post_filter_for(gains, hiss=0.0):
    made = vowels("aiai", {"a": 0.3, "i": 0.3})
    pauses = np.arange(len(made) // FRAME) < 20
    return PostFilter.learn(vowels("aiai", gains, hiss), made, pauses, 7700)


def size_at(samples, hz, half_second):
    middle = samples[half_second * RATE // 2 + 3000 :][:6000]
    return np.abs(np.fft.rfft(middle * np.hanning(6000)))[hz // 4]


def test_the_post_filter_gives_each_sound_of_new_speech_its_own_correction():
    new = vowels("iia", {"a": 0.3, "i": 0.3})
    filtered = post_filter_for({"a": 0.45, "i": 0.2})(new)
    assert filtered.shape == new.shape and filtered.dtype == np.float32
    assert size_at(filtered, 1200, 3) / size_at(filtered, 700, 3) == pytest.approx(0.45, rel=0.15)
    assert size_at(filtered, 2400, 1) / size_at(filtered, 300, 1) == pytest.approx(0.2, rel=0.15)


def test_the_post_filter_does_not_learn_a_noisy_room():
    new = vowels("ia", {"a": 0.3, "i": 0.3})
    filtered = post_filter_for({"a": 0.3, "i": 0.3}, hiss=0.03)(new)
    assert filtered[:9000].std() < 1.5 * new[:9000].std()


def filtered(voice, samples):
    return voice.filter([torch.from_numpy(samples)])[0].numpy()


def test_a_clone_is_stored_with_its_post_filter_and_an_earlier_one_speaks_without(tmp_path):
    flat = {"eq_hz": np.array([0, 12000.0]), "eq_gain": np.zeros(2), "timbre": np.zeros(128)}
    scalars = {"speed": 1.0, "family_hz": 200.0, "speaker_hz": 180.0, "pitch_range": 1.0}
    np.savez(tmp_path / "likeness-1.npz", family="af", **flat, **scalars, **{"x/fc.bias": [1.0]})
    earlier, sound = AdaptedVoice.load(tmp_path), vowels("ai", {"a": 0.3, "i": 0.3})
    assert filtered(earlier, sound) == pytest.approx(sound, abs=1e-6)
    assert earlier.low_rank is None and AdaptedVoice.load(tmp_path) is earlier
    low_rank, post_filter = (
        LowRank(np.ones((2, 3)), np.eye(2)),
        post_filter_for({"a": 0.45, "i": 0.2}),
    )
    (learnt := replace(earlier, post_filter=post_filter, low_rank=low_rank)).save(tmp_path)
    assert np.array_equal(AdaptedVoice.load(tmp_path).low_rank.up, low_rank.up)
    again = filtered(AdaptedVoice.load(tmp_path), sound)
    assert np.array_equal(again, filtered(learnt, sound)) and np.abs(again - sound).max() > 0.01
    with np.load(tmp_path / "likeness-1.npz") as stored:
        arrays = ("edges_hz", "floor", "projection", "moments", "gains", "usual")
        keys = {"family", "x/fc.bias", *flat, *scalars, *(f"shading/{name}" for name in arrays)}
        keys |= {"low_rank/down", "low_rank/up"}
        assert set(stored.files) == keys, "stored clones depend on these names"
