import numpy as np
import pytest
from scipy.signal import istft, stft

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.pitch import median_pitch_hz
from studio.context import Context
from studio.engines.base import Performer, PerformRequest, Phrase, SpeakRequest
from studio.engines.kokoro.adapt import analysis
from studio.errors import BadInput
from studio.tasks.perform.clip import hear
from studio.tasks.perform.performance import perform, perform_file, plan_performance
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.speaker_judge import Judge
from tests.support import run_cli, words


def test_a_woman_s_voice_follows_a_man_s_clip_across_a_silence(studio, shared, speaker_model):
    first, second = (decode(shared / f"speech/ls-3005-163389-000{n}.flac", 24000) for n in (4, 7))
    source = Audio.join([first, Audio.silence(3, 24000), second])
    clip, options = hear(studio, source), SpeechOptions(voice="af_heart")
    done = perform(
        studio,
        clip,
        options,
        "The average man's a coward. [pause 9s] You didn't want to come.",
        context := Context(),
    )
    take = done.audio
    assert len(take.samples) == len(source.samples) and len(done.cues) == 2 and not context.notices
    assert not take.cut(first.seconds + 0.5, first.seconds + 2.5).samples.any()

    again = hear(studio, take)
    assert words(again.heard.text) == words(done.text)
    late = [ours.end_s - its.end_s for ours, its in zip(again.words, clip.words, strict=True)]
    assert np.median(np.abs(late)) <= 0.08
    hz = np.array([analysis.pitch(audio.samples) for audio in (source, take)])
    assert np.corrcoef(np.log(hz[:, hz.all(axis=0)]))[0, 1] > 0.85

    usual = Audio.join(speak(studio, options, "Please carry the boxes inside.", whole=True))
    assert median_pitch_hz(take) == pytest.approx(median_pitch_hz(usual), rel=0.2)
    judge = Judge()
    voice = judge.embed(take)
    assert voice @ judge.embed(usual) > 0.6 and voice @ judge.embed(source) < 0.3


def test_a_whisper_is_refused(studio, recordings):
    spoken = decode(recordings / "reader-2.wav", 24000)
    # Windows shorter than a period hold the formants alone, and random phases make them noise.
    size = np.abs(stft(spoken.samples, nperseg=96)[2])
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(size.shape))
    breath = np.diff(istft(size * phases)[1]).astype(np.float32)
    phrase = Phrase("He was not an ill disposed young man.", Audio(breath, 24000))
    request = PerformRequest(SpeakRequest(""), (phrase,))
    with pytest.raises(BadInput, match="as in a whisper"):
        list(studio.models.call(studio.models.card("kokoro"), Performer.perform, request))


def test_a_clip_without_speech_is_refused(studio):
    hum = Audio(0.1 * np.sin(np.arange(48000, dtype=np.float32) / 20), 24000)
    for audio in (hum, Audio.silence(0, 24000)):
        with pytest.raises(BadInput, match="no speech"):
            hear(studio, audio)


def test_only_kokoro_performs(studio, tmp_path):
    for voice in ("", "alloy", "af_bella(2)+af_nova"):
        assert plan_performance(studio, SpeechOptions(voice=voice)).card.id == "kokoro"
    done = run_cli(
        "perform", "a.wav", "--voice", "en_US-lessac-medium", "-o", "b.wav", home=tmp_path
    )
    assert done.returncode == 1 and "cannot follow a performance" in done.stderr


def test_the_clip_is_not_written_over(fresh_studio, tmp_path):
    (clip := tmp_path / "line.wav").write_bytes(b"mine")
    with pytest.raises(BadInput, match="overwrite"):
        perform_file(fresh_studio(), clip, clip, SpeechOptions())
