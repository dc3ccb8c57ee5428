"""`auto` once Parakeet is downloaded, and the offer until then."""

import json

import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.context import Context
from studio.engines.protocols.asr import RATE
from studio.hardware.assumed import assume
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.offers import best_download, offer_once
from studio.tasks.listen.options import ListenOptions, plan_listening
from studio.tasks.listen.transcribe import start_transcription
from tests.support import PARAKEET, run_cli, words

SMALL, TURBO = "whisper-small", "whisper-large-v3-turbo"


@pytest.fixture
def having(fresh_studio, tmp_path):
    """Make a CPU studio in which only these recognisers, and Whisper base, seem downloaded."""
    whole = tmp_path / "whole"
    whole.mkdir()
    for name in ("config", "generation_config", "tokenizer", "tokenizer_config"):
        (whole / f"{name}.json").touch()
    (whole / "model.safetensors").touch()

    def made(*models, device="cpu"):
        folders = dict.fromkeys([*models, "whisper-base"], whole)
        empty = {"weights_dir": tmp_path / "hub", "cache_dir": tmp_path / "cache"}
        return fresh_studio(model_folders=folders, device=device, **empty)

    return made


def chosen(studio, job="transcribe", **options):
    return plan_listening(studio, job, ListenOptions(**options)).card


@pytest.mark.parametrize("job", ["transcribe", "live"])
def test_auto_takes_parakeet_for_what_it_can_do(having, job):
    studio = having(PARAKEET)
    assert chosen(studio, job).id == chosen(studio, job, language="de").id == PARAKEET
    for lacking in ({"language": "zh"}, {"language": "el"}, {"translate": True}):
        assert chosen(studio, job, **lacking).id == "whisper-base"
    assert chosen(studio, job, languages=["en", "ja"]).id == "whisper-base"
    assert chosen(studio, job, preset="Quickest").id == "whisper-base"


def test_the_card_lists_the_languages_that_the_engine_keeps(having):
    from studio.engines.parakeet.languages import LANGUAGES

    assert set(having().models.card(PARAKEET).languages) == LANGUAGES


def test_other_languages_go_to_the_whisper_that_auto_took_before(having):
    models = having(PARAKEET, SMALL, TURBO).models
    assert models.engine_spec(models.card(PARAKEET)).companion.model == SMALL
    assert models.engine_spec(models.card(PARAKEET), "live").companion.model == "whisper-base"


def test_more_accurate_is_never_worse_than_balanced_or_whisper_small(having):
    assert chosen(having(SMALL), "live", preset="More accurate").id == SMALL
    studio = having(PARAKEET, SMALL)
    card = chosen(studio, "live", preset="More accurate")
    assert (card.id, studio.models.engine_spec(card, "live").companion.model) == (PARAKEET, SMALL)
    assert chosen(studio, "live", preset="More accurate", language="zh").id == SMALL


def test_the_offer_follows_the_language(having):
    def offered(studio, **options):
        needs = plan_listening(studio, "transcribe", ListenOptions(**options)).selection.needs
        card = best_download(studio.models, "transcribe", needs)
        return card and card.id

    assert offered(having()) == having().models.offers()["live"].id == PARAKEET
    assert offered(having(), language="zh") == offered(having(), translate=True) == SMALL
    assert offered(having(PARAKEET)) is None


def test_the_command_makes_no_offer_that_would_not_help(having, tmp_path):
    def offer(studio, language, **options):
        plan = plan_listening(studio, "transcribe", ListenOptions(**options))
        return offer_once(studio.models, tmp_path, plan, language)

    studio = having()
    assert offer(studio, "zh") is offer(studio, "de", translate=True) is None
    assert offer(studio, "en", model="whisper-base") is offer(having(PARAKEET), "en") is None
    assert "2.5 GB" in offer(studio, "de").message
    assert offer(studio, "de") is None


def test_the_command_offers_on_standard_error_and_keeps_a_vocabulary(studio, shared, tmp_path):
    done = run_cli("transcribe", shared / "speech/lj-LJ001-0002.flac", home=tmp_path)
    assert f"models pull {PARAKEET}" in done.stderr
    assert "Parakeet" not in done.stdout
    run_cli("vocabulary", "add", "Dún Laoghaire", "kubectl", home=tmp_path, check=True)
    listed = run_cli("vocabulary", "list", "--json", home=tmp_path)
    assert json.loads(listed.stdout) == ["Dún Laoghaire", "kubectl"]


def test_the_vocabulary_reaches_every_request(having, serve_api):
    client = serve_api(studio := having())
    assert client.post("/v1/audio/vocabulary", json={"terms": ["Zoë", "C++"]}).json()["added"] == 2
    client.post("/v1/audio/vocabulary/import", files={"file": ("terms.txt", b"Niamh\n")})
    client.delete("/v1/audio/vocabulary", params={"term": "c++"})
    assert client.get("/v1/audio/vocabulary").json()["terms"] == ["Niamh", "Zoë"]
    for job in ("transcribe", "live"):
        assert plan_listening(studio, job, ListenOptions()).hints.terms == ("Niamh", "Zoë")


@pytest.mark.parametrize(
    ("clip", "language", "phrase"),
    [("jfk", "en", "ask not what your country"), ("aishell-BAC009S0724W0121", "zh", "市")],
)
def test_auto_transcribes_any_language(parakeet_studio, shared, clip, language, phrase):
    work = start_transcription(parakeet_studio, shared / f"speech/{clip}.flac")
    transcript = work.collect()
    assert (work.plan.card.id, transcript.language) == (PARAKEET, language)
    assert phrase in " ".join(words(transcript.text))


@pytest.fixture(scope="module")
def hesitant(shared):
    """Spontaneous speech, with fillers."""
    return decode(shared / "speech/mfa-cold_corpus.flac", RATE).cut(0, 9)


def test_fillers_are_in_the_words_but_not_the_text(parakeet_studio, hesitant):
    def heard(**options):
        wanted = ListenOptions(**options)
        return start_transcription(parakeet_studio, hesitant, wanted, words=True).collect()

    clean, verbatim = heard(), heard(verbatim=True)
    fillers = [word for line in clean.segments for word in line.words if word.filler]
    assert fillers
    assert not {"um", "uh"} & set(words(clean.text))
    assert len(words(verbatim.text)) == len(words(clean.text)) + len(fillers)


def test_captions_leave_fillers_out_and_store_them(parakeet_studio, hesitant):
    captioner = start_captions(parakeet_studio, ListenOptions(), Context())
    captioner.send(Audio(hesitant.samples, RATE))
    captioner.finish()
    captions = list(captioner)
    stored = parakeet_studio.library.transcripts.load(captioner.written.transcript_id)
    assert stored.text == "".join(caption.final for caption in captions).strip()
    assert not {"um", "uh"} & set(words(" ".join(c.final + c.partial for c in captions)))
    assert any(word.filler for line in stored.segments for word in line.words)


def test_a_gpu_makes_room_for_the_larger_whisper(having, monkeypatch):
    monkeypatch.setattr("studio.models.memory.used_mb", lambda gpu: 0)

    def on(machine):
        studio = having(PARAKEET, TURBO, device="auto")
        studio.machine.facts = assume(machine)
        return studio

    studio = on("cuda:8.6,12GB")
    assert studio.models.engine_spec(chosen(studio)).companion.model == TURBO
    assert chosen(studio, language="ja").id == chosen(on("cuda:8.6,4GB")).id == TURBO


def test_an_idle_worker_restarts_with_another_companion(parakeet_studio):
    models = parakeet_studio.models
    card, tiny = models.card(PARAKEET), models.card("whisper-tiny")
    first = models._workers.start(card)
    assert models._workers.start(card) is first
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("studio.models.launcher.companion_of", lambda *_: tiny)
        patch.setattr(models, "require", lambda *_: None)
        assert models._workers.start(card).launch.spec.companion.model == tiny.id
    assert first.ended
    models.unload(card)
