"""Every path of the torch network against the published graph, on the real weights."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import onnx
import pytest
import torch

from studio.engines.base import Call
from studio.engines.kokoro import cuda_lstm
from studio.engines.kokoro.adapt.fitting import Fitting
from studio.engines.kokoro.adapt.schedule import Round
from studio.engines.kokoro.adapt.target import AdaptationTarget
from studio.engines.kokoro.batched_decoder import DecoderInput
from studio.engines.kokoro.batched_predictor import PredictorInput
from studio.engines.kokoro.low_rank import RANK, SLOTS, LowRank
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.source import HarmonicSource
from studio.engines.kokoro.styles import TIMBRE, Styles
from studio.errors import Cancelled, ModelUnavailable
from studio.runtime import cpu
from studio.runtime.compute import Compute
from tests.engines.kokoro.published import BIAS, Published
from tests.engines.kokoro.test_clone_filters import clone

HELLO, YES = [0, 50, 83, 54, 156, 31, 4, 0], [0, 52, 156, 86, 61, 0]
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA card")


@pytest.fixture(scope="module")
def path(studio):
    return studio.models.weights.folder(studio.models.card("kokoro")) / "onnx/model.onnx"


@pytest.fixture(scope="module")
def takes(path):
    """A stock voice, another at another speed, and a clone."""
    published, styles = Published(path), Styles(path.parent)
    return [
        published.say(HELLO, styles.blend({"af_heart": 1}, 6)),
        published.say(YES, styles.blend({"bm_george": 1}, 4), speed=2.0),
        published.say(YES, styles.blend({"am_onyx": 1}, 4), speed=1.5, moved_bias=0.5),
    ]


@pytest.fixture(scope="module")
def network(path):
    return Network(path, Compute(threads=2))


def error(ours, wanted):
    return np.linalg.norm(ours - wanted) / np.linalg.norm(wanted)


def spectral_error_db(ours, wanted):
    def levels(samples):
        window = torch.hann_window(1024)
        power = torch.tensor(samples).stft(1024, window=window, return_complex=True).abs() ** 2
        return 10 * (power[1:].unflatten(0, (32, -1)).sum(1) + 1e-4).log10()

    return float((levels(ours) - levels(wanted)).abs().mean())


def decoded(network, take):
    return network.decode(take.acoustics, take.style, Call(), take.biases)


def with_its_source(network, take):
    """The phases of the excitation's empty bins are rounding noise, so they are held fixed."""
    with patch.object(HarmonicSource, "__call__", return_value=torch.tensor(take.source)):
        return decoded(network, take)


def assert_predicted(prediction, take):
    acoustics, durations = prediction
    assert durations.tolist() == take.durations.tolist()
    for name in ("features", "pitch", "energy"):
        assert error(getattr(acoustics, name), getattr(take.acoustics, name)) < 1e-4


def test_predictions_and_audio_are_the_published_ones(network, takes):
    assert network.describe()["kernels"] == ("compiled tiles" if cpu.x86_lanes() else "tiles")
    for take in takes:
        assert_predicted(network.predict(take.tokens, take.style, take.speed, Call()), take)
        assert error(with_its_source(network, take), take.samples) < 0.01
        assert spectral_error_db(decoded(network, take), take.samples) < 0.6


def test_a_clone_s_biases_change_the_sound(network, takes):
    take = takes[2]
    assert spectral_error_db(network.decode(take.acoustics, take.style, Call()), take.samples) > 1


def test_with_its_kernels_off_it_makes_the_same_sound(path, network, takes):
    plain = Network(path, Compute(fused=False))
    assert plain.describe()["kernels"] == "torch"
    samples = with_its_source(plain, takes[1])
    assert error(samples, takes[1].samples) < 0.01
    assert error(with_its_source(network, takes[1]), samples) < 1e-3


@pytest.mark.parametrize(("matrix_units", "lanes"), [(False, 0), (True, 16)])
def test_matmuls_in_bfloat16_stay_near_it(path, takes, monkeypatch, matrix_units, lanes):
    monkeypatch.setattr(cpu, "x86_lanes", lambda: lanes)
    monkeypatch.setattr(cpu, "has_bfloat16", lambda: True)
    monkeypatch.setattr(cpu, "has_matrix_units", lambda: matrix_units)
    mixed, take = Network(path, Compute(threads=2, mixed=True)), takes[1]
    assert mixed.describe()["dtype"] == "bfloat16"
    assert 1e-3 < error(with_its_source(mixed, take), take.samples) < 0.06


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_the_predictor_gives_the_same_with_onednn(network, takes, monkeypatch):
    monkeypatch.setattr(cpu, "_WIDE", True)
    assert_predicted(network.predict(takes[0].tokens, takes[0].style, 1, Call()), takes[0])


@pytest.mark.parametrize(
    ("compute", "limit_db"),
    [
        (Compute(threads=2), 0.02),
        pytest.param(Compute("cuda", "float16", graphs=True), 0.3, marks=CUDA),
        pytest.param(Compute("cuda", "float32"), 0.1, marks=CUDA),
    ],
)
def test_a_sentence_in_a_batch_is_that_sentence_alone(path, network, takes, compute, limit_db):
    batched = Network(path, compute, batched=True)
    lines = [PredictorInput(take.tokens, take.style[TIMBRE:], take.speed) for take in takes]
    parts = [DecoderInput(take.acoustics, take.style[:TIMBRE], take.biases) for take in takes]
    with torch.inference_mode():
        # Enough lines for several rows.
        plans, sounds = list(batched._predictor(lines * 4)), list(batched._decoder(parts))
    for prediction, take in zip(plans, takes * 4, strict=True):
        assert_predicted(prediction, take)
    for samples, take in zip(sounds, takes, strict=True):
        assert spectral_error_db(samples, decoded(network, take)) < limit_db

    def predict(take):
        return batched.predict(take.tokens, take.style, take.speed, Call())

    with ThreadPoolExecutor(len(takes)) as callers:
        list(map(assert_predicted, callers.map(predict, takes), takes))


@pytest.mark.parametrize(
    ("compute", "limit_db"),
    [
        (Compute(threads=2), 0.02),
        pytest.param(Compute("cuda", "float16", graphs=True), 0.3, marks=CUDA),
    ],
)
def test_clones_in_one_batch_each_get_their_own_updates(path, network, takes, compute, limit_db):
    batched, take, random = Network(path, compute, batched=True), takes[1], np.random.default_rng(0)
    widths = np.sum(list(network._decoder._decoder.widths.values()), axis=0)
    clones = [
        LowRank(*(0.03 * random.standard_normal((RANK, n), np.float32) for n in widths))
        for _ in range(SLOTS + 1)
    ]
    acoustics = take.acoustics.cut(8, 18)
    alone = {one: network.decode(acoustics, take.style, Call(), {}, one) for one in [None, *clones]}
    assert min(spectral_error_db(alone[one], alone[None]) for one in clones) > 1
    # The last clone does not fit the first batch, and takes the slot of one that is not in its own.
    order = [clones[0], None, *clones[1:SLOTS], clones[0], clones[SLOTS], None, clones[0]]
    parts = [DecoderInput(acoustics, take.style[:TIMBRE], {}, one) for one in order]
    assert [len(batch) for batch in batched._decoder._batches(parts)] == [SLOTS + 2, 3]
    with torch.inference_mode():
        sounds = list(batched._decoder(parts))
    for samples, one in zip(sounds, order, strict=True):
        assert spectral_error_db(samples, alone[one]) < limit_db


@pytest.mark.parametrize(
    ("compute", "limit_db"),
    [
        (Compute(threads=2), 0.02),
        pytest.param(Compute("cuda", "float16", graphs=True), 0.3, marks=CUDA),
    ],
)
def test_in_bulk_stock_voices_and_clones_sound_as_alone(path, network, takes, compute, limit_db):
    with patch("studio.engines.kokoro.network.max_frames", return_value=64):
        batched, random = Network(path, compute, batched=True), np.random.default_rng(0)
    widths = np.sum(list(network._decoder._decoder.widths.values()), axis=0)
    voices = [()]
    for tilt in (1, -1):
        updates = (0.03 * random.standard_normal((RANK, n), np.float32) for n in widths)
        voices.append((takes[2].biases if tilt > 0 else {}, LowRank(*updates), clone(tilt).filter))

    def speak(model, take, voice, **how):
        assert_predicted(model.predict(take.tokens, take.style, take.speed, Call(), **how), take)
        return model.decode(take.acoustics.cut(8, 18), take.style, Call(), *voice, **how)

    alone = [speak(network, take, voice) for take, voice in zip(takes, voices, strict=True)]
    order = [0, 1, 2, 1] * (1 if compute.device == "cpu" else 12)
    with ThreadPoolExecutor(len(order)) as callers:
        sounds = callers.map(lambda n: speak(batched, takes[n], voices[n], bulk=True), order)
    for samples, n in zip(sounds, order, strict=True):
        assert spectral_error_db(samples, alone[n]) < limit_db


@CUDA
def test_a_gpu_s_kernels_are_on_unless_switched_off(path, takes, monkeypatch):
    compute, take = Compute("cuda", "float16", graphs=True), takes[1]
    fast = Network(path, compute)
    for name in ("LSTM_KERNEL", "VOCODER_KERNEL", "PIPELINE"):
        monkeypatch.setenv(f"STUDIO_KOKORO_{name}", "0")
    plain = Network(path, compute)
    clusters = torch.cuda.get_device_capability() >= cuda_lstm.MIN_CAPABILITY
    assert fast.describe()["kernels"] == ("nvrtc, LSTM" if clusters else "nvrtc")
    assert plain.describe()["kernels"] == "torch"
    assert fast.has_bulk_path and not plain.has_bulk_path
    assert_predicted(plain.predict(take.tokens, take.style, take.speed, Call()), take)
    assert spectral_error_db(decoded(fast, take), decoded(plain, take)) < 0.3


def test_sentences_side_by_side_on_a_cpu_do_not_disturb_each_other(network, takes):
    with ThreadPoolExecutor(2) as callers:
        together = list(callers.map(lambda take: decoded(network, take), takes[1:]))
    for samples, take in zip(together, takes[1:], strict=True):
        assert np.array_equal(samples, decoded(network, take))


def test_half_precision_that_fails_gives_way_to_float32_with_a_note(path, takes):
    batched, take = Network(path, Compute(), batched=True), takes[1]
    batched._dtype = torch.float16
    batched._decoder = lambda parts: [np.full(len(take.samples), np.nan)]
    assert spectral_error_db(decoded(batched, take), take.samples) < 0.6
    assert batched.describe()["dtype"] == "float32"
    assert "Half precision" in batched.describe()["notes"]


def fitting_for(path, take, compute):
    hops = np.zeros((2 * take.acoustics.n_frames, 3), np.float32)
    pauses = np.zeros(take.acoustics.n_frames, bool)
    target = AdaptationTarget(take.acoustics, 0.5 * take.samples, pauses, 8000, hops, hops[:, 0])
    return Fitting(path, [target], take.style[:TIMBRE], np.ones(TIMBRE), compute, lambda: None)


def test_fitting_starts_from_the_same_sound_and_stores_what_it_trained(path, network, takes):
    take = takes[0]
    fitting = fitting_for(path, take, Compute(threads=2))
    assert error(fitting.biases()[BIAS] + 0.5, takes[2].biases[BIAS]) < 1e-6
    with patch.object(HarmonicSource, "__call__", return_value=torch.tensor(take.source)):
        assert error(fitting._whole(*fitting._targets).samples.numpy(), take.samples) < 0.01
        list(fitting.train([Round([0], range(2))], 2))
        trained = fitting._whole(*fitting._targets).samples.numpy()
        learnt = fitting.biases(), fitting.low_rank()
        spoken = network.decode(take.acoustics, take.style, Call(), *learnt)
    assert error(spoken, trained) < 0.01 and error(trained, take.samples) > 0.1


def test_a_caller_who_leaves_stops_the_decoder_between_layers(network, takes):
    call, checks = Call(), iter(range(100))
    call.cancelled.is_set = lambda: next(checks) == 5
    with pytest.raises(Cancelled):
        network.decode(takes[0].acoustics, takes[0].style, call)
    assert next(checks) == 6


def test_another_export_is_refused_by_name(tmp_path):
    onnx.save(onnx.ModelProto(ir_version=9), tmp_path / "other.onnx")
    with pytest.raises(ModelUnavailable, match=r"other\.onnx is not the Kokoro export"):
        Network(tmp_path / "other.onnx", Compute())
