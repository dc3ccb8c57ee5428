from itertools import permutations

import numpy as np
import pytest

from studio.audio import stretches
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.window import LevelProfile
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.voices.recording import read_recording
from studio.tasks.voices.reference import pick, survey
from studio.tasks.voices.speakers import by_pitch, find_speakers
from tests.listening import RATE, blocks, wav


def conversation(shared, path, *names):
    """The clips with pauses between them, and the time at which each starts."""
    clips = [decode(shared / f"speech/{name}.flac", RATE) for name in names]
    parts = [part for clip in clips for part in (clip, Audio.silence(0.3, RATE))]
    return wav(path, Audio.join(parts)), np.cumsum([0, *(clip.seconds + 0.3 for clip in clips)])


def test_without_the_speaker_model_a_question_and_its_answer_are_not_mixed(fresh_studio, shared):
    studio = fresh_studio(auto_download=False)
    recording = read_recording(studio, shared / "inputs/reports-2/two-people.opus")
    speakers = survey(studio.models, recording, Context())
    assert [notice.code for notice in speakers.unchecked()] == ["speakers_by_pitch"]
    answer, question = (pick(studio, recording, speakers=speakers, speaker=n) for n in (None, 1))
    assert "library" in answer.transcript and "bicycle" not in answer.transcript
    assert "bicycle" in question.transcript and "library" not in question.transcript
    assert "2 people" in answer.warnings[0].message
    assert pick(studio, recording, 0, speakers=speakers).transcript == question.transcript
    with pytest.raises(BadInput, match="no speaker 3"):
        pick(studio, recording, speakers=speakers, speaker=3)


def test_pitch_splits_no_single_reader_and_separates_men_from_women(fresh_studio, shared, tmp_path):
    studio = fresh_studio(auto_download=False)

    def count(*readers):
        names = [p.stem for r in readers for p in sorted(shared.glob(f"speech/ls-{r}-*.flac"))]
        recording = read_recording(studio, conversation(shared, tmp_path / "a.wav", *names)[0])
        return len(find_speakers(studio.models, recording, recording.regions, Context()).numbers)

    assert [count(reader) for reader in (367, 1688, 1998, 2414, 3005)] == [1] * 5
    assert [count(woman, man) for woman in (367, 1998) for man in (2414, 3005)] == [2] * 4


def test_the_speaker_model_separates_two_men(studio, speaker_model, shared, tmp_path):
    names = "ls-2414-128291-0001", "ls-3005-163389-0006", "ls-2414-128291-0005"
    path, starts_s = conversation(shared, tmp_path / "men.wav", *names)
    recording = read_recording(studio, path)
    speakers = survey(studio.models, recording, Context())
    assert speakers.numbers == [1, 2] and not speakers.unchecked()
    # The window is dragged across the change of speaker.
    draft = pick(studio, recording, starts_s[1] - 4.5, speakers=speakers)
    assert draft.speaker == 1 and draft.start_s + draft.audio.seconds < starts_s[1] + 0.4
    draft = pick(studio, recording, speakers=speakers, speaker=2)
    assert starts_s[1] <= draft.start_s < draft.start_s + draft.audio.seconds <= starts_s[2]


def test_the_speaker_model_knows_a_reader_again(studio, speaker_model, shared, tmp_path):
    def examine(reader, known):
        names = [path.stem for path in sorted(shared.glob(f"speech/ls-{reader}-*.flac"))[:3]]
        recording = read_recording(studio, conversation(shared, tmp_path / "a.wav", *names)[0])
        voice = decode(shared / f"speech/speakers/{known}/reference.flac").cut(0, 8)
        found = find_speakers(studio.models, recording, recording.regions, Context(), voice)
        return found.numbers, found.match

    assert [examine(one, one) for one in (367, 1688, 1998, 2414, 3005)] == [([1], 1)] * 5
    assert examine(1998, 367) == ([1], None)


@pytest.mark.parametrize(("known_hz", "other_hz"), list(permutations((110, 210))))
def test_a_known_voice_is_matched_by_pitch(known_hz, other_hz):
    phrases = [(0, 2), (3, 5), (6, 6.4), (7, 9)]
    found = by_pitch(phrases, [other_hz, known_hz, None, other_hz], known_hz + 5)
    assert [turn.speaker for turn in found.turns] == [1, 2, 2, 1] and found.match == 2
    assert by_pitch(phrases, [other_hz] * 4, known_hz).match is None


def test_stretches_are_cut_at_quiet_points_and_read_exactly():
    levels = np.full(600, -20.0)
    levels[[170, 390]] = -60
    profile = LevelProfile(levels, np.zeros(600, np.float32), 30)
    spans = list(stretches.split(profile, [(0, 30)], 12))
    np.testing.assert_allclose(spans, [(0, 8.525), (8.525, 19.525), (19.525, 30)])
    audio = Audio(np.arange(30_000, dtype=np.float32), 1000)
    spans = [(0, 0.5), (0.4, 2), (17, 19.5), (29, 31)]
    for span, part in zip(spans, stretches.read(blocks(audio, 700), spans), strict=True):
        assert np.array_equal(part.samples, audio.cut(*span).samples)
