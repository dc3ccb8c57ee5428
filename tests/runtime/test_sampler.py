import sys
from types import SimpleNamespace

import pytest
import torch

from studio.runtime.sampler import FlashInfer, SamplerState, Sampling, sample

ODDS = torch.tensor([0.5, 0.25, 0.15, 0.1])

pytestmark = pytest.mark.usefixtures("no_cuda")


def started(*samplings):
    draws = SamplerState.empty(len(samplings), len(ODDS), torch.device("cpu"))
    for row, sampling in enumerate(samplings):
        draws.start(row, sampling)
    return draws


def drawn(draws, count, suppress=None, flashinfer=None):
    logits = ODDS.log().expand(len(draws.seen), -1)
    return torch.stack([sample(logits, draws, suppress, flashinfer) for _ in range(count)], 1)


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, [1, 0, 0, 0]),
        ({"temperature": 1}, ODDS),
        ({"temperature": 0.5}, ODDS**2),
        ({"temperature": 1, "top_k": 3}, [0.5, 0.25, 0.15, 0]),
        ({"temperature": 1, "top_p": 0.7}, [0.5, 0.25, 0, 0]),
    ],
)
def test_draws_follow_the_probabilities(settings, weights):
    tokens = drawn(started(*(Sampling(seed=seed, **settings) for seed in range(100))), 40)
    shares, wanted = tokens.flatten().bincount(minlength=4) / 4000, torch.as_tensor(weights)
    assert shares.tolist() == pytest.approx((wanted / wanted.sum()).tolist(), abs=0.025)
    assert not shares[wanted == 0].any()


def test_a_row_depends_on_its_own_settings_alone():
    mine = Sampling(1.0, seed=7)
    assert drawn(started(mine), 30)[0].equal(drawn(started(Sampling(), mine), 30)[1])


def test_the_penalty_and_suppression_turn_a_greedy_choice():
    assert drawn(started(Sampling(repetition_penalty=3)), 3)[0].tolist() == [0, 1, 2]
    assert drawn(started(Sampling()), 2, torch.arange(4) < 2)[0].tolist() == [2, 2]


@pytest.mark.parametrize("takes_tensors", [True, False])
def test_flashinfer_is_probed_once_and_never_left_to_the_default_seed(monkeypatch, takes_tensors):
    seeds = []

    def kernel(logits, top_k, top_p, seed, offset):
        seeds.append(seed)
        if torch.is_tensor(seed) and not takes_tensors:
            raise TypeError("Mismatched type on argument #7")
        return logits.argmax(1).int()

    module = SimpleNamespace(top_k_top_p_sampling_from_logits=kernel)
    monkeypatch.setitem(sys.modules, "flashinfer.sampling", module)
    flashinfer = FlashInfer(torch.device("cpu"))
    seeds.clear()
    drawn(started(Sampling(1.0, seed=9)), 3, flashinfer=flashinfer)
    assert [(int(seed), torch.is_tensor(seed)) for seed in seeds] == [(9, takes_tensors)] * 3
