"""Both backends on the real weights, beside transformers."""

import pytest

from studio.audio.decode import decode
from studio.engines.base import EngineSpec
from studio.engines.parakeet.backend import load_backend
from studio.engines.parakeet.languages import LANGUAGES
from tests.engines.parakeet.reference import Reference, probabilities, timed
from tests.listening import THURSDAY, said
from tests.support import need_model, words

MODEL = "parakeet-tdt-0.6b-v3"


@pytest.fixture(scope="module")
def folder(parakeet_studio):
    return parakeet_studio.models.weights.folder(need_model(parakeet_studio, MODEL))


def load(studio, folder, name):
    cache = studio.settings.cache_dir / "models" / MODEL
    return load_backend(EngineSpec(MODEL, folder, cache, options={"backend": name}))


@pytest.fixture(scope="module")
def int8(studio, folder):
    return load(studio, folder, "onnx")


@pytest.fixture(scope="module")
def clips(studio):
    return [said(studio, text).samples for text in (THURSDAY, "It costs 365 dollars.")]


@pytest.fixture(scope="module")
def wanted(folder, clips):
    return list(map(Reference(folder).words, clips))


def text(found):
    return "".join(word.text for word in found)


def test_the_card_lists_the_languages_that_the_engine_keeps(studio):
    assert set(studio.models.card(MODEL).languages) == LANGUAGES


def test_torch_gives_the_words_times_and_probabilities_of_transformers(
    studio, folder, clips, wanted
):
    for got, reference in zip(load(studio, folder, "torch").decode(clips), wanted, strict=True):
        assert timed(got) == timed(reference)
        assert probabilities(got) == pytest.approx(probabilities(reference), abs=1e-3)


def test_int8_gives_the_same_words_within_a_frame(int8, clips, wanted):
    results = int8.decode(clips)
    assert words(text(results[0])) == words(THURSDAY)
    for got, reference in zip(results, wanted, strict=True):
        assert text(got) == text(reference)
        starts = [word.start_s for word in reference]
        assert [word.start_s for word in got] == pytest.approx(starts, abs=0.081)
        assert probabilities(got) == pytest.approx(probabilities(reference), abs=0.1)


def test_a_listed_name_is_recognised_and_other_words_stay(int8, shared):
    clip = decode(shared / "speech" / "ls-1688-142285-0005.flac", 16000).samples
    (plain,), (boosted,) = (int8.decode([clip], terms) for terms in ([], ["Helstone", "Acme"]))
    assert "helstone" not in words(text(plain))
    assert words(text(boosted)) == [*words(text(plain))[:-1], "helstone"]
