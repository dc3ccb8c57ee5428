"""Sound keeps the times that its file gives it."""

from fractions import Fraction

import av
import numpy as np
import pytest

from studio.audio import decode as decoding
from studio.audio.clip import Audio
from studio.audio.decode import decode_stream, probe_seconds
from studio.audio.encode import encode_stream, write_audio
from studio.errors import BadInput, TooLarge
from tests.scripted_engine import RATE, tone


def read(path, **options):
    notices = []
    return Audio.join(decode_stream(path, RATE, tell=notices.append, **options)), list(
        map(str, notices)
    )


def pitch_at(audio, seconds):
    """In hertz, and 0 for silence."""
    samples = audio.cut(seconds, seconds + 0.5).samples
    return 2 * int(np.abs(np.fft.rfft(samples)).argmax())


def matroska(path, *tracks, default=0):
    """Each track is a language, and a second of tone for each start time and pitch."""
    with av.open(str(path), "w") as file:
        streams = [file.add_stream("pcm_s16le", rate=RATE, layout="mono") for _ in tracks]
        for number, (stream, (language, _)) in enumerate(zip(streams, tracks, strict=True)):
            stream.metadata["language"] = language
            stream.disposition = av.stream.Disposition.default.value if number == default else 0
        for stream, (_, parts) in zip(streams, tracks, strict=True):
            for start_s, hertz in parts.items():
                samples = np.frombuffer(tone(1, hertz).to_pcm16(), np.int16)[None]
                frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
                frame.sample_rate, frame.time_base = RATE, Fraction(1, RATE)
                frame.pts = start_s * RATE
                file.mux(stream.encode(frame))
    return path


def test_a_late_start_and_a_gap_keep_their_time_and_only_the_gap_is_a_loss(tmp_path):
    tracks = ("eng", {4: 300, 10: 500}), ("spa", {0: 200})
    audio, notices = read(matroska(tmp_path / "call.mkv", *tracks), track=1)
    assert [pitch_at(audio, at) for at in (1, 4.2, 7, 10.2)] == [0, 300, 0, 500]
    assert notices == ["The sound of call.mkv is missing or damaged from 0:05 to 0:10."]


def test_the_default_track_is_taken_and_another_can_be_chosen(tmp_path):
    path = matroska(tmp_path / "film.mkv", ("spa", {0: 200}), ("eng", {0: 400}), default=1)
    audio, (notice,) = read(path)
    assert pitch_at(audio, 0.2) == 400 and "1 (spa), 2 (eng). Track 2 was taken" in notice
    audio, notices = read(path, track=1)
    assert (pitch_at(audio, 0.2), notices) == (200, [])
    with pytest.raises(BadInput, match="no audio track 3"):
        probe_seconds(path, track=3)


def damaged(folder, format):
    """Twenty seconds, whose last two are higher, with the second quarter of the bytes zeroed."""
    noise = np.random.default_rng(0).normal(0, 0.02, 20 * RATE).astype(np.float32)
    sound = Audio(Audio.join([tone(18, 300), tone(2, 700)]).samples + noise, RATE)
    write_audio(path := folder / f"talk.{format}", [sound], format, RATE)
    data = bytearray(path.read_bytes())
    quarter = len(data) // 4
    data[quarter : 2 * quarter] = bytes(quarter)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("format", ["mp3", "flac", "opus", "m4b"])
def test_what_follows_damage_keeps_its_time(tmp_path, format):
    audio, (notice,) = read(damaged(tmp_path, format))
    assert (pitch_at(audio, 17.3), pitch_at(audio, 18.2)) == (300, 700)
    assert "missing or damaged from 0:0" in notice


def test_damage_that_cannot_be_timed_is_still_told(tmp_path):
    (notice,) = read(damaged(tmp_path, "aac"))[1]
    assert "at 0:05, and later times are up to 5 s early" in notice


@pytest.mark.parametrize("format", ["mp3", "flac"])
def test_a_file_that_was_cut_short_says_so_and_a_whole_one_nothing(tmp_path, format):
    write_audio(path := tmp_path / "talk", [tone(20)], format, RATE)
    assert read(path)[1] == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert read(path)[1][0].endswith("to 0:20.")


def test_a_file_that_states_no_length_is_measured_without_decoding(tmp_path, monkeypatch):
    (path := tmp_path / "piped.flac").write_bytes(b"".join(encode_stream([tone(5)], "flac", RATE)))
    assert probe_seconds(path) == pytest.approx(5, abs=0.2)
    monkeypatch.setattr(decoding, "MAX_HOURS", 2 / 3600)
    with pytest.raises(TooLarge):
        probe_seconds(path)
