import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.errors import StudioError
from studio.hardware.assumed import assume
from studio.library.voices import Voice
from studio.models import trial
from studio.tasks.speak import prepare
from studio.tasks.speak.language_support import with_advice
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.voices import zero_shot
from tests.support import notice_texts

BASE, STOCK = "qwen3-tts-0.6b-base", "qwen3-tts-0.6b-customvoice"
BEST = "first_load_check = true\nrank = { speak = { cpu = 99, gpu = 99 } }\n"


def test_auto_passes_over_a_model_that_says_the_wrong_words(studio, scripted_studio):
    local = scripted_studio(BEST)
    local.models._verdicts.forget(local.models.card("scripted"))
    choice = local.models.prepare(local.models.select("speak"), context := Context())
    assert choice.card.id == "kokoro"
    (notice,) = notice_texts(context)
    assert "Scripted failed its first-load check" in notice and "Using Kokoro" in notice
    local.models._workers.close()
    assert local.models.prepare(local.models.select("speak")) == choice
    named = local.models.prepare(
        local.models.select("speak", model="scripted"), context := Context()
    )
    assert named.card.id == "scripted" and context.notices[0].code == "check_failed"


def test_the_right_words_pass_unless_they_come_too_slowly(studio, monkeypatch):
    card = studio.models.card("kokoro").model_copy(update={"first_load_check": True})
    clock = iter([0, 0.1, 0, 600])
    monkeypatch.setattr(trial, "perf_counter", lambda: next(clock))
    for slow in (False, True):
        fault = studio.models._checks.fault(card, Context())
        studio.models._verdicts.forget(card)
        assert "slower than real time" in fault.message if slow else fault is None


@pytest.fixture
def with_zero_shot(fresh_studio, tmp_path, monkeypatch):
    """A CPU on which Qwen3-TTS 0.6B says the right words, at a cost that the test gives."""

    def made(rtf, **settings):
        folders = dict.fromkeys([BASE, STOCK], tmp_path / "weights")
        studio = fresh_studio(model_folders=folders, cache_dir=tmp_path / "cache", **settings)
        studio.machine.facts = assume("cpu")
        for name in studio.models.card(BASE).files:
            (folders[BASE] / name).parent.mkdir(parents=True, exist_ok=True)
            (folders[BASE] / name).touch()
        monkeypatch.setattr(studio.models._checks, "_first_load", lambda *_: trial.Result(rtf=rtf))
        monkeypatch.setattr(prepare, "await_enrolment", lambda *_: [])
        if not studio.library.voices.all():
            studio.library.voices.add(Voice("Mine", "en", "Hi."), Audio(np.ones(8, "f4"), 24000))
        return studio

    return made


def speaker(studio, text="Good morning to you all.", voice="Mine", model="", **how):
    speech = speak(studio, SpeechOptions(voice=voice, model=model), text, **how)
    return speech.setup.card.id, " ".join(notice_texts(speech.context))


def test_a_slow_zero_shot_model_passes_and_is_left_out_of_live_speech_alone(studio, with_zero_shot):
    local = with_zero_shot(1.6)
    model, notice = speaker(local)
    assert model == "kokoro" and "slower than real time here" in notice
    assert speaker(local, whole=True) == speaker(local, keep=True) == (BASE, "")
    assert speaker(local, model=BASE) == (BASE, "")
    assert speaker(local, voice="", whole=True) == ("kokoro", "")
    assert "took it 16 s" in zero_shot.describe(local, zero_shot.best_model(local))
    # The pace in 8 bits says nothing of the pace without them.
    plain = with_zero_shot(1.6, dtype="float32")
    assert "not measured yet" in zero_shot.describe(plain, zero_shot.best_model(plain))
    launches = (
        one.models._launcher.launch(one.models.card(BASE), "main") for one in (local, plain)
    )
    assert [launch.spec.compute.int8 for launch in launches] == [True, False]


def test_a_quick_zero_shot_model_speaks_live_but_not_a_language_that_it_lacks(
    studio, with_zero_shot
):
    local = with_zero_shot(0.7)
    assert speaker(local) == (BASE, "")
    assert speaker(local, "नमस्ते, आप कैसे हैं?", whole=True) == ("kokoro", "")


def test_a_clone_is_told_of_the_download_that_speaks_its_language(fresh_studio):
    local = fresh_studio()
    local.machine.facts = assume("cpu")

    def advice(language, cloned=False):
        return with_advice(local.models, "No.", language, cloned)

    assert advice("de").message.startswith("No. Piper") and advice("de").action.kind == "download"
    assert advice("de", True).message.startswith("No. Qwen3-TTS 0.6B Base speaks it in a clone")
    assert advice("pl", True) == advice("pl")


@pytest.mark.parametrize("rtf", [0.5, 2.0])
def test_a_slow_model_is_heard_a_whole_sentence_at_a_time(scripted_studio, rtf):
    local = scripted_studio()
    local.models._verdicts.remember(local.models.card("scripted"), "first-load", "", rtf=rtf)
    options, heard = SpeechOptions(model="scripted"), []
    assert Audio.join(speak(local, options, "One thing. And another.")).seconds == 1
    with pytest.raises(StudioError, match="halfway"):
        heard.extend(speak(local, options, "Raise."))
    assert len(heard) == (rtf < 1)
