"""Choosing models that fit a card together, and what follows when one runs out of memory."""

import json

import pytest

from studio.cli import main
from studio.context import Context
from studio.documents import read_text
from studio.engines.protocols.chat import ChatEngine, ChatRequest, TextDelta, Turn
from studio.errors import ModelUnavailable, OutOfMemory
from studio.hardware.assumed import assume
from studio.models.fitting import TOGETHER
from studio.tasks.projects import create_project, render
from studio.tasks.speak.options import SpeechOptions
from tests.support import notice_texts, wait_until

LARGE, SMALL = "qwen3-tts-1.7b-customvoice", "qwen3-tts-0.6b-customvoice"


@pytest.fixture
def on_card(fresh_studio, tmp_path, monkeypatch):
    """Studios on a supposed card, where these models count as downloaded and checked."""

    def made(machine, *models, others_mb=0, **settings):
        studio = fresh_studio(cache_dir=tmp_path / "cache", **settings)
        studio.machine.facts = assume(machine)
        studio.models.is_ready = lambda card: (
            card.default or card.id in models or not (models or card.served)
        )
        studio.models._checks.fault = lambda card, context: ""
        monkeypatch.setattr("studio.models.memory.used_mb", lambda gpu: others_mb)
        return studio

    return made


def launches(studio):
    """By worker, for everything that a conversation and a proofed text use."""
    uses = [(studio.models.prepare(studio.models.select(job)).card, "main") for job in TOGETHER]
    uses += [
        (studio.models.prepare(studio.models.select("live")).card, "live"),
        (studio.models.card("whisper-base"), "main"),
    ]
    keys = {
        (card.id, studio.models._launcher.priority(card, priority)): card for card, priority in uses
    }
    return [studio.models._launcher.launch(card, priority) for (_, priority), card in keys.items()]


@pytest.mark.parametrize("capability", ["7.5", "8.6"])
@pytest.mark.parametrize("size_gb", [3, 4, 6, 8, 12, 16, 24, 80])
def test_what_auto_takes_fits_together_even_with_its_batch_grown(on_card, capability, size_gb):
    started = launches(on_card(f"cuda:{capability},{size_gb}GB", others_mb=500))
    on_gpu = [launch for launch in started if launch.spec.compute.device != "cpu"]
    assert len({launch.spec.model for launch in on_gpu}) == len(on_gpu)
    most_mb = sum(max(launch.memory_mb, launch.spec.compute.memory_mb) for launch in on_gpu)
    assert on_gpu and most_mb <= size_gb * 1024 - 500


@pytest.mark.parametrize(
    ("machine", "others_mb", "speaker"),
    [
        ("cuda:8.6,4GB", 500, "kokoro"),
        ("cuda:8.6,8GB", 0, LARGE),
        ("cuda:8.6,8GB", 3000, SMALL),
        ("cuda:7.5,8GB", 0, SMALL),
    ],
)
def test_the_cards_size_its_precision_and_other_programs_count(
    on_card, machine, others_mb, speaker
):
    studio = on_card(machine, LARGE, SMALL, others_mb=others_mb)
    first, second = Context(), Context()
    for context in (first, second):
        assert studio.models.prepare(studio.models.select("speak"), context).card.id == speaker
    assert len(first.notices) == (speaker != LARGE) and not second.notices
    assert all("1.7B CustomVoice needs" in notice.message for notice in first.notices)


def test_a_listener_that_is_crowded_onto_the_cpu_keeps_a_copy_for_the_microphone(on_card):
    for size_gb, priorities in ((5, {"main", "live"}), (12, {"live"})):
        studio = on_card("cuda:9.0", SMALL, gpu_memory_gb=size_gb)
        card = studio.models.card("whisper-base")
        assert {
            studio.models._launcher.priority(card, wanted) for wanted in ("main", "live")
        } == priorities


def test_the_download_that_is_offered_fits_too(on_card):
    assert on_card("cuda:8.6,8GB", "kokoro").models.offers()["speak"].id == SMALL
    assert on_card("cuda:8.6,24GB", "kokoro").models.offers()["speak"].id == LARGE


def test_a_setting_keeps_the_studio_to_part_of_the_card(on_card):
    studio = on_card("cuda:9.0", LARGE, SMALL, gpu_memory_gb=5.5)
    card = studio.models.prepare(studio.models.select("speak")).card
    assert card.id == SMALL
    assert 0 < studio.models._launcher.launch(card, "main").spec.compute.memory_mb < 5.5 * 1024


def test_a_model_too_large_for_the_card_is_not_tried(on_card):
    models = on_card("cuda:8.6,4GB", "qwen3-1.7b").models
    with pytest.raises(ModelUnavailable, match=r"needs 4\.\d GB of the GPU.*smaller model"):
        models.prepare(models.select("chat"))


def test_a_server_is_counted_at_what_it_reserves(on_card):
    studio = on_card("cuda:8.9,24GB", "voxtral-tts")
    card = studio.models.card("voxtral-tts")
    if obstacle := studio.models.obstacle(card):
        pytest.skip(obstacle)
    assert (
        card.memory_mb < 0.85 * 24 * 1024 < studio.models._launcher.launch(card, "main").memory_mb
    )


def test_doctor_takes_a_size(capsys):
    with pytest.raises(SystemExit):
        main(["doctor", "--assume", "cuda:8.6, 8 GB", "--json"])
    memory = json.loads(capsys.readouterr().out)["memory"]
    assert (memory["card_mb"], memory["models"]["speak"]["model"]) == (8192, SMALL)


@pytest.fixture
def exhausted(scripted_studio, tmp_path):
    """Studios with two models, of which the better runs out of memory on the GPU."""

    def made(cpu=0, smaller=True, fault="on_gpu", job="chat"):
        studio = scripted_studio(cache_dir=tmp_path / "cache", auto_download=False)
        studio.machine.facts = assume("cuda:8.6,8GB")
        cards, base = studio.catalog.cards, studio.catalog.cards["scripted"].model_dump()
        base |= {"jobs": [job], "accelerated": True, "rank": {}}
        large = {"rank": {job: {"gpu": 90, "cpu": cpu}}, "memory_mb": 5000}
        kind = type(cards["scripted"])
        cards["scripted"] = kind(**base | large | {"options": {fault: "exhaust"}})
        if smaller:
            small = {"id": "small", "name": "Small", "rank": {job: {"gpu": 80}}}
            cards["small"] = kind(**base | small)
        studio.models.is_ready = lambda card: card.engine == "scripted"
        for card in studio.models.all(job):
            if card.engine != "scripted":
                del cards[card.id]
        return studio

    return made


def ask(studio, card):
    request, context = ChatRequest((Turn("user", "Hi"),)), Context()
    outputs = list(studio.models.call(card, ChatEngine.chat, request, context=context))
    answer = "".join(one.text for one in outputs if isinstance(one, TextDelta))
    return answer, notice_texts(context)


@pytest.mark.parametrize("when", ["on_gpu", "loading_on_gpu"])
def test_running_out_takes_a_smaller_model_says_so_and_is_remembered(exhausted, when):
    studio = exhausted(fault=when)
    card = studio.models.prepare(studio.models.select("chat")).card
    assert card.id == "scripted"
    for _ in range(2):
        answer, (notice,) = ask(studio, card)
        assert answer == "Paris, says cuda:0." and "so Small is used instead" in notice
    assert [worker.model for worker in studio.models.workers()] == ["small"]
    later = exhausted()
    assert later.models.prepare(later.models.select("chat")).card.id == "small"
    assert "ran out of memory" in later.models.info(card).detail
    later.models._verdicts.forget(card)
    assert later.models.prepare(later.models.select("chat")).card.id == "scripted"


def test_a_render_that_runs_out_in_mid_sentence_goes_on_and_says_with_what(exhausted):
    studio = exhausted(job="speak")
    script = read_text("One. Two. Three. Four. Five. Six.")
    project = create_project(studio, script, SpeechOptions(proof=False))
    render(studio, project.id).wait(context := Context())
    (notice,) = notice_texts(context)
    assert "so Small is used instead" in notice
    assert all(row.take for row in studio.library.projects.rows(project))


def test_a_model_that_ran_out_while_warming_up_is_not_loaded_again(exhausted):
    studio = exhausted(fault="loading_on_gpu")
    first = studio.models._workers.start(card := studio.models.card("scripted"))
    wait_until(lambda: first.ended)
    assert studio.models._workers.start(card).launch.spec.model == "small"


def test_a_model_that_suits_a_cpu_moves_there(exhausted):
    studio = exhausted(cpu=90)
    answer, (notice,) = ask(studio, studio.models.card("scripted"))
    assert answer == "Paris, says cpu." and "runs on the CPU" in notice


def test_with_nothing_smaller_the_request_fails_and_the_memory_is_given_back(exhausted):
    studio = exhausted(smaller=False)
    with pytest.raises(OutOfMemory, match="out of memory"):
        ask(studio, studio.models.card("scripted"))
    assert not studio.models.workers()
