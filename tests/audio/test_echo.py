"""A call on loudspeakers: the microphone hears the user, and the other end through a room."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

from studio.audio.alignment_buffer import AlignmentBuffer
from studio.audio.decode import decode
from studio.audio.echo import FRAME_S, RATE, EchoSuppressor


def power_db(samples):
    return 10 * np.log10(np.mean(samples**2) + 1e-12)


def placed(clips, starts_s, seconds=16):
    samples, spans = np.zeros(seconds * RATE, np.float32), []
    for clip, start_s in zip(clips, starts_s, strict=True):
        spans.append(slice(start := round(start_s * RATE), start + len(clip)))
        samples[spans[-1]] = 0.05 * clip / clip.std()
    return samples, spans


@pytest.fixture(scope="module")
def clips(recordings):
    names = ("reader-2", "reader-3", "caller-2", "caller-3")
    return [decode(recordings / f"{name}.wav", RATE).samples for name in names]


def room(played, gain, delay_s):
    """Distorting loudspeakers, a reverberation time of 0.4 s, and the microphone's noise."""
    random, times_s = np.random.default_rng(0), np.arange(RATE // 2) / RATE
    response = 0.04 * random.normal(size=len(times_s)) * 10 ** (-3 * times_s / 0.4)
    response[0] = 1
    echo = fftconvolve(np.tanh(5 * played), response)[: len(played)]
    echo = np.roll(echo, round(delay_s * RATE)) * gain * played.std() / echo.std()
    return (echo + 3e-4 * random.normal(size=len(played))).astype(np.float32)


def suppressed(near, far, block=1280):
    suppressor = EchoSuppressor()
    starts = range(0, len(near), block)
    parts = [suppressor.push(near[at : at + block], far[at : at + block]) for at in starts]
    return np.concatenate([*parts, suppressor.flush()]), suppressor.ends


def near_share(ends, span):
    votes = ends[round(span.start / RATE / FRAME_S) : round(span.stop / RATE / FRAME_S)]
    return np.mean(votes[votes != 0] > 0)


@pytest.mark.parametrize(("gain", "delay_s"), [(0, 0), (0.3, 0.05), (2, 0.3), (1, -0.15)])
def test_the_echo_is_removed_and_each_turn_has_its_end(clips, gain, delay_s):
    far, theirs = placed(clips[:2], (0.5, 7))
    user, ours = placed(clips[2:], (4.3, 13.3))
    echo = room(far, gain, delay_s)
    mixed, ends = suppressed(user + echo, far)
    assert len(mixed) == len(far)
    assert all(near_share(ends, span) < 0.1 for span in theirs)
    assert all(near_share(ends, span) > 0.9 for span in ours)
    louder_db = max(power_db(far[theirs[1]]), power_db(echo[theirs[1]]))
    assert power_db((mixed - far)[theirs[1]]) < louder_db - 15
    assert all(power_db((mixed - user)[span]) < power_db(user[span]) - 20 for span in ours)


def test_with_headphones_talking_over_the_other_end_loses_nothing(clips):
    far, _ = placed(clips[:2], (0.5, 4))
    user, _ = placed(clips[2:], (1.5, 6))
    mixed, _ = suppressed(user + room(far, 0, 0), far)
    assert power_db(mixed - far - user) < power_db(user) - 20


@pytest.mark.parametrize("n", [0, 1, 300, 5000])
def test_without_a_far_end_the_microphone_is_unchanged(clips, n):
    near = clips[0][8000 : 8000 + n]
    np.testing.assert_allclose(suppressed(near, np.zeros_like(near), 777)[0], near, atol=1e-5)


@pytest.mark.parametrize(("late_s", "speed"), [(0, 1), (2, 1), (0, 0.99), (0, 1.01)])
def test_streams_stay_in_step_and_lose_nothing(late_s, speed):
    """Each sample holds the time of its recording. The first stream also stalls for 3 s."""
    rate, buffer, parts = 1000, AlignmentBuffer(1000), []
    streams = [np.arange(1, 60, 1 / rate), np.arange(1 + late_s, 60, 1 / rate / speed)]
    taken = [0, 0]
    for time_s in np.arange(1 + late_s, 60.2, 0.08):
        now_s = 33 if 30 < time_s < 33 else time_s
        ends = [np.searchsorted(streams[0], time_s), np.searchsorted(streams[1], now_s)]
        parts.append(buffer.push(*(streams[n][taken[n] : ends[n]] for n in (0, 1)), now_s))
        taken = ends
    paired = np.hstack([*map(np.array, parts), buffer.flush(np.zeros(0), np.zeros(0))])
    for given, got in zip(streams, paired, strict=True):
        np.testing.assert_array_equal(got[got > 0], given)
    assert np.abs(np.diff(paired[:, paired.all(axis=0)], axis=0)).max() < 0.15
