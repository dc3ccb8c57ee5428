import pytest

from studio.text.transcript.dictation import punctuate


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        (
            "Dear Tom Kama, new paragraph, thanks for the report full stop.",
            "Dear Tom,\n\nThanks for the report.",
        ),
        (
            "Hello, Sarah comma. Are you free? Question Mark. New Line. See you, exclamation mark.",
            "Hello, Sarah, are you free?\nSee you!",
        ),
        ("Hello comma Tom.", "Hello, Tom."),
        (
            "It is done period bring two things colon tea semicolon milk",
            "It is done. Bring two things: tea; milk",
        ),
        ("That is all. New paragraph. Goodbye.", "That is all.\n\nGoodbye."),
        (
            "She said, open quote, no, full stop, close quote. then left",
            "She said, “no.” Then left",
        ),
        ("Tom open bracket my brother close bracket came.", "Tom (my brother) came."),
        ("New paragraph.", "\n\n"),
        ("Comma, and then", ", and then"),
    ],
)
def test_commands_become_marks(heard, written):
    assert punctuate(heard, "en") == written


@pytest.mark.parametrize(
    "text",
    [
        "The trial period ends on Monday.",
        "It came to a full stop after a long period.",
        "We launch a new line of shoes, with the comma-separated prices.",
        "He has colon cancer, and commands a periodic table.",
        "A quiet period of rest at 3.30 p.m., for $4,000.",
    ],
)
def test_the_same_words_as_nouns_stay(text):
    assert punctuate(text, "en") == text


def test_each_language_has_its_own_commands():
    assert (
        punctuate("Hallo Komma neue Zeile das ist der Punkt Punkt", "de")
        == "Hallo,\nDas ist der Punkt."
    )
    assert (
        punctuate("Hola coma Ana punto y aparte está en coma", "es") == "Hola, Ana.\n\nEstá en coma"
    )
    assert punctuate("Ça va point d’interrogation", "fr") == "Ça va?"
    assert punctuate("La comma è qui.", "it") == "La comma è qui."
