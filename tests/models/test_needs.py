"""`auto` respects what a request needs, and cards say what their models can do."""

import pytest

from studio.catalog.cards import Card
from studio.errors import BadInput
from studio.hardware.assumed import assume
from studio.tasks.listen.options import ListenOptions, set_up

TURBO, SMALL = "whisper-large-v3-turbo", "whisper-small"


@pytest.fixture
def on_gpu(fresh_studio, tmp_path, monkeypatch):
    studio = fresh_studio(cache_dir=tmp_path / "cache")
    studio.machine.facts = assume("cuda:8.6,24GB")
    studio.models.is_ready = lambda card: card.default or card.id in (TURBO, SMALL)
    monkeypatch.setattr("studio.models.checks.Checks.fault", lambda self, card, context: "")
    monkeypatch.setattr("studio.models.memory.used_mb", lambda gpu: 0)
    return studio


@pytest.mark.parametrize("job", ["transcribe", "live"])
def test_auto_translates_with_a_model_that_can(on_gpu, job):
    assert set_up(on_gpu, job, ListenOptions()).card.id == TURBO
    translating = set_up(on_gpu, job, ListenOptions(translate=True))
    assert (translating.card.id, translating.notices) == (SMALL, ())


def test_a_named_model_that_cannot_translate_is_refused_before_it_loads(on_gpu):
    with pytest.raises(BadInput, match=rf"does not translate.*{SMALL}"):
        set_up(on_gpu, "transcribe", ListenOptions(model=TURBO, translate=True))


def test_auto_passes_over_a_model_that_lacks_a_language(on_gpu):
    cards = on_gpu.catalog.cards
    cards[TURBO] = cards[TURBO].model_copy(update={"languages": ["en", "de"]})
    for asked, model in [
        ({"language": "de"}, TURBO),
        ({"language": "ja"}, SMALL),
        ({"languages": ["en", "ja"]}, SMALL),
    ]:
        assert set_up(on_gpu, "transcribe", ListenOptions(**asked)).card.id == model


def users_card(**keys):
    usual = {"id": "mine", "name": "Mine", "summary": "", "repo": "a/b", "licence": "MIT"}
    return Card.model_validate(usual | {"jobs": ["speak"], "size_mb": 1, "memory_mb": 1} | keys)


def test_a_users_card_without_the_typed_fields_keeps_its_capabilities():
    assert users_card(engine="kokoro").performs and users_card(engine="piper").reads_phonemes
    assert users_card(engine="whisper").translates
    assert not users_card(engine="whisper", options={"translates": False}).translates
    assert not users_card(engine="vllm", options={"requests": {"translates": False}}).translates
    voices = [
        {"id": "a", "name": "A", "language": "en", "description": about}
        for about in ("Female, Irish", "Irish, male", "Irish")
    ]
    card = users_card(engine="piper", voices=voices)
    assert [voice.gender for voice in card.voices] == ["female", "male", ""]
