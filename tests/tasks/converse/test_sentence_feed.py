from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.tasks.converse.sentences import SentenceFeed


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
