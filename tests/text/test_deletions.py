"""Which words an edited transcript has lost."""

import pytest

from studio.errors import BadInput
from studio.text.compare.deletions import find_deletions
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import spread
from studio.text.transcript.spoken import Cursor, selected_words, spoken_words

SAID = (
    " Welcome to the show. Today we, um, talk about the colour of 21 boats. No, wait."
    " Today we talk about the harbour, which is going to close in the spring."
)
KEPT = SAID.replace(" No, wait.", "").replace(" um,", "")
LINE = FillerFilter().line(Segment(SAID, 0, 12, tuple(spread(SAID, 0, 12))), "en")


def deleted(text):
    found = find_deletions(LINE.words, text, "en", "edited.txt")
    return "".join(LINE.words[at].text for at in sorted(found.deleted)).strip(), found.added


@pytest.mark.parametrize(
    "text",
    [
        KEPT,
        KEPT.upper().replace(",", "").replace(".", "\n"),
        KEPT.replace("our", "or").replace("21", "twenty-one").replace("going to", "gonna"),
        "Ann Lee: " + KEPT.replace("boats.", "boats.\n\n[0:07] \nSpeaker 2:"),
        "1\n00:00:00,000 --> 00:00:05,000\n"
        + KEPT.replace("boats.", "<i>boats</i>.\n\n2\n00:00:07,000 --> 00:00:12,000\n"),
    ],
    ids=["same", "capitals", "spelling", "speakers", "subtitles"],
)
def test_only_the_missing_words_are_deleted(text):
    assert deleted(text) == ("No, wait.", ())


def test_of_two_takes_the_whole_first_one_goes():
    text = "Welcome to the show. " + SAID.partition("wait.")[2]
    assert deleted(text)[0] == "Today we, um, talk about the colour of 21 boats. No, wait."


def test_a_name_that_is_spelt_like_a_filler_does_not_make_the_text_verbatim():
    said = " Um Kulthum sang, um, all night. Nobody left."
    line = FillerFilter().line(Segment(said, 0, 5, tuple(spread(said, 0, 5))), "en")
    assert find_deletions(line.words, line.text, "en", "edited.txt").deleted == set()


def test_added_words_are_reported_and_cut_nothing():
    assert deleted(SAID.replace("show.", "show. Please subscribe!")) == ("", ("Please subscribe!",))


def test_the_text_of_another_recording_is_refused():
    with pytest.raises(BadInput, match="not a transcript of this recording"):
        deleted("The train was late again, so we walked to the station and talked about the rain.")


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ((0, "We me"), (0, "We met  a"), " met um, at"),
        ((0, "We "), (0, "We met "), " met"),
        ((0, "We met at no"), (1, "Th"), " noon. Uh, then"),
        ((1, ""), (1, "Then left."), " Uh, then left."),
        ((0, "We"), (0, "We "), ""),
    ],
)
def test_a_selection_takes_whole_words_and_the_hidden_fillers_among_them(start, end, expected):
    texts = (" We met um, at noon.", " Uh, then left.")
    lines = (Segment(text, 3 * n, 3 * n + 2) for n, text in enumerate(texts))
    transcript = Transcript(tuple(FillerFilter().line(line, "en") for line in lines))
    places, words = (
        selected_words(transcript, Cursor(*start), Cursor(*end)),
        spoken_words(transcript),
    )
    assert "".join(words[place].text for place in places) == expected
