import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.errors import BadInput
from studio.text.language.scripts import unreadable_script
from studio.text.pieces import prepare
from studio.text.pronounce.dictionary import Entry, respeller
from studio.text.sentences import split_sentences


def pieces(text, language="en", max_chars=300, **options):
    return prepare(text, language=language, max_chars=max_chars, **options)


def squeezed(parts):
    return "".join("".join(parts).split())


@pytest.mark.parametrize("text", ["", "   ", "?!…", "🎉", "[pause 1s]", "***"])
def test_nothing_to_say(text):
    with pytest.raises(BadInput, match="Nothing to say"):
        pieces(text)


def test_a_lone_digit_is_spoken():
    assert [piece.spoken for piece in pieces("7")] == ["Seven"]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Lee paid $3.50 on Jan. 5.", "“Why?” she asked.", "J. K. Rowling left."]),
        ("en", ["Wait... what?", "No!", "It was the U.S. team."]),
        ("de", ["Am 3. Mai kam z.B. Dr. Weiß.", "Dann ging er."]),
        ("es", ["¿Vino la Sra. Ruiz?", "¡Sí!"]),
        ("fr", ["Il a dit « non ».", "Pourquoi ?", "Je ne sais pas."]),
        ("ru", ["Он живёт на ул. Ленина.", "Это далеко."]),
        ("ko", ["안녕하세요.", "반갑습니다."]),
        ("hi", ["आज मौसम अच्छा है।", "हम घर जाएँगे।"]),
        ("ar", ["كيف حالك؟", "أنا بخير."]),
        ("zh", ["今天很好。", "你去吗？", "“去！”"]),
        ("ja", ["「行こう。」と彼は言った。", *["今日は晴れです。"] * 40]),
    ],
)
def test_sentences(language, sentences):
    text = ("" if language in ("zh", "ja") else " ").join(sentences)
    assert [piece.written for piece in pieces(text, language)] == sentences


def test_a_sentence_without_end_is_split_at_spaces():
    text = "and the river kept rising " * 60 + "pineapple"
    found = pieces(text)
    assert " ".join(piece.spoken for piece in found) == text
    assert max(len(piece.spoken) for piece in found) <= 300


def test_a_heading_and_an_unclosed_quote_rejoin():
    text = '-Part Two-\n\n"' + " ".join(["The tide came in over the flats."] * 30)
    found = pieces(text)
    assert len(found) == 31
    assert squeezed(piece.written for piece in found) == squeezed(text)


def test_a_long_sentence_is_not_cut_inside_an_amount():
    spoken = [p.spoken for p in pieces("They say that we owe $4 million to the bank", max_chars=40)]
    assert len(spoken) > 1
    assert " ".join(spoken) == "They say that we owe four million dollars to the bank"


_WORDS = [
    "river",
    "Dr.",
    "No.",
    "$4",
    "1987",
    "end.",
    "why?",
    "“so,",
    "it”",
    "今日は",
    "晴れ。",
    "—",
]
_WORDS += ["привет.", "\n", "\n\n", "x" * 70, "है।", "(a)", "..."]


@given(st.lists(st.sampled_from(_WORDS), max_size=60), st.integers(20, 120), st.booleans())
def test_no_word_is_lost_or_repeated(words, limit, normalise):
    text = " ".join(["Start", *words])
    found = pieces(text, max_chars=limit, normalise=normalise)
    assert squeezed(piece.written for piece in found) == squeezed(text)
    assert all(0 < len(piece.spoken) <= limit for piece in found)
    if not normalise:
        spoken = "".join(piece.spoken for piece in found)
        assert list(filter(str.isalnum, spoken)) == list(filter(str.isalnum, text))


def test_pauses():
    found = pieces('[pause 2s] One. [pause 500ms] Two <break time="1.5s"/> three.\n\nFour. [pause]')
    assert [(p.spoken, p.lead_s, p.pause_s) for p in found] == [
        ("One.", 2, 0.5),
        ("Two", 0, 1.5),
        ("three.", 0, 0.4),
        ("Four.", 0, 1),
    ]


@pytest.mark.parametrize("pause", ["[pause 61s]", "[pause -1s]", "[pause 2 hours]"])
def test_a_bad_pause_is_named(pause):
    with pytest.raises(BadInput, match="is not a pause of 0 to 60 seconds"):
        pieces(f"One. {pause} Two.")


def test_the_dictionary_respells_whole_words_once():
    entries = [Entry("US", "you ess"), Entry("new york", "Gotham"), Entry("new", "US")]
    (piece,) = pieces("Tell us of New York, the US and newer new ones.", dictionary=entries)
    assert piece.spoken == "Tell us of Gotham, the you ess and newer US ones."
    assert piece.written.startswith("Tell us of New York")


def test_writing_that_a_voice_cannot_read_is_told_from_a_stray_letter():
    assert unreadable_script("今日は晴れです。", ["en"]) == "Japanese"
    assert unreadable_script("今日は晴れです。", ["en", "ja"]) is None
    assert unreadable_script("The area is π r squared.", ["en"]) is None


@pytest.mark.parametrize(
    ("text", "script", "language"),
    [
        ("ನಮಸ್ಕಾರ, ಹೇಗಿದ್ದೀರಿ?", "Kannada", "kn"),
        ("તમે કેમ છો?", "Gujarati", "gu"),
        ("እንደምን አደርክ?", "Ethiopic", "am"),
        ("ਸਤ ਸ੍ਰੀ ਅਕਾਲ", "Gurmukhi", "pa"),
        ("សួស្តី", "Khmer", "km"),
        ("မင်္ဂလာပါ", "Burmese", "my"),
        ("ｺﾝﾆﾁﾊ", "Japanese", "ja"),
        ("ନମସ୍କାର", "Oriya", "or"),
        ("ᎣᏏᏲ", "Cherokee", "chr"),
        ("ᱡᱚᱦᱟᱨ", "Ol Chiki", "sat"),
    ],
)
def test_no_other_script_passes_for_latin(text, script, language):
    assert unreadable_script(text, ["en-us", "cmn"]) == script
    assert unreadable_script(text, [language]) is None


@pytest.mark.parametrize("text", ["Tiếng Việt", "ʻŌʻū", "1º, 2ª", "5 µm, 6 µm, 7 µm", "ＯＫ", "𝐇𝐢"])
def test_latin_in_any_dress_is_readable(text):
    assert unreadable_script(text, ["en"]) is None


def test_pauses_that_add_up_to_hours_are_refused():
    with pytest.raises(BadInput, match="add up to over 3 hours"):
        prepare("Hi. " + "[pause 60s]" * 181, language="en", max_chars=300)


def test_a_long_dictionary_still_takes_the_longest_whole_entry():
    entries = [Entry(f"word{n}", f"said{n}") for n in range(1000)]
    entries += [Entry("New", "Nu"), Entry("new york", "Noo Yawk"), Entry("US", "U S")]
    entries += [Entry("C++", "C plus plus"), Entry("東京", "とうきょう"), Entry("’tis", "tiz")]
    said = respeller(entries)("Word99 word999x, New York new Yorker; us US C++x A東京B 'Tis")
    assert said == "said99 word999x, Noo Yawk Nu Yorker; us U S C plus plusx AとうきょうB tiz"


@pytest.mark.parametrize(
    "parts",
    [
        ["DRAWINGS BY MR. PIET NOVAK, DR. A. BERG AND REV. MRS. OSEI"],
        ["HE HAS MS.", "IT IS MILD."],
        ["See Docket No. AB-12 first.", "No.", "I will not."],
    ],
)
def test_a_title_in_capitals_or_a_number_sign_does_not_end_a_sentence(parts):
    assert split_sentences(" ".join(parts), "en") == parts
