import random
import re

import numpy as np
import pytest
import soundfile

from studio.audio import decode as decoding
from studio.audio.decode import decode, decode_stream
from studio.audio.encode import write_audio
from studio.errors import BadInput, TooLarge
from tests.scripted_engine import RATE, tone


def test_every_device_format_decodes_to_its_length_without_ffmpeg(shared, monkeypatch):
    monkeypatch.setenv("PATH", "")
    folder = shared / "inputs/formats"
    table = (folder / "SOURCES.md").read_text("utf-8")
    stated = dict(re.findall(r"^\| (\S+) \|.* ch, ([\d.]+) s", table, re.MULTILINE))
    assert set(stated) == {path.name for path in folder.iterdir()} - {"SOURCES.md", "empty.wav"}
    for name, seconds in stated.items():
        audio = decode(folder / name, 16000)
        assert audio.seconds == pytest.approx(float(seconds), abs=0.02), name
        assert 0.05 < np.abs(audio.samples).max() < 1.3, name
    with pytest.raises(BadInput, match="no samples"):
        decode(folder / "empty.wav")


def test_content_decides_and_not_the_name(tmp_path):
    write_audio(path := tmp_path / "clip.wav", [tone(1)], "opus", RATE)
    assert decode(path).seconds == pytest.approx(1, abs=0.02)


def test_a_badly_encoded_tag_does_not_stop_a_file(tmp_path):
    write_audio(path := tmp_path / "a.wav", [tone(1)], "wav", RATE, tags={"title": "CafX"})
    data = path.read_bytes()
    assert b"CafX" in data
    path.write_bytes(data.replace(b"CafX", "Café".encode("cp1252")))
    assert decode(path).seconds == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"Dear diary,\n" * 50, "not audio"), (None, "Could not open")],
)
def test_what_is_not_audio_is_named(tmp_path, content, cause):
    path = tmp_path / "my clip.wav"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(BadInput, match=cause) as caught:
        decode(path)
    assert "my clip.wav" in str(caught.value)


@pytest.mark.parametrize("gains", [(0, 1), (1, -1)], ids=["right only", "opposite polarity"])
def test_stereo_keeps_its_sound_and_its_pitch(tmp_path, gains):
    soundfile.write(path := tmp_path / "a.wav", np.outer(tone(1).samples, gains), RATE, "PCM_24")
    audio = decode(path, 16000)
    assert np.abs(audio.samples).max() > 0.14
    assert np.abs(np.fft.rfft(audio.samples)).argmax() == 220


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile secret.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    write_audio(secret := tmp_path / "secret.wav", [tone(1)], "wav", RATE)
    (path := tmp_path / "upload.m3u8").write_text(playlist.format(secret))
    with pytest.raises(BadInput):
        decode(path)


def test_a_file_past_the_limit_is_refused_before_any_audio(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_HOURS", 2 / 3600)
    write_audio(path := tmp_path / "long.flac", [tone(3)], "flac", RATE)
    with pytest.raises(TooLarge, match="longer than the limit"):
        next(decode_stream(path))


@pytest.mark.parametrize("format", ["wav", "mp3", "flac", "opus", "aac", "m4b"])
def test_damage_gives_finite_audio_or_a_message(tmp_path, format):
    write_audio(path := tmp_path / "clip", [tone(1)], format, RATE)
    whole, chance, decoded = path.read_bytes(), random.Random(format), 0
    for _ in range(60):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        for _ in range(chance.randrange(8)):
            data[chance.randrange(min(len(data), chance.choice([80, 10**6])))] = chance.randrange(
                256
            )
        path.write_bytes(data)
        try:
            assert np.isfinite(decode(path, 16000).samples).all()
            decoded += 1
        except BadInput as error:
            assert "clip" in str(error)
    assert 0 < decoded < 60
