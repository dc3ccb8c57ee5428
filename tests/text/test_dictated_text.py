import random
from dataclasses import asdict

import pytest

from studio.text.transcript.dictated_text import DictatedText, Step


def dictated(*phrases, language="en", terms=(), text=None, written=""):
    text = text or DictatedText()
    for phrase in phrases:
        for step in text.hear(phrase, language, lambda: terms):
            assert step.erase <= len(written)
            written = written[: len(written) - step.erase] + step.text
            written += "<enter>" if step.kind == "enter" else ""
    return written


@pytest.mark.parametrize(
    ("phrases", "written"),
    [
        ("Thanks for the figures.|and then we talk.", "Thanks for the figures. And then we talk. "),
        ("Please send it to.|The office.", "Please send it to the office. "),
        ("Please send it to...|London.", "Please send it to London. "),
        ("We met at the.|Station.", "We met at the station. "),
        ("At the.|Royal Opera.|It was a.|Monday.", "At the Royal Opera. It was a Monday. "),
        ("It was late and.|I left.", "It was late and I left. "),
        ("It was late but.|Don't worry.", "It was late but don't worry. "),
        ("That was plan A.|We need another.", "That was plan A. We need another. "),
        ("Hello Sarah.|Comma.|How are you.|Question mark.", "Hello Sarah, how are you? "),
        ("Come at 5 p.m.|Comma.|Or later.", "Come at 5 p.m., or later. "),
        ("Dear Tom, comma.|New paragraph.|thanks.", "Dear Tom,\n\nThanks. "),
        ("She said, open quote.|No.|Close quote.|then left.", "She said, “No.” Then left. "),
        ("It is here.|iPhone sales rose.", "It is here. iPhone sales rose. "),
        ("One.|...||Two.", "One. Two. "),
        ("One.|Two.|Scratch that.|Three.", "One. Three. "),
        ("One.|Two.|Three.|Scratch that, scratch that!", "One. "),
        ("One.|Comma.|scratch that", "One. "),
        ("One. On Friday, scratch that. On Monday.", "One. On Monday. "),
        ("Don't scratch that.|We go to sleep.", "Don't scratch that. We go to sleep. "),
        ("One.|Go to sleep.|Two.|Scratch that.|Wake up, Tom.|Wake up!|Three.", "One. Three. "),
        ("Go to sleep.|Wake up. One.|Wake up.", "One. "),
        ("One.|Press enter.|Scratch that.|two", "One. <enter>Two "),
        ("Type your name. Press Enter.", "Type your name. Press Enter. "),
    ],
)
def test_phrases_join_as_one_text(phrases, written):
    assert dictated(*phrases.split("|")) == written


def test_other_languages():
    german = "Ich komme später, weil.", "Wir noch essen.", "Falsch.", "Streich das."
    assert dictated(*german, language="de") == "Ich komme später, weil wir noch essen. "
    assert dictated("你好。", "再见。", language="zh") == "你好。再见。"


def test_a_short_phrase_keeps_the_language_of_those_before():
    text = DictatedText()
    text.hear("That is all for today.", "en")
    assert text.hear("New line.", "cy") == [Step("write", "\n", 1)]


def test_the_vocabulary_keeps_its_case():
    phrases = "kubectl is in the.", "Kubernetes docs."
    written = dictated(*phrases, terms=["kubectl", "Kubernetes"])
    assert written == "kubectl is in the Kubernetes docs. "


def test_literal_takes_no_commands_and_one_utterance_cannot_sleep():
    phrases = "Scratch that.", "Go to sleep.", "Comma."
    assert dictated(*phrases, text=DictatedText(literal=True)) == " ".join(phrases) + " "
    assert dictated("Go to sleep.", text=DictatedText(continuous=False)) == "Go to sleep. "


@pytest.mark.parametrize(("keep_context", "word"), [(False, "We"), (True, "we")])
def test_nothing_is_erased_once_the_cursor_may_have_moved(keep_context, word):
    text = DictatedText()
    text.hear("It was late and.", "en")
    text.commit(keep_context)
    assert text.hear("Scratch that.", "en") == [Step("refused")]
    assert text.hear("We left.", "en") == [Step("write", f"{word} left. ")]


def test_scratching_undoes_any_phrase_and_the_state_stays_small():
    phrases = "One two.|And the.|Comma.|New line.|Full stop.|Open quote.|Close quote.|你好。"
    chance, text, written = random.Random(0), DictatedText(), ""
    for _ in range(300):
        first, second = chance.choices(phrases.split("|"), k=2)
        written = dictated(first, text=text, written=written)
        assert dictated(second, "Scratch that.", text=text, written=written) == written
        assert len(str(asdict(text))) < 800
