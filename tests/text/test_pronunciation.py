import pytest

from studio.errors import BadInput
from studio.text.overrides import normalise_phonemes
from studio.text.pieces import prepare
from studio.text.pronounce import homographs
from studio.text.pronounce.dictionary import Entry


def pieces(text, max_chars=300, **options):
    return prepare(text, language="en", max_chars=max_chars, **options)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Close the shop, for night is close.", ["close_vrb", "close_adj-nou"]),
        ("He has read what you must read.", ["read_past", "read_present"]),
        ("They will record a new record.", ["record_vrb", "record_nou"]),
        ("The vet lives for saving their lives.", ["lives_vrb", "lives_nou"]),
        ("WE OBJECT TO THE PROJECT.", ["object_vrb", "project_nou"]),
    ],
)
def test_each_use_of_a_word_has_its_own_reading(text, wanted):
    assert [reading.reading for _, reading in homographs.shipped().find(text)] == wanted


def test_an_override_reaches_the_model_and_not_the_subtitles():
    entries = [Entry("read", "reed"), Entry("Nguyen", "/wɪn/")]
    (piece,) = pieces("Dr. Nguyen [read](/ɹˈɛd/) 2 [SQL](say: sequel) *books*.", dictionary=entries)
    assert piece.written == "Dr. Nguyen read 2 SQL books."
    assert piece.spoken == "Doctor [Nguyen](/wɪn/) [read](/ɹˈɛd/) two sequel books."


def test_a_link_is_no_override():
    assert pieces("See [the guide](/about/).")[0].spoken == "See the guide."


def test_a_long_sentence_is_never_cut_inside_an_override():
    found = pieces("we saw [New York City](/nˈuː jˈɔːɹk sˈɪti/) " * 9, max_chars=60)
    assert sum(piece.spoken.count("[New York City](/nˈuː jˈɔːɹk sˈɪti/)") for piece in found) == 9


@pytest.mark.parametrize("written", ["ˈɡɹeɪ.tə", "'gɹAtə", "ɡɹˈeɪtə"])
def test_dictionaries_and_kokoro_write_the_same_sounds(written):
    assert normalise_phonemes(written) == "ɡɹˈeɪtə"


def test_a_sign_that_is_no_phoneme_is_named():
    with pytest.raises(BadInput, match="“3” in /bˈ3d/"):
        pieces("A [bird](/bˈ3d/).")
