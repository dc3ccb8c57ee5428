"""Both backends on small random weights, beside transformers."""

import json
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.parakeet.random_weights import TINY, VARIED, write
from studio.engines.base import EngineSpec
from studio.engines.parakeet import boosting
from studio.engines.parakeet.backend import MAX_WINDOW_S, load_backend
from studio.engines.parakeet.features import log_mel
from studio.errors import ModelUnavailable
from tests.engines.parakeet.reference import Reference, features, probabilities, timed
from tests.runtime.without_cuda import no_cuda  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_cuda")
both = pytest.mark.parametrize("name", ["onnx", "torch"])

BLANK = TINY["blank"]
# The indices of the logits of a duration of 0 frames, and of the tokens "7", "a" and "▁aa".
STAY, SEVEN, LETTER, WORD = BLANK + 1, 14, 17, 69


def sound(n_samples):
    rng = np.random.default_rng(n_samples)
    swell = np.sin(np.arange(n_samples) / 900) ** 2
    return (rng.standard_normal(n_samples) * swell / 10).astype(np.float32)


def load(folder, name):
    return load_backend(EngineSpec("tiny", folder, folder / "cache", options={"backend": name}))


def strengthen_boost(monkeypatch):
    for name, value in (("_START_BONUS", 40), ("_BONUS_PER_CHARACTER", 40), ("_MAX_BONUS", 80)):
        monkeypatch.setattr(boosting, name, value)


def text(words):
    return "".join(word.text for word in words)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("parakeet"), TINY, VARIED)


@pytest.fixture(scope="module")
def reference(folder):
    return Reference(folder)


@pytest.mark.parametrize("n_samples", [800, 16000, 16159])
def test_the_features_are_those_of_transformers(n_samples):
    wanted = features(samples := sound(n_samples))
    valid = wanted.input_features[wanted.attention_mask.bool()].numpy()
    assert log_mel(samples, 128) == pytest.approx(valid, abs=2e-3)


def test_on_torch_each_window_of_a_batch_gets_the_words_of_transformers(folder, reference):
    windows = [sound(n) for n in (41119, 9000, 40960, 70001, 20500)]
    results = load(folder, "torch").decode(windows)
    for window, got in zip(windows, results, strict=True):
        wanted = reference.words(window)
        assert timed(got) == timed(wanted)
        assert probabilities(got) == pytest.approx(probabilities(wanted), abs=1e-4)
    assert sum(map(len, results)) > 10


@pytest.mark.parametrize("n_samples", [1000, 30720, 30880, round(MAX_WINDOW_S * 16000)])
def test_the_int8_encoder_is_close_to_transformers_at_every_frame(folder, reference, n_samples):
    got, wanted = (one.encode(sound(n_samples)) for one in (load(folder, "onnx"), reference))
    assert got.shape == wanted.shape
    assert (np.linalg.norm(got - wanted, axis=1) < 0.06 * np.linalg.norm(wanted, axis=1)).all()


@both
def test_a_model_that_never_moves_on_is_moved_after_ten_tokens(tmp_path, name):
    (words,) = load(write(tmp_path, TINY, {WORD: 50, STAY: 50}), name).decode([sound(3840)])
    assert [word.start_s for word in words] == [0.0] * 10 + [0.08] * 10 + [0.16] * 10


@both
def test_a_blank_moves_on_and_no_boost_turns_it_into_a_token(tmp_path, name, monkeypatch):
    strengthen_boost(monkeypatch)
    backend = load(write(tmp_path, TINY, {BLANK: 20, STAY: 50}), name)
    assert backend.decode([sound(8000)], ["cab"]) == [[]]


@both
def test_a_boosted_term_is_written_with_its_unboosted_probability(tmp_path, name, monkeypatch):
    strengthen_boost(monkeypatch)
    folder = write(tmp_path, TINY, {LETTER: 20, SEVEN: 10, STAY + 1: 50})
    backend, window = load(folder, name), sound(10240)
    (boosted,) = backend.decode([window], ["747"])
    assert text(boosted) == " 747 747" and max(probabilities(boosted)) < 0.01
    assert text(backend.decode([window])[0]) == " " + "a" * 8


@both
def test_windows_too_short_have_no_words_and_silence_is_harmless(folder, name):
    backend = load(folder, name)
    *short, silent, words = backend.decode([*map(sound, (0, 319)), sound(8000) * 0, sound(30000)])
    assert short == [[], []] and np.isfinite(probabilities(silent)).all()
    assert timed(words) == timed(backend.decode([sound(30000)])[0]) and backend.decode([]) == []
    with pytest.raises(ValueError, match="too long"):
        backend.decode([sound(31 * 16000)])


def test_a_network_of_another_layout_is_refused(folder, tmp_path):
    config = json.loads((folder / "config.json").read_text())
    config["encoder_config"]["attention_bias"] = True
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelUnavailable, match="cannot run"):
        load(tmp_path, "onnx")


def test_converting_and_decoding_on_a_cpu_import_neither_torch_nor_transformers(folder, tmp_path):
    script = """
import pathlib, sys, numpy
from studio.engines.base import EngineSpec
from studio.engines.parakeet import boosting
from studio.engines.parakeet.backend import load_backend
load_backend(EngineSpec("tiny", *map(pathlib.Path, sys.argv[1:]))).decode([numpy.ones(999, "f")])
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script, folder, tmp_path], text=True)
    assert {"onnx", "torch", "transformers"} & set(modules.split()) == {"onnx"}
