"""The fast paths against the plain ones. These need an NVIDIA card, which CI lacks."""

import importlib.util
from functools import partial

import pytest
import torch

from studio.runtime import attention, sampler
from studio.runtime.compute import Compute
from studio.runtime.graphs import Graphed
from studio.runtime.kernel_checks import CheckedKernels
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA card")


@pytest.fixture
def runtime():
    with torch.inference_mode():
        yield Runtime(Compute("cuda", "bfloat16", graphs=True))


@pytest.fixture
def kernels(runtime):
    from studio.runtime.fused import Kernels

    return Kernels(runtime.device)


def started(rows, vocabulary, **settings):
    draws = sampler.SamplerState.empty(rows, vocabulary, torch.device("cuda"))
    for row in range(rows):
        draws.start(row, sampler.Sampling(seed=row, **settings))
    return draws


@pytest.mark.parametrize("source", ["torch", *attention.MODULES])
def test_attention_matches_its_definition(source):
    if source != "torch":
        pytest.importorskip(attention.MODULES[source])
    device, notes = torch.device("cuda"), []
    chosen, function = attention.choose([source], device, torch.bfloat16, notes)
    assert chosen == source, notes
    attention.verify(function, device, torch.bfloat16)


@pytest.mark.parametrize("rows", [1, 2, 5, 32])
@pytest.mark.parametrize(("n_in", "n_out", "gated"), [(1024, 6144, True), (3072, 1000, False)])
def test_the_fused_linear_layer_matches_torch(runtime, kernels, rows, n_in, n_out, gated):
    shapes = (rows, n_in), (n_out, n_in), (n_out,), (n_in,), (rows, n_out // (1 + gated))
    x, weight, bias, norm, residual = (torch.randn(s, device="cuda").bfloat16() for s in shapes)
    weight /= n_in**0.5
    exact = {"norm": norm.float(), "eps": 1e-6, "gated": gated, "residual": residual.float()}
    wanted = runtime.linear(x.float(), weight.float(), bias.float(), **exact)
    got = kernels.linear(x, weight, bias, norm, 1e-6, gated, residual)
    assert (got - wanted).norm() / wanted.norm() < 0.01


@pytest.mark.parametrize("top_p", [1.0, 0.8])
def test_the_fused_sampler_draws_what_torch_draws(kernels, top_p):
    settings = {"temperature": 0.9, "top_k": 50, "top_p": top_p, "repetition_penalty": 1.3}
    ours, theirs = started(200, 3072, **settings), started(200, 3072, **settings)
    for _ in range(3):
        logits = 3 * torch.randn(200, 3072, device="cuda")
        same = kernels.sample(logits, ours, None) == sampler.sample(logits, theirs, None, None)
        assert same.float().mean() > 0.97


@pytest.mark.parametrize("path", ["torch", "flashinfer"])
def test_a_replayed_sampler_draws_anew_and_follows_the_probabilities(runtime, path):
    if path == "flashinfer" and not importlib.util.find_spec("flashinfer"):
        pytest.skip("FlashInfer is not installed")
    flashinfer = sampler.FlashInfer(runtime.device) if path == "flashinfer" else None
    print("tensor seeds:", flashinfer and flashinfer.tensor_seeds)
    logits = torch.full((2, 8192), -5.0, device="cuda")
    logits[:, 7:10] = torch.tensor([0.6, 0.3, 0.1]).log()

    def drawn(wrap):
        draws = started(2, 8192, temperature=1.0, top_k=3)
        step = wrap(lambda: sampler.sample(logits, draws, None, flashinfer))
        return torch.stack([step().clone() for _ in range(1500)])

    for wrap in (lambda step: step, lambda step: Graphed(runtime, step)):
        tokens = drawn(wrap)
        shares = tokens.flatten().bincount()[7:] / tokens.numel()
        assert shares.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
        assert tokens.equal(drawn(wrap)) and not tokens[:, 0].equal(tokens[:, 1])
    assert runtime.graphs


def test_a_failed_capture_falls_back_and_says_so(runtime):
    counter = torch.zeros(1, device="cuda")
    step = Graphed(runtime, lambda: float(counter.add_(1)))
    assert [step(), step(), step()] == [1, 2, 3]
    assert runtime.describe()["graphs"] == "off"
    assert "capture failed" in runtime.describe()["notes"]
    assert torch.randn(4, device="cuda").isfinite().all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize(
    ("rows", "count", "slots", "heads", "window"),
    [
        (1, 4, 753, (32, 32, 64), 750),
        (1, 1, 512, (32, 8, 128), 8192),
        (17, 2, 16, (16, 8, 128), None),
    ],
)
def test_fused_attention_passes_its_check_and_a_wrong_one_fails(
    kernels, dtype, rows, count, slots, heads, window
):
    shape, zeros = Shape(1, *heads, 1e-6, 1e6, window), partial(torch.zeros, device="cuda")
    arguments = (
        zeros(rows, count, (shape.heads + 2 * shape.kv_heads) * shape.head_dim, dtype=dtype),
        None if window else zeros(shape.heads + shape.kv_heads, shape.head_dim, dtype=dtype),
        zeros(2, rows, slots, shape.kv_heads, shape.head_dim, dtype=dtype),
        zeros(rows, dtype=torch.int64),
        2**29 // torch.arange(1, shape.head_dim // 2 + 1, device="cuda") ** 3,
        shape,
    )
    CheckedKernels(kernels, torch.device("cuda")).attend(*arguments)
    right = kernels.attend
    kernels.attend = lambda *given: right(*given[:4], given[4] * 2, given[5])
    with pytest.raises(ArithmeticError, match="attention is off"):
        CheckedKernels(kernels, torch.device("cuda")).attend(*arguments)
