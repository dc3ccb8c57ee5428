"""A faulty fused kernel must be rejected. The stand-ins are torch's steps, each with a bug."""

from dataclasses import replace

import pytest
import torch

from studio.runtime import plain, sampler
from studio.runtime.attention import torch_attention
from studio.runtime.kernel_checks import CheckedKernels
from studio.runtime.layer import Shape

CPU = torch.device("cpu")
SHAPE = Shape(layers=1, heads=4, kv_heads=2, head_dim=16, eps=1e-6, rope_theta=1e4, window=500)


class Right:
    linear, windows = staticmethod(plain.linear), staticmethod(plain.windows)

    def attend(self, qkv, gains, entries, lengths, frequencies, shape):
        sizes = qkv.shape[1], entries.shape[2], qkv.dtype, None, shape.window is not None
        attend = plain.CachedAttention(torch_attention, shape, frequencies, lengths, *sizes)
        return attend(qkv.clone(), gains, entries)

    def sample(self, logits, draws, suppress):
        return sampler.sample(logits, draws, suppress, None)


def dry_run(kernels):
    """Short, greedy and on zeros, so that the dry run itself shows no fault."""

    def zeros(*shape):
        return torch.zeros(shape, dtype=torch.bfloat16)

    proving, weight = CheckedKernels(kernels, CPU), torch.randn(64, 32).bfloat16()
    proving.linear(zeros(1, 32), weight, None, weight[0], 1e-6, True, zeros(1, 32))
    proving.windows(zeros(1, 8, 4), zeros(1, 6, 4), plain.Taps(3, 3, (zeros(4) + 2, zeros(4) + 1)))
    place = torch.zeros(1, dtype=torch.int64), 2**28 // 2 ** torch.arange(8), SHAPE
    proving.attend(zeros(1, 1, 128), zeros(6, 16), zeros(2, 1, 24, 2, 16), *place)
    proving.sample(zeros(1, 200), sampler.SamplerState.empty(1, 200, CPU), zeros(200).bool())


def with_setting(column, value):
    def sample(right, logits, draws, suppress):
        draws.settings[:, column] = value
        return right(logits, draws, suppress)

    return sample


def test_right_kernels_pass():
    dry_run(Right())


@pytest.mark.parametrize(
    ("kernel", "fault", "named"),
    [
        ("linear", lambda right, *a: right(*a) * 1.05, "linear layer"),
        ("linear", lambda right, *a: right(*a[:-1], None), "linear layer"),
        ("windows", lambda right, x, past, taps: right(x, past.clone(), taps), "history"),
        ("windows", lambda right, *a: right(*a[:2], replace(a[2], snake=None)), "convolution"),
        ("attend", lambda right, *a: right(*a) * 0.95, "attention"),
        ("attend", lambda right, *a: right(*a[:5], replace(a[5], window=128)), "attention"),
        ("attend", lambda right, *a: right(*a[:4], a[4] * 0, a[5]), "attention"),
        ("attend", lambda right, *a: right(*a[:2], a[2].clone(), *a[3:]), "cache"),
        ("sample", lambda right, logits, draws, _: right(logits, draws, None), "sampler"),
        ("sample", with_setting(0, 0.0), "sampler"),
        ("sample", with_setting(1, 0), "sampler"),
        ("sample", with_setting(2, 1.0), "sampler"),
        ("sample", with_setting(3, 1.0), "sampler"),
    ],
)
def test_one_wrong_kernel_is_refused_by_name(kernel, fault, named):
    kernels = Right()
    right = getattr(kernels, kernel)
    setattr(kernels, kernel, lambda *arguments: fault(right, *arguments))
    with pytest.raises(ArithmeticError, match=named):
        dry_run(kernels)
