import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.text.language.detect import detect
from studio.text.language.locale_rules import LANGUAGES
from studio.text.pieces import Normaliser, prepare

# Model-labelled: a language, a text, and how it is said.
with Path(__file__).with_name("other_languages.tsv").open(encoding="utf-8") as file:
    READINGS = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def said(text, language):
    return [piece.spoken for piece in prepare(text, language=language, max_chars=300)]


@pytest.mark.parametrize(("language", "text", "spoken"), READINGS)
def test_figures_and_abbreviations_are_read_in_one_sentence(language, text, spoken):
    assert said(text, language) == [spoken]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "Vive en EE. UU. Su madre no."),
        ("de", "Sie ist 25. Dann zieht sie um."),
        ("it", "Pane, vino ecc. Poi basta."),
    ],
)
def test_an_abbreviation_or_a_number_can_still_end_a_sentence(language, text):
    assert len(said(text, language)) == 2


FRAGMENTS = [*"0123456789 .,:/-€$%°ºª²₂½", "000000", " km", " h ", "XIV", "er", " Mio.", " casas"]


@pytest.mark.parametrize("language", [*LANGUAGES, "zh"])
@given(parts=st.lists(st.sampled_from(FRAGMENTS), max_size=14))
def test_no_digit_is_left_whatever_stands_around_it(language, parts):
    assert not set(Normaliser(language, 300, True).say("".join(parts))) & set("0123456789")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Der Zug hat heute leider Verspätung.", "de"),
        ("¿Dónde está la estación?", "es"),
        ("Je ne sais pas où il habite.", "fr"),
        ("Pociąg odjeżdża za pięć minut.", "pl"),
        ("De trein heeft vandaag vertraging.", "nl"),
        ("Поезд сегодня опаздывает.", "ru"),
        ("Потяг сьогодні запізнюється.", "uk"),
        ("تأخر القطار اليوم", "ar"),
        ("新しいiPhoneを買った。", "ja"),
        ("我的iPhone坏了", "zh"),
        ("The Zeitgeist of Los Angeles is hard to pin down.", "en"),
    ],
)
def test_a_sentence_tells_its_language(text, language):
    assert detect(text, "en") == language


@pytest.mark.parametrize(
    "text", ["Rio de Janeiro", "Pasta carbonara.", "Café au lait, please.", "42", "π", "Siobhan"]
)
def test_names_and_borrowed_words_do_not_overturn_english(text):
    assert detect(text, "en") in ("", "en")


def test_kanji_alone_are_japanese_only_for_a_japanese_voice():
    assert (detect("東京大学"), detect("東京大学", "ja")) == ("zh", "ja")
