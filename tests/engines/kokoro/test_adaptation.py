import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from torch.nn import functional

from studio.engines.base import Call
from studio.engines.kokoro import graph
from studio.engines.kokoro.adapt import analysis
from studio.engines.kokoro.adapt.convolution import Convolution
from studio.engines.kokoro.adapt.decoder import Decoder
from studio.engines.kokoro.likeness import Likeness
from studio.engines.kokoro.network import RATE, Network
from studio.engines.kokoro.styles import Styles
from studio.engines.onnx_cpu import open_session
from studio.errors import StorageError


def test_the_torch_decoder_is_the_exported_one_and_takes_the_same_biases(studio):
    folder = studio.models.weights.folder(studio.models.card("kokoro"))
    network, style = (
        Network(folder / "onnx/model.onnx", 2),
        Styles(folder).blend({"af_heart": 1}, 9),
    )
    score, _ = network.plan([0, 50, 83, 54, 156, 31, 4, 0], style, 1, Call())
    model = onnx.load(network.path)
    weights = {
        k: torch.tensor(numpy_helper.to_array(v)) for k, v in graph.decoder_weights(model).items()
    }
    (source,) = open_session(graph.source(model), 1).run(
        None, {graph.PITCH: score.pitch[None, None]}
    )
    name = "decode.3/norm2/fc.bias"
    weights[name] += 0.5
    decoder = Decoder(weights, torch.tensor(style[:128]))
    decoder.listen(*map(torch.tensor, (score.features, score.pitch, score.energy, source[0])))
    ours = decoder.render().numpy()

    def error(biases):
        return np.linalg.norm(network.decode(score, style, Call(), biases) - ours) / np.linalg.norm(
            ours
        )

    assert error({name: weights[name].numpy()}) < 0.01 < 0.1 < error({})


@pytest.mark.parametrize(("taps", "dilation"), [(3, 1), (7, 3), (11, 5)])
def test_the_fast_convolution_has_the_plain_one_s_values_and_gradient(taps, dilation):
    torch.manual_seed(0)
    weight, x, pull = (
        torch.randn(6, 6, taps),
        torch.randn(97, 6, requires_grad=True),
        torch.randn(97, 6),
    )
    plain = functional.conv1d(x.T[None], weight, padding="same", dilation=dilation)[0].T
    fast = Convolution(weight, dilation)(x)
    for ours, wanted in zip(
        *((y, *torch.autograd.grad(y, x, pull)) for y in (fast, plain)), strict=True
    ):
        torch.testing.assert_close(ours, wanted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("hz", [75, 140, 310])
def test_pitch_is_found_in_a_buzz_and_not_in_the_silence_after_it(hz):
    times = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * hz * n * times) / n for n in range(1, 9))
    found = analysis.pitch(np.pad(0.1 * buzz, (0, RATE)).astype(np.float32))
    assert found[5:75] == pytest.approx(hz, rel=0.01)
    assert not found[85:].any()


def test_a_damaged_likeness_names_its_fix(tmp_path):
    (tmp_path / "likeness-1.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(StorageError, match="Refine the voice"):
        Likeness.load(tmp_path)
