import pytest

from studio.tasks.voices.corrections import carry_edits
from studio.tasks.voices.recording import Recording
from studio.tasks.voices.reference import as_corrected, earlier_start, with_edits

HEARD = "So we met Shivon at the key, and sailed."
MENDED = "So we met Siobhán at the quay, and then sailed!"


@pytest.mark.parametrize(
    ("later", "wanted"),
    [
        (HEARD, MENDED),
        (
            "we met Shivon at the key, and sailed. Off",
            "we met Siobhán at the quay, and then sailed! Off",
        ),
        ("Well. So we met Chevonne at the", "Well. So we met Siobhán at the"),
        ("The fog had lifted.", "The fog had lifted."),
        ("", ""),
    ],
)
def test_corrections_follow_the_words_that_two_windows_share(later, wanted):
    assert carry_edits(HEARD, MENDED, later) == wanted


def test_corrections_follow_in_writing_without_spaces():
    assert carry_edits("今天天汽很好", "今天天气很好", "天天汽很好我们走") == "天天气很好 我们走"


def test_a_whole_recording_s_text_gives_the_moved_window_its_words():
    whole = f"It was a long time ago, on a cold day. {MENDED} The fog had lifted by noon."
    edits = [(HEARD, whole)]
    assert with_edits("the frog had lifted by noon", edits) == "The fog had lifted by noon."
    assert with_edits("a long time ago on a gold day", edits) == "a long time ago, on a cold day."


def test_a_correction_outlives_a_window_that_heard_the_word_rightly():
    edits = [("some fruit for the road", "some food for the road")]
    for heard in ("food for the road ahead", "some fruit for the road"):
        assert "food" in with_edits(heard, edits)
    edits.append(("some food for the road", "some fruit for the road"))
    assert "fruit" in with_edits("some fruit for the road", edits)


def test_a_long_text_unlike_what_was_heard_is_not_silently_dropped():
    assert as_corrected(HEARD, MENDED) == MENDED and as_corrected(HEARD, " ") == HEARD
    assert as_corrected("Good morning.", "Nothing of this was ever spoken by anybody.") is None


@pytest.mark.parametrize(("from_s", "to_s", "wanted"), [(9.9, 8.9, 3.8), (14, 11, 11), (1.5, 1, 0)])
def test_a_step_back_crosses_a_pause(from_s, to_s, wanted):
    recording = Recording(None, "", None, [(1, 5), (10, 20)])
    assert earlier_start(recording, from_s, to_s) == pytest.approx(wanted)
