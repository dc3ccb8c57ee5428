import pytest

from studio.errors import BadInput
from studio.text.compare.verdict import judge, respelled_words
from studio.text.overrides import normalise_phonemes
from studio.text.pieces import prepare
from studio.text.pronounce import homographs
from studio.text.pronounce.dictionary import Entry, respeller
from studio.text.pronounce.names import find_names
from studio.text.pronounce.respelling import as_letters, said_as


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
    assert piece.spoken == "Doctor [Nguyen](/wɪn/) [read](/ɹˈɛd/) two sequel *books*."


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


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("I *have* had _two_ of <em>them</em>.", "I *have* had *two* of *them*."),
        ("_Cousin Kate!_ he said, **boldly**.", "*Cousin Kate*! he said, boldly."),
        ("*It was a very long title* too.", "It was a very long title too."),
        ("Ask *Dr.* Lee.", "Ask Doctor Lee."),
    ],
)
def test_short_italics_become_emphasis_and_stay_out_of_subtitles(text, spoken):
    (piece,) = pieces(text)
    assert piece.spoken == spoken and "*" not in piece.written


@pytest.mark.parametrize("text", ["It is 2*3*4 here.", "A * b * c.", "Terms* apply*."])
def test_other_asterisks_are_not_markup(text):
    assert pieces(text)[0].written == text


@pytest.mark.parametrize(
    ("respelling", "phonemes"),
    [
        ("shiv-AWN", "ʃɪvˈɔːn"),
        ("DAR-bee-sher", "dˈɑːɹbiʃɚ"),
        ("her-MY-oh-nee", "hɚmˈaɪoʊni"),
        ("EE-fa", "ˈiːfə"),
        ("ZHAHK-uh-LINE", "ʒˌɑːkəlˈaɪn"),
        ("NYOO-kas-uhl", "njˈuːkæsəl"),
    ],
)
def test_capitals_in_a_respelling_mean_stress(respelling, phonemes):
    (listed,) = pieces("Xy", dictionary=[Entry("Xy", respelling)])
    assert pieces(f"[Xy](say: {respelling})")[0].spoken == listed.spoken
    assert normalise_phonemes(listed.spoken.split("/")[1]) == phonemes
    assert (said_as(listed.spoken), as_letters(listed.spoken)) == (respelling, respelling.lower())


@pytest.mark.parametrize("said", ["NASA", "S-Q-L", "my-SQL", "open-AI", "anti-NATO", "X-ray"])
def test_capitals_that_are_letters_or_acronyms_stay(said):
    assert pieces("Xy", dictionary=[Entry("Xy", said)])[0].spoken == said


def test_said_as_shows_no_markup():
    assert said_as("Ask [Nguyen](/wˈɪn/)\nnow.") == "Ask /wˈɪn/ now."


def test_a_projects_entry_outranks_one_that_matches_case():
    entries = [Entry("Will", "Vill", True), Entry("job", "jobb"), Entry("Job", "Jobe", True)]
    assert respeller(entries)("Will will, Job job") == "Vill will, Jobe jobb"
    assert respeller([*entries, Entry("will", "wool", project="a")])("Will will") == "wool wool"


@pytest.mark.parametrize(
    ("spoken", "heard", "passed"),
    [
        ("[Nguyen](/wˈɪn/)'s dog barked.", "Winds dog barked.", True),
        ("kwee-vuh's dog barked.", "Nguyen's dog barked.", True),
        ("[Nguyen](/wˈɪn/)'s dog barked.", "Dog barked.", False),
        ("[Nguyen](/wˈɪn/)'s dog barked.", "Winds barked.", False),
    ],
)
def test_verification_accepts_any_spelling_of_a_respelled_word(spoken, heard, passed):
    respelled = respelled_words("Nguyen's dog barked.", spoken, "en")
    assert judge(spoken, heard, "en", respelled=respelled).passed == passed


def test_names_and_rare_words_are_listed_by_frequency():
    text = ["Siobhan met Will.", "The colourful barouche was Siobhan's.", "Then Mr. Oak didn't."]
    assert [(one.word, one.count, one.is_name) for one in find_names(text, "en")] == [
        ("Siobhan", 2, True),
        ("Will", 1, True),
        ("barouche", 1, False),
        ("Oak", 1, True),
    ]
