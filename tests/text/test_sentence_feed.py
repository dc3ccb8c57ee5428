from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.text.sentence_feed import SentenceFeed


def fed(parts):
    feed = SentenceFeed()
    return [feed.push(part) for part in parts] + [feed.flush()]


def test_a_sentence_is_handed_on_with_the_first_word_of_the_next():
    parts = ["Ask", " Dr", ".", " Lee", " for", " $3", ".", "50", ".", " She", " knows", "."]
    ready = fed(parts)
    assert ready[parts.index(" She")] == ["Ask Dr. Lee for $3.50."]
    assert [sentences for sentences in ready if sentences][1:] == [["She knows."]]


@given(st.lists(st.integers(0, 80), max_size=20))
def test_any_chunking_gives_the_same_sentences(cuts):
    text = "Yes!  It is 3.5 km.\n\n---\n```py\nx = 1. Y\n```\n今日は晴れです。明日は雨です。\nGo on"
    bounds = [0, *sorted(cuts), len(text)]
    ready = fed(text[start:end] for start, end in pairwise(bounds))
    wanted = ["Yes!", "It is 3.5 km.", "今日は晴れです。", "明日は雨です。", "Go on"]
    assert [sentence for sentences in ready for sentence in sentences] == wanted


@pytest.mark.parametrize(
    ("text", "at_once", "after_a_pause"),
    [
        ("It was late. ", True, False),
        ("Was it? ", True, False),
        ("It was late.", False, True),
        ("今日は晴れです。", False, True),
        ('He said "Stop!" ', False, True),
        ("Ask Dr. ", False, False),
        ("It cost $3.", False, False),
        ("It was ", False, False),
    ],
)
def test_a_finished_sentence_does_not_wait_for_the_next(text, at_once, after_a_pause):
    feed, whole = SentenceFeed(), [text.strip()]
    assert (feed.push(text) == whole, feed.settle() == whole) == (at_once, after_a_pause)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_clauses_and_code_on_request(size):
    feed, text = SentenceFeed(skip_code=False, clauses=True), "Well, on May 5, 2020; yes.\n```\nx\n"
    parts = [one for at in range(0, len(text), size) for one in feed.push(text[at : at + size])]
    assert parts == ["Well,", "on May 5, 2020; yes.", "x"]


def test_a_sentence_that_never_ends_is_spoken_in_parts():
    parts = [sentence for ready in fed([" on and"] * 200) for sentence in ready]
    assert len(parts) > 3
    assert " ".join(parts).split() == ["on", "and"] * 200


@pytest.mark.parametrize("start", ["", "Well", "`", "```", "```\n"])
@pytest.mark.parametrize("filler", [" ", "\t\u3000", ".", ". ", "a", "\u200b"])
def test_held_text_stays_short_so_that_work_is_linear(start, filler):
    feed = SentenceFeed()
    for part in [start, *[filler * 100] * 30]:
        feed.push(part)
        assert len(feed._held) < 600
