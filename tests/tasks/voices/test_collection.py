import json
import zipfile

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.errors import BadInput
from studio.library.voices import Voice
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.speech import speak
from studio.tasks.voices import collection
from studio.tasks.voices.exchange import export_voice, import_voice
from tests.scripted_engine import tone

MINE = Voice("Zoë <b>/..", transcript="Hello.", consent="It is mine.", consented_at="2026-01-01")


@pytest.fixture
def exported(fresh_studio, tmp_path):
    studio = fresh_studio()
    export_voice(studio, studio.library.voices.add(MINE, tone(3)), tmp_path / "a.voice")
    return studio, tmp_path / "a.voice"


def rewritten(path, **changes):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in members.items():
            new.writestr(name, data)
    return path


def test_a_voice_travels_whole_and_stray_members_go_nowhere(exported, fresh_studio, tmp_path):
    _, path = exported
    other = fresh_studio(home=tmp_path / "other")
    voice = import_voice(other, rewritten(path, **{"../../stray.txt": "x"}))
    assert (voice.name, voice.transcript, voice.consent) == (MINE.name, "Hello.", MINE.consent)
    heard = other.library.voices.reference(voice, "kokoro").audio
    np.testing.assert_allclose(heard.samples, tone(3).samples, atol=1e-4)
    assert not list(tmp_path.parent.rglob("stray.txt"))
    with pytest.raises(BadInput, match="already have"):
        import_voice(other, path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"voice.json": json.dumps({"format": 2})}, "format"),
        ({"reference.wav": "no audio"}, "damaged"),
        ({"reference.wav": bytes(50_000_000)}, "too large"),
    ],
    ids=["newer", "not audio", "swollen"],
)
def test_a_bad_file_is_refused_and_adds_nothing(exported, changes, cause):
    studio, path = exported
    with pytest.raises(BadInput, match=cause):
        import_voice(studio, rewritten(path, **changes), "Another")
    assert len(studio.library.voices.all()) == 1


def test_the_routes_list_and_delete_a_voice_by_its_name(exported, serve_api):
    studio, _ = exported
    api = serve_api(studio)
    collection.rename(studio, MINE.name, "Zoë #1?")
    (listed,) = api.get("/v1/audio/voices").json()["uploaded_voices"]
    assert (listed["name"], listed["consent"]) == ("Zoë #1?", MINE.consent)
    refused = api.post(
        "/v1/audio/voices", data={"name": "B", "consent": "no"}, files={"audio_sample": b"x"}
    )
    assert refused.status_code == 400 and "consent" in refused.text
    assert api.delete("/v1/audio/voices/Zo%C3%AB%20%231%3F").json()["success"]
    assert not list(studio.settings.home.rglob("reference.wav"))


def test_an_imported_voice_is_known_again_to_its_presets_and_takes(exported, tmp_path):
    studio, path = exported
    voices, takes = studio.library.voices, studio.library.takes
    voice = voices.get(MINE.name)
    (tmp_path / "take.flac").touch()
    takes.add("a1", tmp_path / "take.flac", "Hello.", 1, {"voice": voice.id})
    studio.catalog.presets.save("Mine", "speak", voice=voice.id)
    voices.delete(collection.rename(studio, voice.name, "Renamed"))
    assert [take.id for take in takes.search("renamed")] == ["a1"]
    back, copy = import_voice(studio, path, "Back"), import_voice(studio, path, "Copy")
    assert plan_speech(studio, SpeechOptions(preset="Mine")).voice.own == back
    assert takes.get("a1").settings["voice"] == "Back" and copy.id != back.id


def test_a_voice_named_like_a_stock_voice_does_not_replace_it(scripted_studio):
    studio = scripted_studio()
    preset = studio.catalog.presets.save("Beep", "speak", voice="tone")
    with pytest.raises(BadInput, match="“Beep” uses the stock voice"):
        collection.blend(studio, "Tone", {"af_bella": 1, "am_onyx": 1})
    studio.catalog.presets.delete(preset)
    mine = collection.blend(studio, "Tone", {"af_bella": 1, "am_onyx": 1})
    (stock,) = (voice for voice in collection.list_voices(studio) if voice.model == "scripted")
    assert plan_speech(studio, SpeechOptions(voice="tone")).voice.own == mine
    speech = speak(studio, SpeechOptions(voice=stock.name), "Hi.", keep=True)
    assert Audio.join(speech).seconds and speech.setup.card.id == "scripted"
    take = studio.library.takes.get(speech.take_id)
    assert (take.voice_id, take.settings["voice"]) == ("", "scripted/tone")


def test_a_blend_lies_between_its_parts(studio):
    from studio.engines.kokoro.adapt.analysis import pitch

    def hz(voice):
        found = pitch(
            Audio.join(speak(studio, SpeechOptions(voice=voice), "Good morning.")).samples
        )
        return np.median(found[found > 0])

    mix = collection.blend(studio, "Duet", {"af_bella": 1, "am_onyx": 1})
    assert hz("am_onyx") + 15 < hz("Duet") < hz("af_bella") - 15
    studio.library.voices.delete(mix)


def test_stock_voices_filter_by_language(studio):
    assert {voice.name[0] for voice in collection.list_voices(studio, "es")} == {"e"}
