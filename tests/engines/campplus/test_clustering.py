"""Voices as directions with noise, so that checkpoints of any scale can be tried."""

from dataclasses import replace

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
    cepstra, opens = np.zeros((len(spans), 2), np.float32), np.zeros(len(spans), bool)
    return WordEmbeddings(words, cepstra, spans, opens, runs, heard(range(30, 38))), heard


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


def with_a_reply(seconds, likeness, cepstrum):
    """Two speakers by turns, and one word in a pause. The second speaker's cepstrum is 3."""
    turns = [0, 1, 0, 1, 0, 1, 0, 0, 0]
    heard, voice = embedded(turns, 0, 0.3)
    keep, at = np.r_[:29, 32:36], 28
    vectors, spans = heard.vectors[keep], heard.spans[keep]
    cepstra = 3 * np.repeat(turns, 4)[keep, None].astype(np.float32)
    vectors[at] = unit(np.array(likeness) @ voice([0, 1]))
    spans[at, 1], cepstra[at] = spans[at, 0] + seconds, cepstrum
    runs = [*heard.runs[:7], slice(28, 29), slice(29, 33)]
    changed = {"vectors": vectors, "cepstra": cepstra, "spans": spans, "runs": runs}
    return cluster(replace(heard, opens=heard.opens[keep], **changed), None, []).speakers[27:30]


def test_a_reply_that_is_timed_too_short_still_gets_its_speaker():
    assert with_a_reply(0.03, (0, 1), 3) == [0, 1, 0]


def test_the_cepstrum_decides_a_reply_whose_embedding_is_unclear():
    assert with_a_reply(0.4, (1, 1.1), 3) == [0, 1, 0]
    assert with_a_reply(0.4, (1, 1.1), 0) == [0, 0, 0]


def test_a_speaker_s_embedding_identifies_them_later():
    heard, _ = embedded(np.arange(12) % 3, 0, 0.7)
    known = cluster(heard, None, []).embeddings
    assert cluster(embedded([2, 5] * 5, 0, 0.7)[0], None, known).matches == {0: 2}
