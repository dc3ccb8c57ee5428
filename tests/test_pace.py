import pytest

from studio.context import Context, Pace


def paced(*steps):
    """Each step is a time and the fraction done by then."""
    pace = Pace(iter([at for at, _ in steps]).__next__)
    for _, fraction in steps:
        pace.record(fraction)
    return pace


def test_the_time_left_follows_the_recent_pace_and_ignores_loading():
    assert paced((0, 0), (60, 0.1), (70, 0.2), (80, 0.3)).seconds_left == pytest.approx(70)
    fast = [(at, at / 200) for at in range(1, 101)]
    slow = [(100 + at, 0.5 + at / 1000) for at in range(1, 201)]
    assert paced(*fast, *slow).seconds_left == pytest.approx(300)
    often = [(at / 100, at / 10_000) for at in range(1, 1001)]
    assert paced(*often).seconds_left == pytest.approx(90)


def test_it_is_unknown_at_first_and_after_a_restart():
    assert str(paced((0, 0.1), (1, 0.2), (2, 0.3))) == ""
    assert str(paced((0, 0.1), (10, 0.2), (20, 0.3), (30, 0.1))) == ""
    context = Context()
    context.pace = paced((0, 0.1), (10, 0.2), (20, 0.3))
    context.child().restart_pace()
    assert context.pace.seconds_left is None


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(20, "under a minute"), (170, "about 3 min"), (3590, "about 1 h"), (8000, "about 2 h 15 min")],
)
def test_it_is_worded_no_more_exactly_than_it_is_known(seconds, text):
    assert str(paced((0, 0.25), (seconds / 4, 0.375), (seconds / 2, 0.5))) == f"{text} left"
