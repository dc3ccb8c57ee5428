import numpy as np
import pytest
import soundfile

from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.errors import BadInput
from studio.tasks.voices import reference
from studio.tasks.voices.recording import read_recording
from tests.listening import RATE, TWO_LINES, said, scene, wav
from tests.support import words

LONG = (
    "The old clock in the hall had stopped at some time during the night and nobody in the house "
    "could remember where the little brass key was kept or who had last been seen winding it up."
)


def draft(studio, path, start_s=None):
    return reference.pick(studio, read_recording(studio, path), start_s, "en")


def scaled(audio, peak):
    return Audio(audio.samples * peak / np.abs(audio.samples).max(), audio.rate)


def test_speech_on_the_right_of_a_studio_recording(studio, tmp_path):
    right = resample(said(studio, TWO_LINES), 44100).samples
    soundfile.write(tmp_path / "a.wav", np.stack([0 * right, right], 1), 44100, "PCM_24")
    kept = draft(studio, tmp_path / "a.wav")
    assert words(kept.transcript) == words(TWO_LINES)
    assert kept.audio.seconds == pytest.approx(len(right) / 44100, abs=0.2)


@pytest.mark.parametrize("peak_db", [-52, 0])
def test_any_level_and_offset_is_mended(studio, tmp_path, peak_db):
    audio = scaled(said(studio, TWO_LINES), 0.95 * 10 ** (peak_db / 20))
    kept = draft(studio, wav(tmp_path / "a.wav", Audio(audio.samples + 0.04, RATE)))
    assert words(kept.transcript) == words(TWO_LINES)
    assert quality.speech_level_db(kept.audio) == pytest.approx(quality.SPEECH_DB, abs=1)
    assert abs(kept.audio.samples.mean()) < 1e-3


def test_a_long_sentence_is_cut_between_words_and_its_text_with_it(studio, tmp_path):
    kept = draft(studio, wav(tmp_path / "a.wav", scene(studio, 5, LONG)), 0)
    assert 6.5 < kept.audio.seconds <= 8 and kept.start_s > 4.5
    heard = words(kept.transcript)
    assert heard == words(LONG)[: len(heard)] != words(LONG)
    assert words(reference.with_text(kept, LONG).transcript) == heard
    assert (
        "does not match" in reference.with_text(kept, "Quite another thing.").warnings[-1].message
    )


def test_the_cleanest_stretch_is_kept(studio, tmp_path):
    clean = said(studio, LONG)
    hiss = np.random.default_rng(0).normal(0, 0.02, len(clean.samples)).astype(np.float32)
    path = wav(tmp_path / "a.wav", scene(studio, Audio(clean.samples + hiss, RATE), 1, LONG))
    assert draft(studio, path).start_s > clean.seconds


@pytest.mark.parametrize("fault", ["noise", "clipped", "phone"])
def test_a_poor_recording_is_taken_with_a_warning(studio, tmp_path, fault):
    audio = scaled(scene(studio, TWO_LINES), 0.5)
    hiss = np.random.default_rng(0).normal(0, 0.015, len(audio.samples))
    poor = {
        "noise": Audio(audio.samples + hiss, RATE),
        "clipped": Audio((8 * audio.samples).clip(-1, 1), RATE),
        "phone": resample(audio, 8000),
    }
    assert fault in " ".join(map(str, draft(studio, wav(tmp_path / "a.wav", poor[fault])).warnings))


@pytest.mark.parametrize(("speech_s", "pad_s"), [(0, 6), (0.3, 0), (0.3, 9.7)])
def test_too_little_speech_is_refused_with_what_is_needed(studio, tmp_path, speech_s, pad_s):
    clip = scene(studio, said(studio, TWO_LINES).cut(0.1, 0.1 + speech_s), pad_s)
    with pytest.raises(BadInput, match=r"(no speech|only 0\.\d s of speech).*at least 1\.5 s"):
        draft(studio, wav(tmp_path / "a.wav", clip))
