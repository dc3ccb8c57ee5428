"""One plan chooses the model, the voice and the language, and previews show it."""

import pytest

from studio.hardware.assumed import assume
from studio.tasks.projects.casting import NARRATOR, cast_candidates, role
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.speech import preview, speak
from tests.support import notice_texts

QWEN = "qwen3-tts-0.6b-customvoice"


@pytest.mark.parametrize("voice", ["ff_siwis(2)+ef_dora", "Siwis", "narrateur", "alloy"])
def test_the_preview_is_what_is_spoken(studio, fresh_studio, voice):
    own = fresh_studio(voice_aliases={"narrateur": "ff_siwis", "alloy": "ff_siwis"})
    options = SpeechOptions(voice=voice)
    pieces, notices = preview(own, options, "Chapitre 21.")
    speech = speak(own, options, "Chapitre 21.")
    assert (pieces, list(map(str, notices))) == (speech.pieces, notice_texts(speech.context))
    assert "vingt et un" in pieces[0].spoken


def test_planning_downloads_and_loads_nothing(fresh_studio, monkeypatch):
    studio = fresh_studio(auto_download=True)
    studio.models.is_ready = lambda card: False
    monkeypatch.setattr(studio.jobs, "start", lambda *_: pytest.fail("a job was started"))
    for voice, text, language in [
        ("af_bella+af_nova", "Hello.", "en"),
        ("", "学校へ行く。", "ja"),
        ("de_DE-thorsten-medium", "Guten Tag.", "de"),
    ]:
        plan = plan_speech(studio, SpeechOptions(voice=voice), text)
        assert (plan.options.language, plan.refusal) == (language, None)
    assert not studio.models.workers()


def test_a_preview_tells_why_the_speech_would_be_refused(fresh_studio):
    _, (refusal,) = preview(fresh_studio(), SpeechOptions(voice="af_bela"), "Hello.")
    assert "Did you mean 'af_bella'" in refusal.message


def test_qwens_voices_have_genders_so_a_cast_alternates(fresh_studio):
    studio = fresh_studio()
    studio.machine.facts = assume("cpu")
    narrator = role(studio, {NARRATOR: {"model": QWEN, "language": "zh"}}, NARRATOR)
    assert cast_candidates(studio.models, narrator)[1][:4] == [
        "vivian",
        "uncle_fu",
        "serena",
        "dylan",
    ]
