"""Apple's, Intel's and AMD's GPUs are used only where they beat the CPU."""

import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.engines.protocols.chat import ChatEngine, ChatRequest, TextDelta, Turn
from studio.errors import BadInput, WorkerCrashed
from studio.hardware.assumed import assume
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.support import notice_texts, words

SAID = "The morning train was late again, so I walked along the river."


@pytest.fixture
def with_gpu(scripted_studio, tmp_path):
    """Make studios that believe in a GPU, and whose scripted model chats."""

    def made(options="", machine="mps", **settings):
        studio = scripted_studio(cache_dir=tmp_path / "cache", **settings)
        studio.machine.facts = assume(machine)
        faults = dict(option.split("=") for option in options.split())
        changes = {"jobs": ["chat"], "accelerated": True, "options": faults}
        cards = studio.catalog.cards
        cards["scripted"] = cards["scripted"].model_copy(update=changes)
        return studio

    return made


def ask(studio, text="Hello"):
    """The answer, and every notice."""
    choice = studio.models.prepare(
        studio.models.select("chat", model="scripted"), context := Context()
    )
    request = ChatRequest((Turn("user", text),))
    outputs = list(studio.models.call(choice.card, ChatEngine.chat, request, context=context))
    notices = notice_texts(context)
    return "".join(one.text for one in outputs if isinstance(one, TextDelta)), notices


@pytest.mark.parametrize(
    ("machine", "fault", "why"),
    [("mps", "slow", "times as long"), ("xpu", "garble", "'?!?'"), ("rocm", "die", "exited")],
)
def test_a_gpu_that_loses_is_left_with_one_notice_and_is_not_tried_again(
    with_gpu, machine, fault, why
):
    answer, (notice,) = ask(with_gpu(f"on_gpu={fault}", machine))
    assert answer == "Paris, says cpu." and "runs on the CPU" in notice and why in notice
    later = with_gpu("on_cpu=slow", machine)
    assert ask(later) == ("Paris, says cpu.", [])
    shown = later.models.describe(later.models.card("scripted"))
    assert (shown["detail"], shown["device"]) == (notice, "cpu")


def test_a_gpu_that_wins_is_used_and_pulling_the_model_asks_again(with_gpu):
    assert ask(with_gpu("on_cpu=slow")) == ("Paris, says mps.", [])
    later = with_gpu("on_gpu=slow")
    assert ask(later) == ("Paris, says mps.", [])
    later.models.pull(later.models.card("scripted")).wait()
    assert "runs on the CPU" in ask(later)[1][0]


@pytest.mark.parametrize("given", [{"machine": "cuda:8.9"}, {"device": "mps"}])
def test_nvidia_and_a_named_device_are_taken_at_their_word(with_gpu, given):
    studio = with_gpu("on_gpu=slow", **given)
    answer, notices = ask(studio)
    assert "cpu" not in answer and not notices
    with pytest.raises(Exception, match="no such operator"):
        ask(studio, "Something unusual")


@pytest.mark.parametrize("text", ["Something unusual", "Now die"])
def test_a_request_that_the_gpu_fails_is_answered_by_the_cpu(with_gpu, text):
    studio = with_gpu("on_cpu=slow")
    with pytest.raises(BadInput):
        ask(studio, "Now refuse")
    assert ask(studio)[0] == "Paris, says mps."
    answer, (notice,) = ask(studio, text)
    assert answer == "Paris, says cpu." and "runs on the CPU" in notice
    assert ask(with_gpu()) == ("Paris, says cpu.", [])


def test_a_failure_halfway_is_not_papered_over_and_the_next_try_works(with_gpu):
    studio = with_gpu("on_cpu=slow")
    with pytest.raises(WorkerCrashed, match=r"runs on the CPU.*try it again"):
        ask(studio, "Something unusual halfway")
    assert ask(studio, "Something unusual halfway")[0] == "WellParis, says cpu."


def test_a_model_that_has_left_the_gpu_ranks_as_on_a_cpu(with_gpu):
    studio = with_gpu()
    best = studio.models.ranked("live")
    for card in best:
        studio.models._launcher.move_to_cpu(card, "live", "it failed.")
    assert best[0].id != studio.models.ranked("live")[0].id == "parakeet-tdt-0.6b-v3"


@pytest.fixture
def absent_gpu(studio, with_gpu):
    """torch really fails on an Intel GPU that is not there."""
    if studio.machine.plan.kind == "xpu":
        pytest.skip("this machine has an Intel GPU")
    return with_gpu(machine="xpu")


def test_whisper_still_hears_when_its_gpu_fails(studio, absent_gpu):
    speech = Audio.join(speak(studio, SpeechOptions(), SAID))
    work = start_transcription(absent_gpu, speech, ListenOptions(model="whisper-base"))
    assert words(work.collect().text) == words(SAID)
    assert work.context.notices[0].code == "moved_to_cpu"


def test_a_voice_is_learnt_on_the_cpu_when_its_gpu_fails(absent_gpu):
    kokoro = absent_gpu.models.card("kokoro")
    assert (
        "learns voices on the CPU"
        in absent_gpu.models._checks.choose_device(kokoro, "background", Context()).message
    )
    assert absent_gpu.models._launcher.launch(kokoro, "background").spec.compute.device == "cpu"


def test_a_helper_s_failure_is_not_held_against_the_gpu(studio, with_gpu):
    local = with_gpu()
    cards, whisper = local.catalog.cards, local.models.card("whisper-base")
    cards["kokoro"] = cards["kokoro"].model_copy(update={"options": {"model": "missing.onnx"}})
    assert (
        "uses the CPU for now"
        in local.models._checks.choose_device(whisper, "main", Context()).message
    )
    assert local.models._verdicts.known(whisper, "gpu") is None
    assert local.models._launcher.plan(whisper) is None
