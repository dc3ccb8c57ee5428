from pydoc_data.topics import topics

import pytest
import torch
from torch.nn import functional

from benchmarks.qwen3_tts.perplexity import measure
from studio.errors import ModelUnavailable
from studio.runtime import int8, winograd
from studio.runtime.int8 import EightBitDecoder, EightBitLinear
from studio.runtime.onnx_graph import hartley
from tests.runtime.test_decoder import load, pair
from tests.support import need_model

pytestmark = pytest.mark.usefixtures("no_cuda")


def error(got, wanted):
    return float((got - wanted).norm() / wanted.norm())


def quantised(folder):
    _, weights, exact = load(folder)
    return EightBitDecoder(exact.shape, weights, threads=1)


@pytest.mark.parametrize("family", ["Qwen3", "Llama"])
def test_rows_of_different_lengths_share_a_batch_and_change_nothing_in_each_other(
    family, tmp_path, monkeypatch
):
    monkeypatch.setattr(int8, "_LAYERS_PER_GRAPH", 1)
    theirs, ours, x = pair(family, tmp_path)[2], quantised(tmp_path), torch.randn(2, 14, 48)
    cache, alone = ours.new_cache(3, 16).rows(1, 3), ours.new_cache(1, 32)
    ours(x[:1, :3], cache.rows(0, 1))
    ours(x[1:, :9], cache.rows(1, 2))
    alone.copy_(cache.rows(0, 1))
    steps = [ours(torch.stack([x[0, 3 + n], x[1, 9 + n]])[:, None], cache) for n in range(5)]
    got, wanted = torch.cat(steps, 1), theirs(x)
    # These weights are large and few, so quantisation alone comes to 5%.
    assert error(got, torch.stack([wanted[0, 3:8], wanted[1, 9:]])) < 0.08
    assert torch.equal(torch.cat([ours(one, alone) for one in x[:1, 3:8].split(1, 1)], 1), got[:1])


def test_a_window_is_refused_with_the_way_out(tmp_path):
    pair("Mistral", tmp_path)
    with pytest.raises(ModelUnavailable, match="STUDIO_DTYPE=float32"):
        quantised(tmp_path)


def test_one_huge_channel_does_not_drown_the_rest_and_silence_stays_silent():
    torch.manual_seed(0)
    weight, x = torch.randn(64, 1024), torch.randn(3, 1024)
    weight[:, 5], x[:, 5], x[2] = 0, 200, 0
    got = EightBitLinear(weight)(x)
    assert error(got, x @ weight.T) < 0.1 and not got[2].any()


def test_the_largest_products_do_not_overflow():
    """On x86 without VNNI they would, with inputs of all 8 bits."""
    rotation = torch.from_numpy(hartley(32))
    x = torch.ones(1, 32) @ rotation
    assert float(EightBitLinear(x)(x)) == pytest.approx(32, rel=1e-4)


def test_trained_weights_keep_their_predictions(studio):
    folder = studio.models.weights.folder(need_model(studio, "smollm2-135m"))
    cost = measure(folder, [topics["for"]], 128)
    # Over a long text, this much divergence is 2% of perplexity.
    assert 0 < cost.divergence < 0.02 and cost.exact < 40


@pytest.mark.parametrize(("time", "dilation"), [(32, 1), (32, 9), (1, 3)])
def test_winograd_s_convolution_is_the_plain_one(time, dilation):
    x, weight, bias = torch.randn(2, time + 6 * dilation, 24), torch.randn(8, 7, 24), torch.randn(8)
    wanted = functional.conv1d(x.mT, weight.mT, bias, dilation=dilation).mT
    assert error(winograd.convolve(x, winograd.prepare(weight), bias, dilation), wanted) < 2e-5
