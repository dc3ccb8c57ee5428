import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.engines.kokoro import pacing
from studio.engines.kokoro.acoustics import AcousticFeatures
from studio.engines.kokoro.batching import batches, bucket_size

FRAMES_EACH = 3


class FakePredictor:
    """Predicts each phoneme's code point as its features, and a pause at each comma."""

    def __init__(self, hurries_above=1000):
        self.predicted, self._hurries_above = [], hurries_above

    def __call__(self, phonemes):
        self.predicted.append(phonemes)
        codes = np.array([0, *map(ord, phonemes), 0]).repeat(FRAMES_EACH)
        silent = (codes == ord(",")) & (len(phonemes) <= self._hurries_above)
        energy = np.where(silent, -9.0, 8.0).repeat(2)
        return AcousticFeatures(codes[:, None], energy, energy), np.full(
            len(phonemes) + 2, FRAMES_EACH
        )


def sentence(*lengths):
    return ", ".join(("abcd " * length)[:length].strip() for length in lengths) + "."


def letters(parts):
    codes = np.concatenate([acoustics.features[:, 0] for acoustics in parts])
    return [chr(code) for code in codes if chr(code).isalpha()]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(1, 90), min_size=1, max_size=7),
    st.floats(0.01, 3),
    st.sampled_from([80, 1000]),
)
def test_every_phoneme_is_decoded_once_and_in_order(lengths, rtf, hurries_above):
    phonemes = sentence(*lengths)
    parts = list(pacing.chunks(phonemes, FakePredictor(hurries_above), rtf, 0.2))
    assert letters(parts) == [s for s in phonemes if s.isalpha() for _ in range(FRAMES_EACH)]


def test_a_long_sentence_s_first_clause_comes_before_the_whole_is_predicted():
    predictor, phonemes = FakePredictor(), sentence(34, 44, 44, 40, 70)
    chunks = pacing.chunks(phonemes, predictor, 0.3, 0.2)
    first = next(chunks)
    assert first.n_frames == 35 * FRAMES_EACH
    assert (
        34 + 20 < len(predictor.predicted[0]) < len(phonemes) / 2 and len(predictor.predicted) == 1
    )
    assert list(chunks) and predictor.predicted[1:] == [phonemes]


def test_the_first_part_is_longer_only_where_predicting_the_rest_would_leave_a_gap():
    phonemes = sentence(34, 44, 44, 40, 70)
    quick, slow = (next(pacing.chunks(phonemes, FakePredictor(), 0.5, s)) for s in (0.05, 0.3))
    assert quick.n_frames == 35 * FRAMES_EACH and slow.n_frames > 2 * quick.n_frames


@pytest.mark.parametrize("rtf", [0.1, 0.3, 0.6, 0.9, 2])
def test_each_chunk_is_ready_before_it_is_due(rtf):
    first, *later = pacing.chunks(sentence(34, 44, 44, 40, 70), FakePredictor(), rtf, 0.2)
    due, ready = first.n_frames, 0
    for acoustics in later:
        ready += rtf * acoustics.n_frames
        assert ready <= due
        due += acoustics.n_frames
    assert later


def test_buckets_waste_at_most_a_third():
    sizes = [bucket_size(length) for length in range(1, 3000)]
    assert all(length <= size < 1.5 * length + 1 for length, size in enumerate(sizes, 1))
    assert len(set(sizes)) == 23


def test_batches_keep_their_order_and_their_limits():
    sizes = [3, 3, 3, 20, 1, 1, 1, 1]
    assert list(batches(list("abcdefgh"), sizes, 3, 7)) == [
        list(batch) for batch in ("ab", "c", "d", "efg", "h")
    ]


def test_one_short_utterance_hardly_moves_the_rtf_but_a_busy_machine_soon_does():
    rtf, (short, long) = (
        pacing.RealTimeFactor(),
        (AcousticFeatures(np.zeros((n, 1)), None, None) for n in (40, 400)),
    )
    rtf.add(3.0, long)
    rtf.add(0.5, short)
    assert rtf.seconds == pytest.approx(0.32, abs=0.01)
    rtf.add(9.0, long)
    assert rtf.seconds > 0.7
