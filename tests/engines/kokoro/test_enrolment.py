"""Extended enrolment in the engine, on the real weights, with a few steps on short clips."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.engines.base import (
    MAX_CLIP_S,
    Call,
    EngineSpec,
    EnrolRequest,
    PerformRequest,
    Phrase,
    Reference,
    SpeakRequest,
    TrainingClip,
)
from studio.engines.kokoro.acoustics import RATE
from studio.engines.kokoro.adapt import clips, enrolment, schedule
from studio.engines.kokoro.adapt.fitting import Fitting
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.engine import Engine
from studio.errors import BadInput, Cancelled
from studio.runtime.compute import Compute
from studio.sdk import save

TEXTS = ["We left the harbour early.", "Nobody saw the ship again."]
N_STEPS = 4


@pytest.fixture(scope="module")
def engine(studio, tmp_path_factory):
    card, cache = studio.models.card("kokoro"), tmp_path_factory.mktemp("cache")
    folder = studio.models.weights.folder(card)
    return Engine(EngineSpec(card.id, folder, cache, Compute(threads=2), card.options))


def said(engine, text, **voice):
    return Audio.join(list(engine.speak(SpeakRequest(text, **voice), Call())))


@pytest.fixture(scope="module")
def good(engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    made = tuple(TrainingClip(folder / f"{n}.wav", text) for n, text in enumerate(TEXTS))
    for clip in made:
        save(said(engine, clip.transcript, voice="bf_emma"), clip.path)
    return made


@pytest.fixture(scope="module", autouse=True)
def two_short_rounds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(enrolment, "_steps_for", lambda seconds, steps: N_STEPS)
        patch.setattr(schedule, "GROUP_FRAMES", 120)
        yield


def reference(folder):
    return Reference(Audio.silence(1, RATE), "", folder, "en")


@pytest.fixture(scope="module")
def learnt(engine, good, tmp_path_factory):
    """The voice, and the enrolment's outputs. A third clip has the wrong transcript."""
    voice = reference(tmp_path_factory.mktemp("voice"))
    wrong = shutil.copy(good[0].path, good[0].path.with_stem("wrong"))
    request = EnrolRequest(voice, (*good, TrainingClip(wrong, "Six thick books fit in it.")))
    return voice, list(engine.enrol(request, Call()))


def test_it_says_what_it_used_and_drops_a_clip_with_the_wrong_words(learnt, good):
    voice, (*progress, result) = learnt
    assert result.used == tuple(clip.path for clip in good) and 3 < result.seconds < 5
    assert {path.stem: why for path, why in result.dropped.items()} == {
        "wrong": "its sound does not match its transcript"
    }
    fractions = [one.fraction for one in progress]
    assert fractions == sorted(fractions) and 0.9 < fractions[-1] <= 1
    (stored,) = voice.cache_dir.iterdir()
    assert stored.stat().st_size < 20e6


def test_its_low_rank_updates_are_heard_in_speech_and_in_a_performance(engine, learnt, tmp_path):
    voice, _ = learnt
    replace(AdaptedVoice.load(voice.cache_dir), low_rank=None).save(tmp_path)
    own, without = (said(engine, "Yes.", reference=v) for v in (voice, reference(tmp_path)))
    assert np.abs(own.samples[-RATE:] - without.samples[-RATE:]).max() > 0.01
    phrases = (Phrase("Yes.", own),)
    own, without = (
        list(engine.perform(PerformRequest(SpeakRequest("", reference=v), phrases), Call()))[-1]
        for v in (voice, reference(tmp_path))
    )
    assert own.seconds == pytest.approx(phrases[0].audio.seconds, abs=0.01)
    assert np.abs(own.samples - without.samples).max() > 0.01


def test_once_cancelled_it_keeps_the_old_voice_and_resumes_to_the_same_result(
    engine, learnt, good, tmp_path, monkeypatch
):
    wanted = AdaptedVoice.load(learnt[0].cache_dir)
    replace(wanted, low_rank=None).save(tmp_path)
    request, call = EnrolRequest(reference(tmp_path), good), Call()
    with pytest.raises(Cancelled):
        for _ in engine.enrol(request, call):
            if (tmp_path / "checkpoint.npz").exists():
                call.cancel()
    assert AdaptedVoice.load(tmp_path).low_rank is None

    steps, gradients = [], Fitting._gradients
    monkeypatch.setattr(Fitting, "_gradients", lambda *given: steps.append(1) or gradients(*given))
    list(engine.enrol(request, Call()))
    assert 0 < len(steps) < N_STEPS and not (tmp_path / "checkpoint.npz").exists()
    resumed = AdaptedVoice.load(tmp_path).low_rank.up
    assert np.linalg.norm(resumed - wanted.low_rank.up) < 0.01 * np.linalg.norm(resumed)


def finished(generator):
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            return stop.value


def test_each_unusable_clip_is_left_out_with_its_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_TRAINING_S", 7)
    times = np.arange(2 * RATE) / RATE
    buzz, dull = (sum(np.sin(300 * np.pi * n * times) / n for n in range(1, t)) for t in (70, 15))
    hiss = np.random.default_rng(0).normal(size=2 * RATE)
    cases = {
        "not between 1 and 20 s": (np.tile(buzz, MAX_CLIP_S), "a"),
        "between 1 and": (buzz[:5000], "a"),
        "cannot read its transcript": (buzz, "..."),
        "too long for it": (buzz, "a" * 100),
        "silent": (0 * buzz, "a"),
        "no pitch": (hiss, "a"),
        "less treble": (dull, "a"),
        "kept": (buzz, "a"),
        "kept too": (buzz, "a"),
        "past the limit": (buzz, "a"),
    }
    given = [TrainingClip(tmp_path / "cannot be read.wav", "a")]
    for why, (samples, text) in cases.items():
        save(Audio(0.1 * samples.astype(np.float32), RATE), path := tmp_path / f"{why}.wav")
        given.append(TrainingClip(path, text))
    kept = finished(clips.read(given, str, dropped := {}))
    assert [path.stem for path in kept] == ["kept", "kept too"]
    assert len(dropped) == len(given) - 2
    assert all(path.stem in why for path, why in dropped.items()), dropped


def test_with_no_usable_clip_it_names_the_cause_and_stores_nothing(engine, tmp_path):
    request = EnrolRequest(reference(tmp_path), (TrainingClip(tmp_path / "gone.wav", "Hello."),))
    with pytest.raises(BadInput, match="cannot be read as audio"):
        list(engine.enrol(request, Call()))
    assert not list(tmp_path.iterdir())


def test_the_estimate_scales_the_timed_stages(engine, monkeypatch):
    # Aligning, loading and warming up take no time, and the two timed steps take 3 s.
    clock = iter([0, 0, 0, 0, 3])
    monkeypatch.setattr(enrolment, "perf_counter", lambda: next(clock))
    monkeypatch.setattr(enrolment, "_TIMED_TEXT", TEXTS[0])
    monkeypatch.setattr(enrolment, "_TIMED_STEPS", 2)
    assert list(engine.enrolment_time(60, Call())) == [1.5 * N_STEPS]
