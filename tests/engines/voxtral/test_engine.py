import math
from itertools import zip_longest

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, EngineSpec
from studio.engines.protocols.asr import (
    Hints,
    LiveRequest,
    LiveUpdate,
    Source,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.engines.voxtral import Engine
from studio.engines.voxtral.features import LogMel
from studio.engines.voxtral.framing import Framing
from studio.engines.voxtral.stream import TokenStream
from studio.errors import BadInput
from studio.text.transcript import Segment
from tests.engines.voxtral import checkpoint
from tests.engines.voxtral.checkpoint import EOS, LEAD_IN, LOOKAHEAD, PAD, STEP, babble
from tests.runtime.without_cuda import no_cuda  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:Using the model-agnostic default")


def tokens_of(engine, chunks, delay=6):
    steps = engine.steps((Audio(chunk, 16000) for chunk in chunks), delay)
    return [token for tokens, _ in steps for token in tokens]


def spelt(engine, tokens):
    return b"".join(engine.tekken.pieces[token] for token in tokens).decode(errors="ignore")


def live(engine, samples, **request):
    call = Call()
    call.inputs.put(Audio(samples, 16000))
    call.inputs.put(None)
    return list(engine.live(LiveRequest(**request), call))


def written(outputs):
    return "".join(w.text for out in outputs if isinstance(out, LiveUpdate) for w in out.final)


def test_features_match_transformers(reference):
    samples = babble(16000)
    ours = LogMel(Framing(), 128, 1.5, torch.device("cpu"))(torch.tensor(samples))[:-1]
    wanted = checkpoint.features(reference, samples, center=False)[0].T
    assert (ours - wanted).abs().max() < 2e-3


@pytest.mark.parametrize(("n_samples", "delay"), [(40_000, 6), (20 * STEP + 20, 1), (60_000, 30)])
def test_a_stream_matches_transformers(engine, reference, no_cuda, n_samples, delay):  # noqa: F811
    samples = babble(n_samples)
    length = (math.ceil(n_samples / STEP) + delay + 10) * STEP + LOOKAHEAD
    padded = np.pad(samples, (0, length - n_samples))
    tokens, logits = checkpoint.reference_stream(reference, padded, LEAD_IN, delay)
    assert len(set(tokens)) > 5
    assert tokens_of(engine, [samples], delay) == tokens
    ours = checkpoint.forced_logits(engine, samples, delay, tokens)
    assert checkpoint.relative_error(ours, logits) < 1e-4


@pytest.mark.parametrize("n_samples", [30, 16 * STEP, 16 * STEP + 20, 33_333])
def test_a_recording_matches_transformers(engine, reference, n_samples):
    samples = babble(n_samples, seed=1)
    tokens, logits = checkpoint.reference_offline(reference, samples, LEAD_IN, 6)
    assert tokens_of(engine, [samples]) == tokens
    ours = checkpoint.forced_logits(engine, samples, 6, tokens)
    assert checkpoint.relative_error(ours, logits) < 1e-4


@settings(max_examples=20)
@given(st.lists(st.integers(0, 3000), max_size=10))
def test_any_chunking_gives_the_same_tokens(engine, sizes):
    samples = babble(sum(sizes) + 1)
    assert tokens_of(engine, np.split(samples, np.cumsum(sizes))) == tokens_of(engine, [samples])


@pytest.mark.parametrize("delay", [1, 6])
def test_every_length_gets_one_token_for_each_step_of_its_audio_and_ten_more(engine, delay):
    for n_samples in range(2 * STEP + 100):
        stream = TokenStream(lambda *_: 50, Framing(), engine.tekken, delay)
        steps = [*stream.push(np.ones(n_samples, np.float32)), *stream.drain()]
        # Mistral's tokenizer allows ten more, for a long last word.
        n_tokens = math.ceil(n_samples / STEP) + 10
        assert [token for step in steps for token in step] == [50] * n_tokens, n_samples
        assert len(steps) == 1 + delay + n_tokens
        assert stream.processed_s == n_samples / 16000


def test_the_end_token_does_not_end_a_stream(engine):
    replies, fed = iter([9, 9, 50, EOS, 60]), []
    stream = TokenStream(
        lambda _, token: fed.append(token) or next(replies), Framing(), engine.tekken, 1
    )
    assert list(stream.push(babble(4 * STEP + LOOKAHEAD))) == [[], [], [50], [PAD], [60]]
    assert fed == [PAD, PAD, PAD, 50, PAD]


def test_streams_at_once_do_not_touch_each_other(engine):
    clips = [(babble(20_000, seed), delay) for seed, delay in ((2, 6), (3, 2))]
    alone = [list(engine.steps([Audio(samples, 16000)], delay)) for samples, delay in clips]
    streams = [engine.steps([Audio(samples, 16000)], delay) for samples, delay in clips]
    assert list(zip_longest(*streams)) == list(zip_longest(*alone))


def test_a_stream_sounds_the_same_after_a_week(engine):
    windows = babble(40 * Framing().window).reshape(40, -1)

    def last_logits(n_earlier):
        with engine.stepper(6) as stepper:
            engine.on_device(stepper.state.audio.lengths.add_, 4 * n_earlier)
            engine.on_device(stepper.state.text.lengths.add_, n_earlier)
            return [engine.on_device(stepper.logits, window, PAD) for window in windows][-1]

    assert checkpoint.relative_error(last_logits(7 * 24 * 45_000), last_logits(0)) < 1e-4


def test_samples_that_are_not_numbers_count_as_silence(engine):
    samples = babble(12_000)
    clean, spoilt = samples.copy(), samples.copy()
    clean[3000:3010], spoilt[3000:3010] = 0, np.nan
    assert tokens_of(engine, [spoilt]) == tokens_of(engine, [clean])


def test_the_delay_is_the_models_or_the_users(engine):
    samples = babble(20_000)
    texts = {delay: spelt(engine, tokens_of(engine, [samples], delay)) for delay in (3, 6, 30)}
    assert len(set(texts.values())) == 3
    assert written(live(engine, samples)) == texts[6]
    assert written(live(engine, samples, delay_s=0.24)) == texts[3]
    too_long = live(engine, samples, delay_s=9)
    assert (written(too_long), type(too_long[0])) == (texts[30], Notice)
    assert too_long[-1].processed_s == 1.25


def test_a_limit_on_tokens_cuts_a_file_and_is_an_error_on_a_stream(engine, folder):
    limited = Engine(EngineSpec("voxtral", folder, folder, options={"max_new_tokens": 8}))
    samples = babble(30_000)
    request = TranscribeRequest(Source(Audio(samples, 16000)))
    tokens = tokens_of(engine, [samples])
    for model, wanted in ((engine, tokens), (limited, tokens[:8])):
        outputs = list(model.transcribe(request, Call()))
        assert "".join(o.text for o in outputs if isinstance(o, Segment)) == spelt(engine, wanted)
        assert any(isinstance(o, Notice) for o in outputs) == (model is limited)
        assert isinstance(outputs[-1], TranscriptionInfo)
    with pytest.raises(BadInput, match="files only"):
        live(limited, samples)


def test_hints_that_it_cannot_use_are_not_dropped_in_silence(engine):
    outputs = live(engine, babble(100), hints=Hints("de", "Names"))
    assert sum(isinstance(output, Notice) for output in outputs) == 2
    with pytest.raises(BadInput, match="does not translate"):
        live(engine, babble(100), hints=Hints(translate=True))
