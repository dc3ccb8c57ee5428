import json

import numpy as np
import pytest

from studio.audio import quality
from studio.audio.decode import decode
from studio.audio.resample import resample
from studio.context import Context
from studio.errors import Cancelled
from studio.sdk import SpeechStudio
from studio.tasks.speak.enrol import is_enrolled, latest_work
from studio.tasks.voices.clone import CONSENT, clone, keep
from studio.tasks.voices.collection import preview
from studio.tasks.voices.recording import RATE
from studio.tasks.voices.reference import Draft
from studio.tasks.voices.refine import refine
from tests.listening import TWO_LINES, said
from tests.speaker_judge import FOLDER, Judge
from tests.support import need, run_cli, words

NEW = "Please carry the heavy boxes into the garage before it starts to rain this evening."


def test_a_clone_is_nearer_its_own_speaker_than_the_four_others(studio, shared, tmp_path):
    need(FOLDER.exists(), "run tests/environments/speaker_judge.py")
    speakers = shared / "speech/speakers"
    options = ["--name", "Reader", "--consent", "--json"]
    done = run_cli("clone", speakers / "3005/reference.flac", *options, home=tmp_path, check=True)
    made = json.loads(done.stdout)
    assert 6 < decode(tmp_path / made["reference"]).seconds <= 8
    with SpeechStudio(tmp_path) as own:
        take, quick = (own.speak(NEW, voice="reader", speed=speed) for speed in (1, 1.5))
        assert words(own.transcribe(take, model="whisper-base").text) == words(NEW)
        acted = own.perform(line := shared / "speech/ls-1998-15444-0007.flac", voice="reader")
    judge = Judge()
    voice = judge.embed(take)
    assert judge.embed(acted) @ voice > 0.3 + judge.embed(acted) @ judge.embed(decode(line))
    scores = {p.parent.name: judge.embed(decode(p)) @ voice for p in speakers.glob("*/other.flac")}
    assert scores.pop("3005") > max(0.4, *scores.values())
    assert quick.seconds < 0.8 * take.seconds
    assert quality.speech_level_db(take) == pytest.approx(-22, abs=3)
    # The reference has nothing above 8 kHz, and the clone must not learn that.
    assert quality.bandwidth_hz(take) > 10_000 and np.abs(take.samples).max() < 1


def test_cancelling_leaves_nothing(studio, fresh_studio):
    own, fractions = fresh_studio(), []

    def cancel(fraction, message):
        fractions.append(fraction)
        context.cancel()

    draft = Draft(resample(said(studio, TWO_LINES), RATE), TWO_LINES, "en")
    with pytest.raises(Cancelled):
        clone(own, draft, "Gone", CONSENT, context=(context := Context(cancel)))
    assert fractions and own.library.voices.all() == []
    assert not list(own.settings.home.rglob("reference.wav"))


@pytest.mark.parametrize(("flags", "cause"), [([], "consent"), (["--consent"], "a.wav")])
def test_a_refusal_is_one_clear_message_and_leaves_no_voice(tmp_path, flags, cause):
    (tmp_path / "a.wav").write_text("This is no audio.")
    done = run_cli("clone", tmp_path / "a.wav", "--name", "X", *flags, home=tmp_path / "home")
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.rglob("reference.wav"))


def test_refining_changes_a_voice_only_once_it_has_finished(studio, fresh_studio):
    own = fresh_studio()
    card = own.models.card("kokoro")
    brief = card.options | {"steps": 2, "extended_steps": 2}
    own.catalog.cards["kokoro"] = card.model_copy(update={"options": brief})
    draft = Draft(resample(said(studio, TWO_LINES), RATE), TWO_LINES, "en")
    voice, _ = keep(own, draft, "Mine", CONSENT, Context())
    assert not is_enrolled(own.library.voices, voice, card)
    # Speaking learns it first, as work whose progress others can see.
    quick = decode(preview(own, "Mine")).samples
    assert latest_work(own.jobs, voice).state == "done"

    context = Context(lambda fraction, _: fraction > 0.3 and context.cancel())
    with pytest.raises(Cancelled):
        refine(own, voice, [], context)
    assert np.array_equal(decode(preview(own, "Mine")).samples, quick)
    done = refine(own, voice, [], Context())
    assert done.in_use and done.result.seconds == pytest.approx(voice.seconds, abs=0.1)
    assert not np.array_equal(decode(preview(own, "Mine")).samples, quick)
