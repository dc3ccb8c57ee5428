"""Both backends, on the CPU and with real weights, beside each other and transformers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter
from transformers import WhisperForConditionalGeneration

from studio.engines.base import Call, EngineSpec
from studio.engines.protocols.asr import Hints, Source, TranscribeRequest
from studio.engines.whisper import Engine
from studio.engines.whisper.alignment import _median, token_starts
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.features import log_mel
from studio.text.transcript import Segment
from tests.listening import MODEL, THURSDAY, TWO_LINES, said, scene
from tests.runtime.without_cuda import no_cuda  # noqa: F401
from tests.support import words


@pytest.fixture(scope="module")
def folder(studio):
    return studio.models.weights.folder(studio.models.card(MODEL))


@pytest.fixture(scope="module")
def engines(studio, folder):
    cache, options = studio.settings.cache_dir / "models" / MODEL, studio.models.card(MODEL).options
    return {
        name: Engine(EngineSpec(MODEL, folder, cache, options={**options, "backend": name}))
        for name in ("onnx", "torch")
    }


def decode(studio, engine, *texts, prefix=(), hint=(), limit=40, n_frames=1000):
    backend, tokeniser = engine.decoder.backend, engine.decoder.tokeniser
    clips = [said(studio, text) for text in texts]
    encoded = [backend.encode(log_mel(clip.samples, 80, n_frames)) for clip in clips]
    prompt = [*hint, *tokeniser.prompt(Hints("en")), *prefix]
    heard = [round(clip.seconds * 50) for clip in clips]
    return backend.decode(encoded, [prompt] * len(texts), limit, heard)


def test_the_backends_hear_and_time_a_batch_alike(studio, engines, no_cuda):  # noqa: F811
    texts = THURSDAY, TWO_LINES
    ours, theirs = (decode(studio, engine, *texts) for engine in engines.values())
    for text, one, other in zip(texts, ours, theirs, strict=True):
        spelled = engines["onnx"].decoder.tokeniser.words(one.tokens, one.logprobs, "en")
        assert words("".join(word.text for word in spelled)) == words(text)
        assert one.tokens == other.tokens
        assert np.mean(np.abs(one.starts - other.starts) <= 2) > 0.8


def test_a_window_in_a_batch_is_that_window_alone(studio, engines):
    (alone,) = decode(studio, engines["onnx"], TWO_LINES)
    _, among, _ = decode(studio, engines["onnx"], THURSDAY, TWO_LINES, THURSDAY)
    assert (among.tokens, among.starts.tolist()) == (alone.tokens, alone.starts.tolist())
    assert among.logprobs == pytest.approx(alone.logprobs, abs=1e-3)


@pytest.mark.parametrize("name", ["onnx", "torch"])
def test_prefix_text_is_continued_within_the_limits(studio, engines, name):
    (whole,) = decode(studio, engines[name], TWO_LINES)
    (middle,) = decode(studio, engines[name], TWO_LINES, prefix=whole.tokens[:3], limit=5)
    assert (middle.tokens, len(middle.starts)) == (whole.tokens[3:8], 9)
    (end,) = decode(studio, engines[name], TWO_LINES, prefix=whole.tokens)
    assert end.tokens == [] and end.starts == pytest.approx(whole.starts, abs=3)
    (last,) = decode(studio, engines[name], TWO_LINES, hint=whole.tokens[:1] * 442)
    assert len(last.tokens) <= 2


def test_the_probabilities_are_those_of_transformers(studio, folder, engines):
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    checkpoint, tokeniser = Checkpoint(folder), engines["onnx"].decoder.tokeniser
    features = torch.from_numpy(log_mel(said(studio, THURSDAY).samples, 80, 3000))[None]
    rows = [decode(studio, engine, THURSDAY, n_frames=3000)[0] for engine in engines.values()]
    tokens = [*tokeniser.prompt(Hints("en")), *rows[0].tokens]
    with torch.inference_mode():
        (logits,) = model(features, decoder_input_ids=torch.tensor([tokens])).logits
    logprobs = (logits[3:-1] + torch.from_numpy(checkpoint.suppress)).log_softmax(1)
    no_speech = float(logits[0].softmax(0)[tokeniser._special("nocaptions")])
    for row, error in zip(rows, (0.25, 1e-3), strict=True):
        assert row.tokens == logprobs.argmax(1).tolist()
        assert row.logprobs == pytest.approx(logprobs.amax(1).tolist(), abs=error)
        assert row.no_speech_prob == pytest.approx(no_speech, rel=2 * error)


def test_on_torch_a_file_gets_its_words_and_their_times(studio, engines):
    request = TranscribeRequest(Source(scene(studio, 3.0, THURSDAY, 1.0)), Hints(), words=True)
    *outputs, heard = engines["torch"].transcribe(request, Call())
    (segment,) = (output for output in outputs if isinstance(output, Segment))
    assert (words(segment.text), heard.language) == (words(THURSDAY), "en")
    assert segment.words[0].start_s == pytest.approx(3.0, abs=0.3)


@given(st.integers(1, 20), st.integers(0, 99))
def test_the_median_is_that_of_scipy(n_frames, seed):
    rows = np.random.default_rng(seed).standard_normal((3, n_frames), np.float32)
    assert (_median(rows) == median_filter(rows, (1, 7), mode="nearest")).all()


@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 99))
def test_the_path_is_that_of_plain_time_warping(n_tokens, n_frames, seed):
    matrix = np.random.default_rng(seed).standard_normal((n_tokens, n_frames), np.float32)
    paths = {(-1, -1): (0.0, [])}
    for i, j in np.ndindex(n_tokens, n_frames):
        before = [p for p in ((i - 1, j - 1), (i - 1, j), (i, j - 1)) if p in paths]
        score, starts = max(paths[place] for place in before)
        paths[i, j] = score + float(matrix[i, j]), starts + ([j] if len(starts) == i else [])
    assert token_starts(matrix).tolist() == paths[n_tokens - 1, n_frames - 1][1]
