from collections import Counter
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from studio.engines.kokoro.adapt import schedule
from studio.engines.kokoro.adapt.checkpoint import Checkpoint
from studio.engines.kokoro.adapt.subspaces import _components
from studio.engines.kokoro.low_rank import RANK


@pytest.mark.parametrize(("n_clips", "n_steps"), [(1, 150), (1, 2), (9, 700), (60, 2200)])
def test_rounds_take_every_step_once_and_hold_a_bounded_amount_of_speech(n_clips, n_steps):
    lengths = np.random.default_rng(n_clips).integers(66, 826, n_clips)
    rounds = schedule.rounds(lengths.tolist(), n_steps)
    assert [step for one in rounds for step in one.steps] == list(range(n_steps))
    visits = Counter(clip for one in rounds for clip in one.clips)
    assert len(visits) == n_clips and len(set(visits.values())) == 1
    assert max(lengths[one.clips].sum() for one in rounds) <= schedule.GROUP_FRAMES + max(lengths)


def test_crops_lie_inside_their_clips_and_avoid_a_long_pause():
    short, paused = np.zeros(36, bool), np.zeros(300, bool)
    paused[100:200] = True
    crops = list(islice(schedule.crops([short, paused], 0), 200))
    assert {clip for clip, _ in crops} == {0, 1}
    for clip, start in crops:
        flags = (short, paused)[clip][start : start + schedule.CROP]
        assert len(flags) == schedule.CROP and flags.mean() <= 0.6


def test_only_the_same_enrolment_resumes_from_an_intact_checkpoint(tmp_path):
    def checkpoint(phonemes="a", sample=0.0, n_steps=10):
        recording = SimpleNamespace(phonemes=phonemes, samples=np.full(3, sample))
        return Checkpoint(tmp_path, [recording], n_steps)

    state = [torch.zeros(2)]
    checkpoint().save([torch.ones(2)], 4)
    others = checkpoint(phonemes="b"), checkpoint(sample=1.0), checkpoint(n_steps=11)
    assert [other.restore(state) for other in others] == [0, 0, 0] and not state[0].any()
    assert checkpoint().restore(state) == 4 and state[0].all()
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert checkpoint().restore(state) == 0


@pytest.mark.parametrize("n_frames", [40, 500])
def test_a_subspace_whitens_its_inputs_even_with_fewer_frames_than_its_rank(n_frames):
    torch.manual_seed(0)
    x = torch.randn(n_frames, 200) * torch.logspace(0, -1, 200) + 0.3
    hidden = x @ _components(x).T
    wanted = torch.diag((torch.arange(RANK) < n_frames).float())
    torch.testing.assert_close(hidden.T @ hidden / n_frames, wanted, atol=0.03, rtol=0)
