"""Editing a file of speech in one go, with a real recogniser."""

import numpy as np
import pytest
import soundfile

from studio.audio.decode import decode
from studio.audio.edit.hesitations import find_hesitations
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.recordings.files import EditOptions, edit_file
from tests.listening import MODEL, THURSDAY, TWO_LINES, scene, wav
from tests.support import words


def test_a_deleted_sentence_and_a_long_pause_are_cut(studio, tmp_path):
    source = wav(tmp_path / "raw.wav", scene(studio, 0.3, THURSDAY, 0.6, TWO_LINES, 4))
    (text := tmp_path / "edited.txt").write_text(
        f"{TWO_LINES.lower()} Goodbye everybody.", "utf-16"
    )
    out, subtitles, context = tmp_path / "episode.mp3", tmp_path / "episode.srt", Context()
    listening = ListenOptions(model=MODEL, language="en")
    options = EditOptions(text, True, 1.0, level=True, transcripts=[subtitles], listening=listening)
    done = edit_file(studio, source, out, options, context)

    assert [words(cut) for _, cut in done.passages] == [words(THURSDAY)]
    assert words(transcribe(studio, out, model=MODEL).text) == words(TWO_LINES)
    assert done.seconds < done.original_s - 3.5
    assert decode(out).seconds == pytest.approx(done.seconds, abs=0.1)
    assert subtitles.read_text("utf-8").startswith("1\n00:00:00,")
    assert ["Goodbye everybody." in notice.message for notice in context.notices] == [True]


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("raw.wav", {}, "raw.wav"),
        ("out.mp4", {}, "no picture"),
        ("out.wav", {"max_pause_s": 0}, "longest pause"),
        ("out.wav", {"text": "missing.txt"}, "Cannot read missing.txt"),
        ("out.wav", {"text": "empty.txt"}, "has no words"),
    ],
)
def test_bad_requests_are_refused_before_any_work(fresh_studio, tmp_path, out, options, message):
    soundfile.write(source := tmp_path / "raw.wav", np.zeros(1600), 16000)
    (tmp_path / "empty.txt").write_text("…\n", "utf-8")
    options = {key: tmp_path / one if key == "text" else one for key, one in options.items()}
    before = source.read_bytes()
    with pytest.raises(BadInput, match=message):
        edit_file(fresh_studio(), source, tmp_path / out, EditOptions(**options), Context())
    assert source.read_bytes() == before and not list(tmp_path.glob("out.*"))


def test_a_held_vowel_is_a_hesitation_unless_it_is_a_word(tmp_path):
    seconds = 3
    times_s = np.arange(round(16000 * seconds)) / 16000
    vowel = sum(np.sin(2 * np.pi * 120 * n * times_s) / n for n in range(3, 12))
    hiss = 1e-4 * np.random.default_rng(0).standard_normal(len(times_s))
    sound = np.interp(times_s, [1, 1.03, 1.55, 1.6], [0, 0.2, 0.2, 0]) * vowel + hiss
    soundfile.write(path := tmp_path / "uh.flac", sound, 16000)
    (found,) = find_hesitations(path, seconds, [])
    assert found.sound == pytest.approx((1.0, 1.6), abs=0.05)
    assert list(find_hesitations(path, seconds, [(1.0, 1.6)])) == []
