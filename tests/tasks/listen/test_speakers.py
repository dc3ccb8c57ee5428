import base64
import json

import numpy as np
import openai
import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.errors import BadInput
from studio.library.voices import Voice
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.speakers import sample
from studio.tasks.listen.transcribe import start_transcription
from studio.text.transcript import Segment
from tests.listening import MODEL, RATE, scene, wav
from tests.support import model_folders, run_cli

pytestmark = pytest.mark.usefixtures("speaker_model")


@pytest.fixture(scope="module")
def call(studio, recordings, tmp_path_factory):
    """Two people by turns, the second in turns of under two seconds; and each turn's end."""
    names = ("reader-2", "caller-2", "reader-5", "caller-3")
    clips = [decode(recordings / f"{name}.wav", RATE) for name in names]
    path = wav(tmp_path_factory.mktemp("call") / "call.wav", scene(studio, *clips))
    return path, [Audio.join(clips[: n + 1]).seconds for n in range(4)]


def test_each_word_gets_its_speaker_and_a_known_voice_is_named(studio, call, recordings):
    path, ends_s = call
    voices = studio.library.voices
    reader = voices.add(Voice("Jane"), decode(recordings / "reader-1.wav"))
    work = start_transcription(studio, path, ListenOptions(model=MODEL, speakers="auto"))
    voices_words = [(w, line.speaker) for line in work.collect().segments for w in line.words]
    voices.delete(reader)
    assert len(voices_words) > 18
    for word, speaker in voices_words:
        turn = sum((word.start_s + word.end_s) / 2 > end_s for end_s in ends_s)
        assert speaker == f"Speaker {turn % 2 + 1}", word
    assert work.voice_matches == {"Speaker 1": "Jane"}


def test_one_speaker_stays_one_in_the_command_s_json(recordings, speaker_model, tmp_path):
    clip = Audio.join(decode(recordings / f"reader-{n}.wav") for n in (1, 2, 3))
    done = run_cli(
        *("transcribe", wav(tmp_path / "a.wav", clip), "--speakers", "auto", "--format", "json"),
        home=tmp_path,
        env={"STUDIO_MODEL_FOLDERS": model_folders(campplus=speaker_model)},
    )
    assert {line["speaker"] for line in json.loads(done.stdout)["segments"]} == {"Speaker 1"}


def test_silence_has_no_speakers_and_a_bad_count_is_refused(studio):
    quiet = Audio.silence(1, RATE)
    assert not start_transcription(studio, quiet, ListenOptions(speakers=2)).collect().segments
    for count in (0, "many", 21, "2.5"):
        with pytest.raises(BadInput, match="auto, or a number from 1 to 20"):
            start_transcription(studio, quiet, ListenOptions(speakers=count))


def test_openai_s_client_gets_speakers_and_probabilities(server, call, recordings):
    create = openai.OpenAI(base_url=f"{server}/v1", api_key="-").audio.transcriptions.create
    encoded = base64.b64encode((recordings / "caller-5.wav").read_bytes()).decode()
    asked = {"file": call[0], "model": MODEL, "response_format": "diarized_json"}
    whole = create(
        **asked,
        known_speaker_names=["Dealer"],
        known_speaker_references=[f"data:audio/wav;base64,{encoded}"],
    )
    openai.types.audio.TranscriptionDiarized.model_validate(whole.to_dict())
    assert list(dict.fromkeys(one.speaker for one in whole.segments)) == ["A", "Dealer"]
    events = [one for one in create(**asked, stream=True) if one.type.endswith("segment")]
    assert [(one.text, one.speaker.replace("B", "Dealer")) for one in events] == [
        (one.text, one.speaker) for one in whole.segments
    ]
    with pytest.raises(openai.BadRequestError, match="data:audio"):
        create(**asked, known_speaker_names=["Dealer"], known_speaker_references=["dealer.wav"])

    short = {"file": recordings / "reader-2.wav", "model": MODEL}
    verbose = create(**short, response_format="verbose_json", timestamp_granularities=["word"])
    assert all(-1 < one.avg_logprob < 0 < one.no_speech_prob < 0.5 for one in verbose.segments)
    assert all(0 < word.probability <= 1 for word in verbose.words)
    plain = create(**short, include=["logprobs"])
    assert "".join(one.token for one in plain.logprobs).strip() == plain.text


def test_a_sample_keeps_the_sound_after_its_last_word_and_none_of_the_next_speaker(tmp_path):
    levels = np.repeat([0, 0.25, 0, 0.25, 0.5], np.multiply([1, 1.3, 1.7, 1, 1], RATE).astype(int))
    path = wav(tmp_path / "talk.wav", Audio(levels.astype(np.float32), RATE))
    turns = [(1, 2, "A"), (2.6, 2.7, "C"), (4, 5, "A"), (5, 6, "B")]
    lines = [Segment(text="Hi.", start_s=a, end_s=b, speaker=name) for a, b, name in turns]
    kept = sample(path, lines, "A").samples
    assert kept.max() < 0.3
    assert (kept > 0.2).sum() / RATE == pytest.approx(1.3 + 0.9, abs=0.01)
