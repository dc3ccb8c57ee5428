import wave
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.encode import Chapter, encode_stream, format_of, write_audio
from studio.audio.raw import decode_raw
from studio.audio.resample import resample, resample_stream
from studio.audio.stretch import stretch
from studio.errors import BadInput, StudioError
from tests.scripted_engine import RATE, tone

NOTES = (220, 330, 440)


def pitch(audio):
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.seconds


def pitches(audio):
    return [round(pitch(audio.cut(at + 0.25, at + 0.75)), -1) for at in range(len(NOTES))]


@pytest.mark.parametrize("format", ["wav", "mp3", "flac", "opus", "aac"])
def test_a_stream_is_one_file_that_starts_before_its_audio_ends(tmp_path, format):
    notes = iter([tone(1, hertz) for hertz in NOTES])
    stream = encode_stream(notes, format, RATE)
    first = next(stream)
    assert notes.__length_hint__() == 2
    (path := tmp_path / "stream").write_bytes(first + b"".join(stream))
    audio = decode(path)
    assert audio.seconds == pytest.approx(3, abs=0.1)
    assert pitches(audio) == list(NOTES)


@pytest.mark.parametrize("format", ["wav", "mp3", "flac", "opus", "m4b"])
def test_a_file_is_whole_and_says_that_it_is_synthetic(tmp_path, format):
    write_audio(path := tmp_path / "file", [tone(1, hertz) for hertz in NOTES], format, 22050)
    assert pitches(decode(path)) == list(NOTES)
    with av.open(str(path)) as file:
        assert "Synthetic" in str([file.metadata, file.streams[0].metadata])


@pytest.mark.parametrize("format", ["opus", "mp3", "m4b"])
def test_chapters_start_where_they_were_put(tmp_path, format):
    starts = [0, 1.7, 3.2, 59.9996, 61.5]
    ends = [*starts[1:], 62]
    chapters = [Chapter(f"Où = {at}", at, end) for at, end in zip(starts, ends, strict=True)]
    write_audio(
        path := tmp_path / "book", [Audio.silence(62, 8000)], format, 8000, chapters=chapters
    )
    with av.open(str(path)) as file:
        read = file.chapters()
    assert [one["metadata"]["title"] for one in read] == [one.title for one in chapters]
    read_starts = [float(one["start"] * one["time_base"]) for one in read]
    assert read_starts == pytest.approx(starts, abs=0.001)


def test_more_chapters_than_ogg_can_number_are_refused(tmp_path):
    chapters = [Chapter("A", at, at + 1) for at in range(1000)]
    with pytest.raises(BadInput, match="at most 999 chapters"):
        write_audio(tmp_path / "book", [tone(1)], "opus", RATE, chapters=chapters)


def test_a_saved_wav_states_its_true_length(tmp_path):
    write_audio(path := tmp_path / "a.wav", [tone(1), tone(0.5)], "wav", RATE)
    with wave.open(str(path)) as file:
        assert file.getnframes() == 1.5 * RATE


def test_a_failure_leaves_the_old_file_and_no_other(tmp_path):
    def failing():
        yield tone(1)
        raise StudioError("halfway")

    (path := tmp_path / "a.wav").write_bytes(b"old")
    with pytest.raises(StudioError, match="halfway"):
        write_audio(path, failing(), "wav", RATE)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    assert format_of(tmp_path / "A.OGG") == "opus"
    with pytest.raises(BadInput, match=r"\.wav, \.mp3"):
        format_of(tmp_path / "speech.docx")


@pytest.mark.parametrize(("format", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_telephone_audio_is_g711_at_8_khz_raw_or_in_wav(tmp_path, format, subtype):
    notes = [tone(1, hertz) for hertz in NOTES]
    write_audio(raw := tmp_path / "raw", notes, format, RATE)
    data = raw.read_bytes()
    assert len(data) == 3 * 8000
    assert b"".join(encode_stream(notes, format, RATE)) == data
    expected = resample(Audio.join(notes), 8000).samples
    np.testing.assert_allclose(decode_raw(data, subtype, 8000).samples, expected, atol=0.02)
    write_audio(wav := tmp_path / "a.wav", notes, f"{format}.wav", RATE)
    about = soundfile.info(wav)
    assert (about.subtype, about.samplerate, about.frames) == (subtype, 8000, len(data))
    streamed = b"".join(encode_stream(notes, f"{format}.wav", RATE))
    assert streamed.startswith(b"RIFF") and streamed.endswith(data)


@pytest.mark.parametrize(
    ("name", "chosen", "format"),
    [
        ("hold.ulaw", None, "mulaw"),
        ("hold.AL", None, "alaw"),
        ("hold.ulaw.wav", None, "mulaw.wav"),
        ("hold.mp3.wav", None, "wav"),
        ("hold.wav", "alaw", "alaw.wav"),
        ("hold.wav", "mulaw.wav", "mulaw.wav"),
        ("hold.raw", "ulaw", "mulaw"),
        ("-", "mp3", "mp3"),
    ],
)
def test_the_name_and_the_choice_give_the_format(name, chosen, format):
    assert format_of(Path(name), chosen) == format


def test_a_format_that_contradicts_the_name_is_refused():
    with pytest.raises(BadInput, match=r"cannot hold mulaw"):
        format_of(Path("hold.mp3"), "mulaw")


@given(st.lists(st.integers(0, RATE), max_size=6), st.sampled_from([16000, 44100, 48000]))
def test_resampling_in_any_chunks_equals_resampling_whole(cuts, rate):
    audio = tone(1)
    chunks = [Audio(part, RATE) for part in np.split(audio.samples, sorted(cuts))]
    streamed = Audio.join(resample_stream(chunks, rate))
    np.testing.assert_allclose(streamed.samples, resample(audio, rate).samples, atol=1e-4)


@pytest.mark.parametrize("speed", [0.25, 0.8, 1.25, 4])
def test_stretching_changes_the_length_and_keeps_the_pitch(speed):
    audio = Audio.join(stretch([tone(2), tone(2)], speed, RATE))
    assert audio.seconds == pytest.approx(4 / speed, rel=0.04)
    assert pitch(audio) == pytest.approx(220, abs=3)
