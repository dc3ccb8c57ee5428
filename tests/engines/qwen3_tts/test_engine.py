"""Batching, seeds and failures, and the whole way from a card to a take."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, SpeakRequest
from studio.engines.qwen3_tts import codec
from studio.errors import BadInput, ModelUnavailable
from studio.library.voices import Voice
from studio.runtime.compute import Compute
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.engines.qwen3_tts import cases
from tests.support import notice_texts, wait_until

SHORT = {"spare_s": 0.2, "longest_s_per_letter": 0.02}
GREEDY = {"temperature": 0, "detail_temperature": 0}
HELLO = SpeakRequest(cases.ENGLISH, "ryan")

pytestmark = pytest.mark.usefixtures("no_cuda")


def samples(engine, request):
    return Audio.join(p for p in engine.speak(request, Call()) if isinstance(p, Audio)).samples


def never_ending(engine):
    engine.talker._end = torch.zeros_like(engine.talker._end)


def test_a_seed_gives_the_same_take_and_another_seed_another(load):
    engine = load(**SHORT)
    first, again, other = (samples(engine, replace(HELLO, seed=seed)) for seed in (5, 5, 6))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("how", ["plain", "as on a GPU", "in 8 bits"])
def test_takes_that_join_and_leave_a_batch_are_as_if_alone(load, how, monkeypatch):
    monkeypatch.setattr(codec, "_CACHED_VALUES", 15_000)
    engine, widths = load(compute=Compute(int8=how == "in 8 bits"), **SHORT), []
    requests = [replace(HELLO, text=cases.LONG[:n], options=GREEDY) for n in (90, 10, 50, 25, 70)]
    alone, step = [samples(engine, request) for request in requests], engine.batch.step

    def counted(*arguments):
        widths.append(engine.batch.count)
        return step(*arguments)

    engine.batch.step = counted
    if how == "as on a GPU":
        engine._scheduler.ahead = True
        with torch.inference_mode():
            engine.batch.grow(8, 0)
        engine.batch.groups = lambda prompt: True
    with ThreadPoolExecutor(5) as threads:
        together = list(threads.map(lambda request: samples(engine, request), requests))
    assert max(widths) >= 3 and widths[-1] < max(widths)
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_audio_streams_from_the_first_frame_and_leaving_frees_the_row(load):
    engine = load(spare_s=600)
    never_ending(engine)
    stream = engine.speak(replace(HELLO, urgent=True), Call())
    assert next(stream).seconds == 0.08
    stream.close()
    wait_until(lambda: engine.batch.count == 0)


def test_a_take_that_never_ends_is_capped_and_says_so(load):
    engine = load(spare_s=0.8, longest_s_per_letter=0)
    never_ending(engine)
    *audio, notice = engine.speak(HELLO, Call())
    assert Audio.join(audio).seconds == pytest.approx(0.8)
    assert isinstance(notice, Notice) and "did not stop" in notice.message


@pytest.mark.parametrize("ahead", [False, True])
def test_takes_that_outgrow_memory_wait_their_turn_and_lose_nothing(load, monkeypatch, ahead):
    engine = load(spare_s=1.6, longest_s_per_letter=0)
    never_ending(engine)
    requests = [replace(HELLO, text=cases.LONG[:n], options=GREEDY) for n in range(10, 22, 2)]
    alone, new_state = [samples(engine, request) for request in requests], engine.batch._new_state

    def limited(rows, slots):
        if rows * slots > 128:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return new_state(rows, slots)

    offload = mock.Mock(side_effect=engine.batch.offload)
    monkeypatch.setattr(engine.batch, "_new_state", limited)
    monkeypatch.setattr(engine.batch, "offload", offload)
    with torch.inference_mode():
        engine.batch.rebuild(1, 32)
    engine._scheduler.ahead = ahead
    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(lambda request: samples(engine, request), requests))
    assert offload.call_count > 2 and "Memory allows 2 takes" in engine.describe()["notes"]
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_on_a_cpu_long_takes_narrow_the_batch_and_lose_nothing(load, monkeypatch):
    engine = load(compute=Compute(int8=True), spare_s=1.6, longest_s_per_letter=0)
    never_ending(engine)
    requests = [replace(HELLO, text=cases.LONG[:n], options=GREEDY) for n in range(10, 18, 2)]
    alone = [samples(engine, request) for request in requests]
    monkeypatch.setattr("studio.engines.qwen3_tts.batch._CPU_SLOTS", 128)
    with torch.inference_mode():
        engine.batch.rebuild(1, 32)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda request: samples(engine, request), requests))
    assert "Memory allows 2 takes" in engine.describe()["notes"]
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_running_out_of_memory_names_a_smaller_model_and_the_next_take_works(load, monkeypatch):
    engine = load(smaller="a-smaller-one", **SHORT)

    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(engine.batch, "step", exhausted)
        with pytest.raises(ModelUnavailable, match=r"out of memory.*a-smaller-one"):
            samples(engine, HELLO)
    assert len(samples(engine, HELLO))


@pytest.fixture
def qwen_studio(studio, fresh_studio, checkpoints, tmp_path):
    """The shipped cards, on random weights. The cache starts without any verdict."""
    folders = {f"qwen3-tts-{name}": checkpoints / name for name in cases.CHECKPOINTS}
    (tmp_path / "cache/models").mkdir(parents=True)
    converted = studio.settings.cache_dir / "models/whisper-base"
    converted.mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache/models/whisper-base").symlink_to(converted)
    return fresh_studio(model_folders=folders, cache_dir=tmp_path / "cache")


@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("1.7b-customvoice", {"voice": "eric", "instructions": "Softly.", "language": "zh"}),
        ("1.7b-voicedesign", {"instructions": "An old sailor.", "options": {"top_k": 5}}),
        ("0.6b-base", {"voice": "Mine", "options": {"use_transcript": 0}}),
    ],
)
def test_each_kind_speaks_by_its_card_and_random_weights_fail_the_check(qwen_studio, model, given):
    qwen_studio.library.voices.add(Voice("Mine", transcript="Hi."), Audio(cases.recording(), 24000))
    speech = speak(qwen_studio, SpeechOptions(model=f"qwen3-tts-{model}", seed=1, **given), "Hi.")
    assert Audio.join(speech).seconds >= 0.16
    assert "failed its first-load check" in notice_texts(speech.context)[0]


def test_a_design_needs_a_description(qwen_studio, monkeypatch):
    monkeypatch.setattr(qwen_studio.models._checks, "fault", lambda *_: None)
    with pytest.raises(BadInput, match="describe the voice"):
        speak(qwen_studio, SpeechOptions(model="qwen3-tts-1.7b-voicedesign"), "Hi.")
