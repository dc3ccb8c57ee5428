"""The torch backend, on the CPU and with real weights, beside CTranslate2 and transformers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import WhisperForConditionalGeneration

from studio.engines.base import Call, EngineSpec
from studio.engines.listening import Hints, Source, TranscribeRequest
from studio.engines.whisper import Engine
from studio.engines.whisper.alignment import token_starts
from studio.engines.whisper.features import log_mel
from studio.text.transcript import Segment
from tests.listening import MODEL, THURSDAY, TWO_LINES, said, scene
from tests.runtime.without_cuda import no_cuda  # noqa: F401
from tests.support import words


def load(studio, **options):
    card = studio.models.card(MODEL)
    folder, cache = studio.models.weights.folder(card), studio.settings.cache_dir / "models" / MODEL
    return Engine(EngineSpec(MODEL, folder, cache, options={**card.options, **options}))


@pytest.fixture(scope="module")
def engine(studio):
    return load(studio, backend="torch")


@pytest.fixture(scope="module")
def features(studio):
    return np.stack([log_mel(said(studio, t).samples, 80, 1000) for t in (THURSDAY, TWO_LINES)])


def test_a_batch_is_heard_and_timed_as_ctranslate2_does(studio, engine, features, no_cuda):  # noqa: F811
    vocabulary = engine.reader.vocabulary
    start = vocabulary.start("en", False)
    n_frames = [round(said(studio, text).seconds * 100) for text in (THURSDAY, TWO_LINES)]
    results, tokens = [], None
    for backend in (engine.reader.backend, load(studio).reader.backend):
        encoded = backend.encode(features)
        rows = backend.decode(encoded, [vocabulary.prompt("", start)] * 2, 40)
        heard = ["".join(word.text for word in vocabulary.words(row, "en")) for row in rows]
        assert list(map(words, heard)) == [words(THURSDAY), words(TWO_LINES)]
        tokens = tokens or rows
        times = np.concatenate(backend.align(encoded, start, tokens, n_frames))
        results.append((times, [row["en"] for row in backend.detect_language(encoded)]))
    (times, english), (peer_times, peer_english) = results
    assert np.mean(np.abs(times - peer_times) < 0.05) > 0.85
    assert english == pytest.approx(peer_english, abs=0.05)


def test_settled_text_is_continued_within_the_limits(engine, features):
    backend, vocabulary = engine.reader.backend, engine.reader.vocabulary
    encoded, prompt = (
        backend.encode(features[1:]),
        vocabulary.prompt("", vocabulary.start("en", False)),
    )
    (whole,) = backend.decode(encoded, [prompt], 40)
    assert backend.decode(encoded, [prompt + whole[:3]], 5) == [whole[3:8]]
    assert backend.decode(encoded, [prompt + whole], 5) == [[]]
    (last,) = backend.decode(encoded, [whole[:1] * 442 + prompt], 40)
    assert len(last) <= 2


def test_the_logits_are_those_of_transformers(studio, engine):
    folder = studio.models.weights.folder(studio.models.card(MODEL))
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    backend, vocabulary = engine.reader.backend, engine.reader.vocabulary
    features = log_mel(said(studio, THURSDAY).samples, 80, 3000)[None]
    tokens = torch.tensor([vocabulary.prompt(THURSDAY, vocabulary.start("en", False))])
    network = backend._network
    with torch.inference_mode():
        wanted = model(torch.from_numpy(features), decoder_input_ids=tokens).logits
        ours = network.logits(
            network.decode(tokens, backend.encode(features), network.new_cache(1, 32))
        )
    assert (ours - wanted).norm() / wanted.norm() < 1e-4


def test_a_file_gets_its_words_and_their_times(studio, engine):
    request = TranscribeRequest(Source(scene(studio, 3.0, THURSDAY, 1.0)), Hints(), words=True)
    *outputs, heard = engine.transcribe(request, Call())
    (segment,) = (output for output in outputs if isinstance(output, Segment))
    assert (words(segment.text), heard.language) == (words(THURSDAY), "en")
    assert segment.words[0].start_s == pytest.approx(3.0, abs=0.3)


@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 99))
def test_the_path_is_that_of_plain_time_warping(n_tokens, n_frames, seed):
    likeness = np.random.default_rng(seed).standard_normal((n_tokens, n_frames), np.float32)
    paths = {(-1, -1): (0.0, [])}
    for i, j in np.ndindex(n_tokens, n_frames):
        before = [p for p in ((i - 1, j - 1), (i - 1, j), (i, j - 1)) if p in paths]
        score, starts = max(paths[place] for place in before)
        paths[i, j] = score + float(likeness[i, j]), starts + [j] * (len(starts) == i)
    assert token_starts(likeness).tolist() == paths[n_tokens - 1, n_frames - 1][1]
