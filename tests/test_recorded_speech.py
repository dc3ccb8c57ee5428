"""The three jobs on people's real voices. Most other tests listen to Kokoro."""

import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.sdk import SpeechStudio
from studio.text.compare.alignment import compare
from tests.listening import MODEL, RATE, realtime, said
from tests.speaker_judge import FOLDER, Judge
from tests.support import need, run_cli, words

NEW = "Please carry the heavy boxes into the garage before it starts to rain this evening."


def reading(recordings, speaker):
    """All of one speaker's clips with pauses between them, and what is said."""
    clips = sorted(recordings.glob(f"{speaker}-*.wav"))
    parts = [part for clip in clips for part in (decode(clip, RATE), Audio.silence(1, RATE))]
    return Audio.join(parts), " ".join(clip.with_suffix(".txt").read_text() for clip in clips)


def assert_heard(text, heard):
    result = compare(text, heard, "en")
    assert result.n_units > 20 and result.n_errors <= 0.15 * result.n_units, heard


@pytest.mark.parametrize("speaker", ["reader", "caller"])
def test_a_recording_is_transcribed(studio, recordings, speaker, tmp_path):
    audio, text = reading(recordings, speaker)
    with SpeechStudio(tmp_path) as own:
        assert_heard(text, own.transcribe(audio, model=MODEL).text)


def test_a_reader_is_captioned_live(server, recordings):
    audio, text = reading(recordings, "reader")
    with realtime(server) as client:
        client.start()
        client.append(audio)
        client.until("transcription.delta")
        assert_heard(text, client.finish()["text"])


@pytest.fixture(scope="module")
def cloned(studio, recordings, tmp_path_factory):
    """New words in the reader's voice, and what is heard of them."""
    home = tmp_path_factory.mktemp("home")
    done = run_cli("clone", recordings / "reader-1.wav", "--name", "R", "--consent", home=home)
    assert done.returncode == 0, done.stderr
    with SpeechStudio(home) as own:
        take = own.speak(NEW, voice="R")
        return take, own.transcribe(take, model=MODEL).text


def test_a_clone_says_new_words(cloned):
    assert words(cloned[1]) == words(NEW)


def test_a_clone_is_nearer_its_speaker_than_another_and_than_a_stock_voice(
    studio, recordings, cloned
):
    need(FOLDER.exists(), "run tests/environments/speaker_judge.py")
    judge = Judge()
    reader, caller = (
        judge.embed(*(decode(recordings / f"{speaker}-{n}.wav") for n in (3, 4, 5)))
        for speaker in ("reader", "caller")
    )
    clone, stock = judge.embed(cloned[0]), judge.embed(said(studio, NEW))
    assert clone @ reader > max(0.4, clone @ caller, stock @ reader)
