"""Cutting, joining, levelling and denoising, on sounds whose right answer is known."""

import av
import numpy as np
import pytest
import soundfile

from studio.audio.edit import levelling, noise, picture, write
from studio.audio.edit.cuts import CROSSFADE_S, EditedClock, splice
from studio.audio.edit.pauses import long_pauses
from studio.audio.edit.track import BlockReader, open_track
from studio.context import Context

RATE = 48000


def tone(seconds, hertz=220, gain=0.3):
    return (gain * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)).astype("f")


def in_blocks(samples, size=7001):
    return [samples[:, at : at + size] for at in range(0, samples.shape[1], size)]


def decibels(samples):
    return 10 * np.log10(np.square(samples).mean())


def test_the_clock_merges_cuts_and_converts_both_ways():
    clock = EditedClock([(5, 6), (1, 2), (1.5, 3), (3.01, 4), (9.99, 12), (7, 7.001)], 10)
    assert clock.skipped == [(1, 4), (5, 6)]
    assert (clock.kept, clock.seconds) == ([(0, 1), (4, 5), (6, 10)], 6)
    assert [clock.edited(at) for at in (0.5, 2, 4.5, 10)] == [0.5, 1, 1.5, 6]
    assert [clock.original(at) for at in (0.5, 1.5, 3)] == [0.5, 4.5, 7]


def test_a_join_has_no_click_and_changes_no_length():
    # The two sides of the cut are at opposite peaks.
    sound, clock = tone(3, 100)[None], EditedClock([(1.0025, 2.0075)], 3)
    joined = np.hstack(list(splice(BlockReader(in_blocks(sound), 1), clock, RATE)))[0]
    assert len(joined) == round(clock.seconds * RATE)
    assert np.abs(np.diff(joined)).max() < 2 * np.abs(np.diff(sound)).max()


@pytest.mark.parametrize(
    ("format", "subtype", "n_channels"),
    [("wav", "PCM_16", 2), ("flac", "PCM_24", 2), ("wav", "FLOAT", 1), ("wav", "PCM_24", 6)],
)
def test_sound_that_was_not_edited_keeps_its_samples(tmp_path, format, subtype, n_channels):
    source, out = tmp_path / "in.wav", tmp_path / f"out.{format}"
    samples = np.random.default_rng(0).uniform(-1, 1, (3 * 44100, n_channels))
    soundfile.write(source, samples, 44100, subtype)
    track = open_track(source, source.name)
    blocks = splice(BlockReader(track.blocks(), n_channels), EditedClock([(1, 2)], 3), 44100)
    write.write_sound(out, blocks, track, format)

    before, (after, rate) = soundfile.read(source)[0], soundfile.read(out)
    whole = 44100 - round(CROSSFADE_S * 44100 / 2)
    assert (rate, len(after), soundfile.info(out).subtype) == (44100, 2 * 44100, subtype)
    assert np.array_equal(after[:whole], before[:whole])
    assert np.array_equal(after[-whole:], before[-whole:])
    with av.open(str(out)) as container:
        assert "synthetic" not in str(container.metadata).lower()


def test_a_pause_is_shortened_around_a_cut_without_overlapping_it():
    # Words at 0-1, 3-4, 6-7 and 12-13 s, and music at 8-11 s. The second word is cut.
    level_db, spoken = np.full(1300, -70, np.float32), [(0, 1), (3, 4), (6, 7), (12, 13)]
    for start, end in [*spoken, (8, 11)]:
        level_db[100 * start : 100 * end] = -20
    found = long_pauses(level_db, spoken, [(2.9, 4.1)], 1.0)
    assert np.allclose(found, [(1.5, 2.9), (4.1, 5.5)], atol=0.02)


def test_a_quiet_voice_is_raised_and_peaks_stay_under_the_ceiling():
    powers = np.r_[np.full(40, 10**-2.0), np.full(40, 10**-4.0)]
    passages = [levelling.Passage("Ann", 0, 4), levelling.Passage("Bo", 4, 8)]
    sound = np.r_[tone(4, gain=0.1), tone(4, gain=0.01)][None]
    sound[0, 7 * RATE] = 0.5
    raised = levelling.envelope(powers, passages, -16).apply(in_blocks(sound), RATE)
    result = np.hstack(list(levelling.limit(raised, RATE, -1.3)))[0]
    assert len(result) == 8 * RATE and np.abs(result).max() < 10 ** (-1.29 / 20)
    ann, bo = decibels(result[RATE : 3 * RATE]), decibels(result[5 * RATE : 6 * RATE])
    assert ann == pytest.approx(bo, abs=0.1)
    assert ann - decibels(sound[0, :RATE]) == pytest.approx(4.69, abs=0.1)


def test_hiss_is_reduced_with_no_delay_and_a_clean_channel_is_untouched():
    voice = np.tile(np.r_[tone(0.5, 440), np.zeros(RATE // 2, "f")], 5)
    hiss = np.random.default_rng(0).standard_normal(len(voice), np.float32)
    sound = np.stack([voice + 0.02 * hiss, voice + 1e-4 * hiss])
    meters = [noise.NoiseMeter(RATE) for _ in sound]
    for meter, channel in zip(meters, sound, strict=True):
        meter.push(channel)
    result = np.hstack(list(noise.denoise(in_blocks(sound), [m.noise for m in meters], RATE)))
    assert np.array_equal(result[1], sound[1])
    pause, spoken = (slice(round(at * RATE), round((at + 0.2) * RATE)) for at in (3.75, 3.2))
    assert decibels(result[0, pause]) < decibels(sound[0, pause]) - 10
    assert decibels(result[0, spoken] - voice[spoken]) < decibels(voice[spoken]) - 20


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_the_picture_stays_in_step_over_many_cuts(tmp_path, suffix):
    """Each frame's brightness is its number, and a beep sounds during frame 90."""
    source, out = tmp_path / "in.mkv", tmp_path / f"out.{suffix}"
    with av.open(str(source), "w") as container:
        video = container.add_stream("ffv1", rate=25, width=32, height=32)
        audio = container.add_stream("pcm_s16le", rate=RATE, layout="mono")
        for number in range(100):
            grey = np.full((32, 32, 3), 20 + 2 * number, np.uint8)
            container.mux(video.encode(av.VideoFrame.from_ndarray(grey, format="rgb24")))
            beep = tone(0.04, 1000, 0.5 if number == 90 else 0)
            frame = av.AudioFrame.from_ndarray(beep[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, number * len(beep)
            container.mux(audio.encode(frame))
        container.mux([*video.encode(None), *audio.encode(None)])
    track = open_track(source, source.name)
    clock = EditedClock([(0.2 + 0.3 * n, 0.255 + 0.3 * n) for n in range(10)], 4)
    sound = splice(BlockReader(track.blocks(), 1), clock, RATE)
    picture.write_video(out, track, sound, clock, Context())

    with av.open(str(out)) as container:
        frames = list(container.decode())
    beep_s = next(
        frame.time + np.argmax(loud) / RATE
        for frame in frames
        if isinstance(frame, av.AudioFrame) and (loud := np.abs(frame.to_ndarray()[0]) > 0.2).any()
    )
    pictures = [frame for frame in frames if isinstance(frame, av.VideoFrame)]
    shown = min(pictures, key=lambda frame: abs(frame.time - beep_s))
    assert beep_s == pytest.approx(3.6 - 0.55, abs=0.01)
    assert (shown.to_ndarray(format="rgb24").mean() - 20) / 2 == pytest.approx(90, abs=1.5)
    assert len(pictures) == pytest.approx(25 * clock.seconds, abs=1)
