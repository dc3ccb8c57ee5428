import pytest

from studio.audio.clip import Audio
from studio.errors import BadInput, Cancelled, StudioError
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak import verify
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.speech import speak
from studio.text.compare.verdict import Verdict
from tests.listening import MODEL, said
from tests.support import notice_texts, words

SCRIPTED = SpeechOptions(model="scripted")


def test_a_lone_digit_and_short_lines_are_intelligible(studio):
    speech = speak(studio, SpeechOptions(model="kokoro"), "7.\nRain.\nThe river rose all night.")
    heard = words(transcribe(studio, Audio.join(speech), model="whisper-base", language="en").text)
    assert heard[0] in ("7", "seven") and heard[1:] == words("Rain. The river rose all night.")


def test_the_last_of_200_cues_is_where_its_sound_is(scripted_studio):
    studio = scripted_studio()
    speech = speak(studio, SCRIPTED, "One more. [pause 0.3s] " * 200)
    audio, last = Audio.join(speech), speech.cues[-1]
    assert len(speech.cues) == 200
    assert not audio.cut(last.start_s - 0.25, last.start_s).samples.any()
    assert audio.cut(last.start_s, last.start_s + 0.01).samples.any()
    assert audio.seconds - last.end_s == pytest.approx(0.3)


def test_stopping_keeps_no_take(scripted_studio):
    studio = scripted_studio()
    speech = speak(studio, SCRIPTED, "dawdle", keep=True)
    with pytest.raises(Cancelled):
        for _ in speech:
            speech.context.cancel()
    assert studio.library.takes.search() == []
    assert list(studio.scratch.folder.iterdir()) == []


def test_proofing_tries_three_takes_and_reports_what_still_differs(scripted_studio, monkeypatch):
    checked = []

    def check(self, spoken, audio, written):
        checked.append(spoken)
        return Verdict(spoken, "", problems=("wrong",) if "Bad" in spoken else ())

    monkeypatch.setattr(verify.Verifier, "check", check)
    speech = speak(scripted_studio(), SpeechOptions(model="scripted", proof=True), "Good. Bad.")
    assert Audio.join(speech).seconds == 1
    assert checked == ["Good.", "Bad.", "Bad.", "Bad."]
    assert notice_texts(speech.context) == ["Needs review: Bad. (wrong)"]


def test_options_beat_the_preset(studio):
    filled = set_up(studio, SpeechOptions(preset="Audiobook", voice="af_bella")).options
    assert (filled.model, filled.voice, filled.speed) == ("kokoro", "af_bella", 0.95)


def test_a_language_chooses_a_voice_or_names_models_that_have_it(studio):
    assert set_up(studio, SpeechOptions(model="kokoro", language="es")).request.voice == "ef_dora"
    with pytest.raises(BadInput, match=r"63 MB.*models pull piper-ko_KR-kss-medium"):
        set_up(studio, SpeechOptions(model="kokoro", language="ko"))


@pytest.mark.parametrize("text", ["I shall never get there.", "I wish I had not cried."])
def test_an_opening_i_is_not_swallowed(studio, text):
    assert words(transcribe(studio, said(studio, text), model=MODEL).text) == words(text)


@pytest.mark.parametrize(
    ("given", "code"), [("Spanish", "es"), (" spanish", "es"), ("es-MX", "es-MX")]
)
def test_a_language_may_be_named(studio, given, code):
    assert set_up(studio, SpeechOptions(model="kokoro", language=given)).options.language == code


@pytest.mark.parametrize(("text", "n_takes"), [("Raise it.", 1), ("Mute it.", 2)])
def test_only_a_bad_take_is_made_again(scripted_studio, monkeypatch, text, n_takes):
    studio, calls = scripted_studio(), []
    call = studio.models.call
    monkeypatch.setattr(
        studio.models, "call", lambda *given, **more: calls.append(given) or call(*given, **more)
    )
    with pytest.raises(StudioError):
        list(speak(studio, SpeechOptions(model="scripted", proof=True), text))
    assert len(calls) == n_takes


def test_long_pauses_come_in_small_blocks(scripted_studio):
    speech = speak(scripted_studio(), SpeechOptions(model="scripted"), "Hi. " + "[pause 60s]" * 5)
    assert max(chunk.seconds for chunk in speech) <= 1 and speech.seconds == 300.5


def test_speech_is_given_although_its_take_cannot_be_stored(scripted_studio):
    studio = scripted_studio()
    studio.scratch.folder.rmdir()
    speech = speak(studio, SpeechOptions(model="scripted"), "One. Two.", keep=True)
    assert sum(chunk.seconds for chunk in speech) == 1
    (notice,) = notice_texts(speech.context)
    assert "not kept" in notice and speech.take_id is None


@pytest.mark.parametrize(
    ("text", "spoken", "told"),
    [
        ("It rained.[3]", "It rained.", "Note marks"),
        ("It rained.<sup>†</sup>", "It rained.", "Note marks"),
        ("It is a rec-\r\nord.", "It is a record.", "hyphen"),
    ],
)
def test_what_typed_text_loses_is_told(scripted_studio, text, spoken, told):
    studio = scripted_studio()
    speech = speak(studio, SCRIPTED, text)
    (notice,) = notice_texts(speech.context)
    assert [piece.spoken for piece in speech.pieces] == [spoken] and told in notice
    assert notice_texts(speak(studio, SCRIPTED, spoken).context) == []
    assert (
        notice_texts(speak(studio, SpeechOptions(model="scripted", normalise=False), text).context)
        == []
    )
