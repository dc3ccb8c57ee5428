"""Voices as directions with noise, so that checkpoints of any scale can be tried."""

import numpy as np
import pytest

from studio.engines.campplus.clustering import WordEmbeddings, cluster
from studio.engines.campplus.network import SIZE, unit


def embedded(turns, shared, noise):
    """Each turn is four words. All voices have `shared` in common."""
    random = np.random.default_rng(0)
    voices = unit(random.normal(size=(40, SIZE)))
    voices = voices[:-1] + shared * voices[-1]

    def heard(who):
        return unit(voices[who] + noise * unit(random.normal(size=(len(who), SIZE))))

    starts_s = (2 * np.arange(len(turns))[:, None] + 0.4 * np.arange(4)).ravel()
    spans, runs = (
        np.c_[starts_s, starts_s + 0.4],
        [slice(n, n + 4) for n in 4 * np.r_[: len(turns)]],
    )
    words = np.repeat(heard(turns), 4, axis=0).astype(np.float16)
    return WordEmbeddings(
        words, spans, np.zeros(len(spans), bool), runs, heard(range(30, 38))
    ), heard


@pytest.mark.parametrize(("shared", "noise"), [(0, 0.3), (0, 1.0), (2, 0.3), (2, 1.0)])
@pytest.mark.parametrize("n", [1, 2, 5])
def test_the_count_needs_no_fixed_threshold(n, shared, noise):
    turns = np.arange(20) % n
    heard, voice = embedded(turns, shared, noise)
    found = cluster(heard, None, [voice([20] * 5).mean(axis=0), voice([0] * 5).mean(axis=0)])
    assert found.speakers == np.repeat(turns, 4).tolist()
    assert found.matches == {0: 1}


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_given_count_is_kept(count):
    assert len(set(cluster(embedded(np.arange(18) % 3, 0, 0.7)[0], count, []).speakers)) == count
