"""Finding speech in prose, and its speakers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.documents import read_text
from studio.documents.dialogue import split_dialogue
from studio.text.dialogue.quotes import find_quotes


def speech(text):
    paragraphs = text.split("\n")
    return [paragraphs[one.paragraph][one.start : one.end] for one in find_quotes(paragraphs)]


def split(text, language="en"):
    return split_dialogue(read_text(text.replace("\n", "\n\n"), language=language))


def speakers(text):
    return [line.speaker for line in split(text).lines if line.speaker]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('"Go," he said. "Now."', ['"Go,"', '"Now."']),
        ('"Cold," thought Ann; "but dry."', ['"Cold,"', '"but dry."']),
        ("“She said ‘no’ twice,” said Tom.", ["“She said ‘no’ twice,”"]),
        ("‘I’m goin’ home,’ said the boys’ aunt.", ["‘I’m goin’ home,’"]),
        ("'Tis late. 'Don't go,' she said.", ["'Don't go,'"]),
        ("« Viens ici », dit-elle.", ["« Viens ici »,"]),
        ("»Komm«, sagte sie. »Jetzt.«", ["»Komm«,", "»Jetzt.«"]),
        ("„Komm“, sagte sie.", ["„Komm“,"]),
        ("彼は「行こう」と言った。", ["「行こう」"]),
        ("—Ven —dijo ella—. Es tarde.", ["—Ven", "Es tarde."]),
        ("— Иди, — сказал он. — Пора.", ["— Иди,", "— Пора."]),
        ("— Viens, dit-elle, il est tard.", ["— Viens,", "il est tard."]),
        ("—Come up, said Tom.", ["—Come up,"]),
        ("“One.\n“Two.”\nShe left.", ["“One.", "“Two.”"]),
        ("„Eins.\nZwei.“\nSie ging.", ["„Eins.", "Zwei.“"]),
        ("She read “Bleak House” and called it “a find.”", []),
        ("“Bleak House” lay there. The word “home” hurt.", []),
    ],
)
def test_speech_is_found_in_each_convention(text, wanted):
    assert speech(text) == wanted


def test_tags_pronouns_and_turns_give_the_speakers():
    text = """Ada Lee came in. Mr. Finch looked up.
“It is late,” said Ada.
“So it is,” he said.
“Are you coming?”
“Not yet, Miss Lee.”
“Then I go,” Miss Lee replied. “Goodbye.”
“Soon,” said Ada."""
    assert speakers(text) == ["Ada", "Mr. Finch", "Ada", "Mr. Finch", "Ada", "Ada", "Ada"]
    assert split(text).genders == {"Ada": "female", "Mr. Finch": "male"}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("“Stop,” said Tom; and Ada cried, “Never!”", ["Tom", "Ada"]),
        ("Tom said, “I know,” and Ada asked him more.", ["Tom"]),
        ("“Stop,” said Tom. “Why?” asked weary Ada.", ["Tom", "Ada"]),
        ("“Stop!” Tom was beginning, but Ada said no more.", ["Tom"]),
    ],
)
def test_the_tag_is_told_from_the_narration_around_it(text, wanted):
    assert speakers(text) == wanted


def test_a_husband_and_wife_stay_apart_and_his_surname_is_his():
    text = "“A,” said Mr. Oake.\n“B,” said Mrs. Oake.\n“C,” said Oake.\n“D,” said Mr. Oake."
    assert speakers(text) == ["Mr. Oake", "Mrs. Oake", "Mr. Oake", "Mr. Oake"]


def test_a_speech_of_several_paragraphs_has_one_speaker():
    assert speakers("“Why?” asked Ada.\nTom said, “One.\n“Two.”") == ["Ada", "Tom", "Tom"]


def test_a_first_person_narrator_is_one_character_under_any_name():
    text = "“Come, Wray,” said Tom.\n“No,” I said.\n" * 3 + "“Do, Wray.”\n“Never.”"
    assert speakers(text) == ["Tom", "I"] * 4


def test_only_a_guess_is_unsure():
    text = "Ada, Eve and Joan sat down.\n“Tea?”\nAn hour passed.\n“No,” said Eve."
    assert [line.unsure for line in split(text).lines if line.speaker] == [True, False]


def test_another_language_has_narrator_and_dialogue_apart():
    lines = split("„Komm“, sagte Anna.", "de").lines
    assert [(x.speaker, x.written) for x in lines] == [("Dialogue", "„Komm“,"), ("", "sagte Anna.")]


WORDS = [*"\"“”‘’'«»„—,.?\n ", " ", "Ada", " said ", " he ", "Mr. Lee", "the man", "I", "'s ", "*"]


@given(st.lists(st.sampled_from(WORDS), max_size=40).map("".join))
def test_splitting_any_text_keeps_every_character(text):
    script = read_text(f"So. {text}", language="en")
    before, after = ("".join(x.written for x in s.lines) for s in (script, split_dialogue(script)))
    assert after.replace(" ", "") == before.replace(" ", "")
