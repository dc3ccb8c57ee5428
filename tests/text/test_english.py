import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.text.normalise.english import normalise
from studio.text.normalise.english.numbers import cardinal, ordinal
from studio.text.normalise.english.rules import Rule
from studio.text.pieces import prepare
from studio.text.stress import strip_stress


def said(text, **options):
    pieces = prepare(text, **{"language": "en", "max_chars": 300, **options})
    return " ".join(piece.spoken for piece in pieces)


def readings(path):
    rows = [row for row in path.read_text("utf-8").splitlines()[1:] if not row.startswith("# ")]
    return [
        (written, spoken or written) for written, _, spoken in (r.partition("\t") for r in rows)
    ]


@pytest.mark.parametrize(("written", "spoken"), readings(Path(__file__).with_name("readings.tsv")))
def test_reading(written, spoken):
    assert said(written) == spoken


def test_the_shared_readings(shared):
    rows = readings(shared / "inputs" / "spoken-text.tsv")
    assert [(written, strip_stress(said(written))) for written, _ in rows] == rows


@pytest.mark.parametrize("language", ["nl", "en"])
@pytest.mark.parametrize(
    "text",
    [
        "Es kostet 12,50 € und ist am 3. Mai da.",
        "Le train de 14:30 est à 5 km de la gare.",
        "我们在1987年运了2315箱。",
    ],
)
def test_other_languages_pass_unharmed(text, language):
    assert said(text, language=language) == text


def test_it_can_be_switched_off():
    assert said("Pay **$5** 🎉", normalise=False) == "Pay **$5** 🎉"


_BITS = [*"0123456789$£€%.,:/-– ", "km", "st", "am", "May ", "Dr. ", "IV", "No. ", "½", "x", "1999"]


@given(st.lists(st.sampled_from(_BITS), max_size=30).map("".join))
def test_no_digit_is_left_and_nothing_raises(text):
    assert not any(char.isdigit() for char in normalise(text))


def test_skipping_rules_changes_no_reading(monkeypatch):
    texts = [written for written, _ in readings(Path(__file__).with_name("readings.tsv"))]
    chance, words = random.Random(0), " ".join(texts).split()
    texts += [chance.choice(["", " "]).join(chance.choices(words, k=5)) for _ in range(1500)]
    quick = list(map(normalise, texts))
    monkeypatch.setattr(Rule, "may_match", lambda *_: True)
    assert quick == list(map(normalise, texts))


@pytest.mark.parametrize(
    ("value", "words", "last_word"),
    [
        (0, "zero", "zeroth"),
        (40, "forty", "fortieth"),
        (112, "one hundred twelve", "twelfth"),
        (2_000_300, "two million three hundred", "hundredth"),
        (10**15, "one quadrillion", "quadrillionth"),
        (999 * 10**15 + 1, "nine hundred ninety-nine quadrillion one", "first"),
    ],
)
def test_cardinals_and_ordinals(value, words, last_word):
    assert cardinal(value) == words
    assert ordinal(value).split() == [*words.split()[:-1], last_word]


def test_the_largest_number_is_not_rounded():
    assert cardinal(10**18 - 1).count("nine hundred ninety-nine") == 6
