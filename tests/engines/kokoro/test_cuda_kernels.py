"""Kokoro's CUDA kernels against torch's layers. These need an NVIDIA card, which CI lacks."""

import pytest
import torch

from studio.engines.kokoro import cuda_lstm
from studio.engines.kokoro.adain import PackedBatch
from studio.engines.kokoro.cuda_resblocks import CudaResBlocks
from studio.engines.kokoro.resblocks import Layer, PlainResBlocks, ResBlock
from studio.runtime.nvrtc import Kernel

pytestmark = pytest.mark.skipif(
    not (torch.version.cuda and torch.cuda.is_available()), reason="there is no NVIDIA card"
)
CUDA = torch.device("cuda")


def error(ours, wanted):
    return float((ours.to(wanted) - wanted).norm() / wanted.norm())


@pytest.mark.parametrize(("rows", "steps"), [(1, 1), (1, 700), (3, 2), (4, 65), (41, 130)])
@torch.inference_mode()
def test_the_lstm_kernel_gives_torch_s_output_and_the_same_each_time(rows, steps):
    if torch.cuda.get_device_capability() < cuda_lstm.MIN_CAPABILITY:
        pytest.skip("this card has no thread block clusters")
    torch.manual_seed(rows)
    lstm = torch.nn.LSTM(72, 256, batch_first=True, bidirectional=True)
    lstm.weight_hh_l0.mul_(3)
    x, ours = 2 * torch.randn(rows, steps, 72), cuda_lstm.CudaLSTM(lstm, CUDA)
    first, *others = (ours(x.to(CUDA)) for _ in range(20))
    assert error(first, lstm.double()(x.double())[0]) < 1e-5
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize(("channels", "steps"), [(256, 20), (128, 120)])
@torch.inference_mode()
def test_the_residual_blocks_are_the_plain_ones_for_each_utterance(channels, steps):
    torch.manual_seed(channels)
    blocks, params = {}, {}
    for name, taps in (("narrow", 3), ("wide", 11)):
        layers = []
        for n, dilation in enumerate((1, 1, 3, 1, 5, 1)):
            weight = torch.randn(channels, channels, taps) / (channels * taps) ** 0.5
            layers.append(Layer(f"{name}{n}", 0.5 + torch.rand(channels), weight, dilation))
            params[f"{name}{n}"] = torch.randn(4, 3 * channels, device=CUDA).div(3)[:, channels:]
        blocks[name] = ResBlock(layers, torch.randn(channels))
    segment_ids = torch.tensor([0] * 9 + [-1] * 2 + [1] + [-1] * 2 + [2] * 5 + [-1] * 5).to(CUDA)
    norms, x = PackedBatch(segment_ids, params), torch.randn(24 * steps, channels).half().to(CUDA)
    before, ours = x.clone(), CudaResBlocks(blocks, CUDA)(list(blocks), x, norms)
    wanted = PlainResBlocks(blocks, CUDA, torch.float32)(list(blocks), x.float(), norms)
    assert torch.equal(x, before)
    for utterance in range(3):
        own = segment_ids.repeat_interleave(steps) == utterance
        assert error(ours[own], wanted[own]) < 5e-3


def test_a_kernel_that_does_not_compile_raises_with_the_compiler_s_message():
    with pytest.raises(RuntimeError, match="no_such_name"):
        Kernel('extern "C" __global__ void broken() { no_such_name(); }', "broken", 32)
