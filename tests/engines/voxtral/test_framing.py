import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.engines.voxtral.framing import Framer, Framing

FRAMING = Framing()


def test_the_published_lengths():
    assert (FRAMING.step, FRAMING.lookahead, FRAMING.step_s) == (1280, 40, 0.08)


@given(st.lists(st.integers(0, 4000), max_size=12))
def test_any_chunking_gives_the_same_windows(sizes):
    samples = np.arange(1, sum(sizes) + 1, dtype=np.float32)
    framer = Framer(FRAMING)
    windows = np.concatenate([framer.push(part) for part in np.split(samples, np.cumsum(sizes))])
    padded = np.pad(samples, (FRAMING.lookback, 0))
    assert len(windows) == max(0, len(samples) - 40) // 1280
    for n, window in enumerate(windows):
        assert np.array_equal(window, padded[n * 1280 :][: FRAMING.window])
    assert framer.remaining == len(samples) - 1280 * len(windows)


@pytest.mark.parametrize("delay", [1, 6, 30])
@pytest.mark.parametrize("earlier_steps", [0, 3])
def test_every_leftover_drains_in_one_step_and_the_delay(delay, earlier_steps):
    # From 1,281 to 1,319 only lookahead is missing, where plain rounding adds a step.
    for leftover in range(40 if earlier_steps else 0, 1320):
        framer = Framer(FRAMING)
        assert len(framer.push(np.ones(earlier_steps * 1280 + leftover))) == earlier_steps
        assert framer.remaining == leftover
        tail = framer.pad_to(FRAMING.stream_tail(leftover, delay))
        assert len(tail) == 1 + delay
        assert tail[0, FRAMING.lookback :].sum() == leftover


@pytest.mark.parametrize(("remaining", "steps"), [(1320, 1), (1321, 2), (2600, 2), (2601, 3)])
def test_a_backlog_is_drained_before_the_delay(remaining, steps):
    assert FRAMING.stream_tail(remaining, 6) == (steps + 6) * 1280 + 40
