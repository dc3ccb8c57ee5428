"""What programs written for OpenAI, Kokoro-FastAPI, Speaches and Open WebUI send."""

import io
from urllib.parse import unquote

import httpx
import numpy as np
import openai
import pytest
import soundfile
from openai.types.audio import Voice, VoiceConsent, VoiceDeleted

from studio.api.compat import open_webui
from studio.api.compat.model_names import own_model
from studio.context import Context
from studio.errors import BadInput
from studio.settings import load_settings
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.voices.collection import blend
from tests.listening import MODEL, THURSDAY, TWO_LINES, scene, wav
from tests.support import notice_texts, words

KEY = "a long secret"


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server}/v1", api_key="any") as client:
        yield client


@pytest.fixture(scope="module")
def web(server):
    with httpx.Client(base_url=server, timeout=120, trust_env=False) as client:
        yield client


def say(web, path="/v1/audio/speech", **body):
    reply = web.post(path, json={"input": "Hello.", "response_format": "wav", **body})
    assert reply.is_success, reply.text
    return *soundfile.read(io.BytesIO(reply.content)), notice(reply)


def notice(reply):
    return unquote(reply.headers.get("X-Studio-Notice", ""))


def test_hints_reach_the_model_and_what_is_not_honoured_is_told(studio, client, tmp_path):
    path = wav(tmp_path / "a.wav", scene(studio, "Ask Katelyn Smyth about it."))
    reply = client.audio.transcriptions.with_raw_response.create(
        model="Systran/faster-whisper-base",
        file=path,
        languages=["en", "de"],
        keywords=["Katelyn Smyth"],
        temperature=0.7,
        chunking_strategy="auto",
    )
    heard = reply.parse()
    assert "Katelyn Smyth" in heard.text
    assert [language.code for language in heard.languages] == ["en"]
    assert notice(reply) == "These fields have no effect here: `temperature`."
    assert reply.request_id.startswith("req_")
    with pytest.raises(openai.BadRequestError, match="Klingon"):
        client.audio.transcriptions.create(model=MODEL, file=path, languages=["Klingon"])


def test_a_lasting_fault_is_not_tried_again(client):
    with pytest.raises(openai.InternalServerError) as refused:
        client.audio.speech.create(model="voxtral-tts", voice="default", input="Hello.")
    assert refused.value.request_id
    assert refused.value.response.request.headers["x-stainless-retry-count"] == "0"


def test_a_consent_recording_then_a_voice_by_its_id(studio, client, tmp_path, monkeypatch):
    # Learning the voice takes a minute, and has tests of its own.
    monkeypatch.setattr("studio.tasks.voices.clone.enrol", lambda *_: [])
    path, consents = wav(tmp_path / "a.wav", scene(studio, TWO_LINES)), client.audio.voice_consents
    first, second = (consents.create(name=n, language="en-US", recording=path) for n in "AB")
    VoiceConsent.model_validate(first.to_dict())
    assert consents.update(first.id, name="Ada").name == consents.retrieve(first.id).name == "Ada"
    assert [consent.id for consent in consents.list(limit=1)] == [second.id, first.id]
    voice = client.audio.voices.create(name="Ada by API", consent=first.id, audio_sample=path)
    Voice.model_validate(voice.to_dict())
    assert f"'Ada' ({first.id})" in studio.library.voices.get(voice.id).consent
    assert VoiceDeleted.model_validate(client.audio.voices.delete(voice.id).to_dict()).deleted
    assert all(consents.delete(consent.id).deleted for consent in (first, second))
    with pytest.raises(openai.NotFoundError, match="no consent recording"):
        client.audio.voices.create(name="Ada by API", consent=first.id, audio_sample=path)
    with pytest.raises(openai.BadRequestError):
        consents.create(name="Text", language="en", recording=b"no sound")


@pytest.mark.parametrize(
    ("name", "job", "meant"),
    [
        ("hexgrad/Kokoro-82M", "speak", "kokoro"),
        ("speaches-ai/Kokoro-82M-v1.0-ONNX-int8", "speak", "kokoro"),
        ("speaches-ai/piper-en_US-john-medium", "speak", "piper-john"),
        ("base", "transcribe", "whisper-base"),
        ("Systran/faster-whisper-tiny.en", "live", "whisper-tiny"),
        ("whisper", "transcribe", None),
        ("gpt-live-transcribe", "live", None),
        ("nothing", "transcribe", "nothing"),
    ],
)
def test_other_servers_model_ids(fresh_studio, name, job, meant):
    assert own_model(fresh_studio().models, name, job, Context(on_notice=pytest.fail)) == meant


def test_a_whisper_that_is_not_here_gives_way_with_a_notice(fresh_studio):
    name, context = "Systran/faster-whisper-large-v3", Context()
    model = own_model(fresh_studio().models, name, "transcribe", context)
    (told,) = notice_texts(context)
    assert model is None and told.startswith("whisper-large-v3 is not on this computer")


def test_only_a_listed_name_or_one_that_means_a_card_is_described(scripted_studio, serve_api):
    studio = scripted_studio()
    mine = studio.models.card("scripted").model_copy(update={"id": "gpt-4o-mine"})
    studio.catalog.cards[mine.id] = mine
    assert own_model(studio.models, mine.id, "speak") == mine.id
    api = serve_api(studio)
    for name in ("", "whisper-medium", "gpt-4o-unheard-of"):
        assert api.get(f"/v1/models/{name}").status_code == 404
    meant = {"tts-1": "tts-1", "hexgrad/Kokoro-82M": "kokoro", mine.id: mine.id}
    assert {name: api.get(f"/v1/models/{name}").json()["id"] for name in meant} == meant


def test_languages_beside_a_presets_and_missing_logprobs_are_told(
    studio, client, tmp_path, monkeypatch
):
    # As from a model that gives its words no probability.
    monkeypatch.setattr("studio.api.routes.transcriptions.logprobs", lambda words: [])
    preset = studio.catalog.presets.save("In English", "listen", language="en")
    reply = client.audio.transcriptions.with_raw_response.create(
        model=MODEL,
        file=wav(tmp_path / "a.wav", scene(studio, THURSDAY)),
        languages=["de", "fr"],
        include=["logprobs"],
        extra_body={"preset": "In English"},
    )
    studio.catalog.presets.delete(preset)
    assert notice(reply) == (
        "`languages` has no effect, since the preset names English. Whisper base gives no logprobs."
    )


def test_a_mix_is_a_blend_that_is_not_stored(studio):
    setup = set_up(studio, SpeechOptions(voice="bf_emma(2) + nova + bf_emma(.5)"))
    assert setup.request.blend == {"bf_emma": 2.5, "af_nova": 1}
    assert set_up(studio, setup.options).request == setup.request
    for bad, told in [("af_bella+", "Cannot read"), ("nova(0)+echo", "above 0"), ("a+b", "'a'")]:
        with pytest.raises(BadInput, match=told):
            set_up(studio, SpeechOptions(voice=bad))


def test_a_setting_points_a_name_at_a_voice_a_mix_or_a_preset(studio, fresh_studio):
    own = fresh_studio(voice_aliases={"alloy": "Duo", "Echo": "skim", "ash": "af_bella+af_nova"})
    duo = blend(own, "Duo", {"af_bella": 1, "bf_emma": 1})
    assert set_up(own, SpeechOptions(voice="alloy")).options.voice == duo.id
    assert set(set_up(own, SpeechOptions(voice="ash")).request.blend) == {"af_bella", "af_nova"}
    skim = set_up(own, SpeechOptions(voice="echo", speed=1.0)).options
    assert skim.speed == own.catalog.presets.get("skim", "speak").speed != 1


def test_kokoro_fastapis_and_speaches_fields(web):
    mix = {"model": "hexgrad/Kokoro-82M", "voice": "af_bella(2)+af_nova", "lang_code": "a"}
    plain, rate, told = say(web, **mix, return_download_link=False)
    assert (rate, told) == (24000, "")
    quiet, rate, told = say(web, **mix, sample_rate=8000, volume_multiplier=0.5, ssml=True)
    assert rate == 8000 and len(quiet) == pytest.approx(len(plain) / 3, rel=0.02)
    assert np.std(quiet) == pytest.approx(np.std(plain) / 2, rel=0.15)
    assert "`ssml`" in told
    _, rate, told = say(web, input="…", response_format="mp3", sample_rate=8000, stream=False)
    assert rate == 8000
    _, _, told = say(web, input="…", response_format="opus", sample_rate=44100)
    assert "at 48000 Hz" in told


@pytest.mark.parametrize(("text", "seconds"), [("😊", 0.25), ("---", 0.25), ("[pause:2s]", 2)])
def test_a_sentence_without_words_is_a_moment_of_silence(web, text, seconds):
    samples, rate, told = say(web, input=text, voice="alloy")
    assert len(samples) == seconds * rate and not samples.any() and "silence" in told


def test_open_webui_lists_speaks_and_listens(studio, web, tmp_path):
    voices = {v["id"]: v["name"] for v in web.get(open_webui.VOICES).json()["voices"]}
    assert "British" in voices["bf_emma"]
    models = [model["id"] for model in web.get(open_webui.MODELS).json()["models"]]
    assert models[0] == "auto" and "kokoro" in models
    assert not {MODEL, "voxtral-tts", "smollm2-135m"} & set(models)
    assert [model["id"] for model in web.get("/open-webui/v1/models").json()["data"]] == models
    body = {"model": "auto", "voice": "bf_emma", "input": THURSDAY}
    sound = web.post("/open-webui/v1/audio/speech", json=body).content
    heard = web.post(
        "/open-webui/v1/audio/transcriptions", data={"model": MODEL}, files={"file": sound}
    )
    assert words(heard.json()["text"]) == words(THURSDAY)


def test_a_container_follows_the_remedy_and_its_pass_opens_only_the_listings(
    web, fresh_studio, serve_api, monkeypatch
):
    container = {"Host": "host.docker.internal:7860"}
    remedy = web.get(open_webui.VOICES, headers=container).json()["error"]["message"]
    assert all(part in remedy for part in ("STUDIO_ALLOWED_HOSTS", "STUDIO_API_KEY", "--host"))
    monkeypatch.setenv("STUDIO_ALLOWED_HOSTS", "host.docker.internal")
    api = serve_api(fresh_studio(api_key=KEY))
    api.headers.update(container)
    base = open_webui.base_path(KEY.encode())
    assert api.get(f"{base}/audio/voices").is_success and api.get(f"{base}/audio/models").is_success
    assert "PASS" in api.get(open_webui.VOICES).json()["error"]["message"]
    refused = [
        api.get(f"{open_webui.base_path(b'')}/audio/voices"),
        api.get(f"{base}/audio/voice_consents"),
        api.post(f"{base}/audio/speech", json={"input": "Hello."}),
    ]
    assert [reply.status_code for reply in refused] == [401] * 3
    assert api.post(f"{base}/audio/voices", data={"name": "A"}).status_code == 405
    assert api.get(f"{base}/audio/voice_consents", auth=("", KEY)).is_success


@pytest.mark.parametrize("written", ['["a.lan", "::1"]', "a.lan,::1", "[a.lan, ::1]"])
def test_a_list_of_names_survives_any_shell(monkeypatch, written):
    monkeypatch.setenv("STUDIO_ALLOWED_HOSTS", written)
    assert load_settings().allowed_hosts == ["a.lan", "::1"]
