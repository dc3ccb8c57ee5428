import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.library.library import Library
from studio.text.transcript import Segment, Transcript, subtitles
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import corrected, join_words, joined, split_at, spread
from studio.text.transcript.speakers import by_speaker


def line(text, language="en", verbatim=False):
    return FillerFilter(verbatim).line(join_words(spread(f" {text}", 0, 10)), language)


def spoken(segment):
    return FillerFilter(verbatim=True).line(segment, "en").text.strip()


@pytest.mark.parametrize(
    ("language", "said", "shown"),
    [
        ("en", "Um, so we left.", "So we left."),
        ("en", "Uh um iPhones are dear.", "iPhones are dear."),
        ("en", "We saw the, uh, harbour.", "We saw the harbour."),
        ("en", "Well, um, apples, er, pears.", "Well, apples, pears."),
        ("en", "Is it there, uh? Um. Yes.", "Is it there? Yes."),
        ("en", "We left um. Uh, then it rained.", "We left. Then it rained."),
        ("en", "Um.", ""),
        ("en", "Uh-huh, uh oh, the ER has a 5 mm umbrella.", None),
        ("en", "She sang like Umm Kulthum in Umm al-Quwain.", None),
        ("en", "Umm, John is here.", "John is here."),
        ("en", "I live here. Um And I work here.", "I live here. And I work here."),
        ("en", "He wrote “um” there.", None),
        ("de", "Er kommt, äh, um drei.", "Er kommt, um drei."),
        ("de", "Um acht ging er.", None),
        ("pt", "Um dia, comprei um.", None),
        ("nl", "Eh, er is er, uh, geen.", "Er is er, geen."),
        ("da", "Det er øh godt, det er.", "Det er godt, det er."),
        ("fr", "Euh, c'est le, euh, train.", "C'est le train."),
        ("es", "Es caro, ¿eh? Muy caro, eh?", None),
        ("", "Er kommt heute um drei Uhr nach Hause.", None),
        ("", "I think that um we should go home.", "I think that we should go home."),
    ],
)
def test_fillers_are_hidden_by_language(language, said, shown):
    assert line(said, language).text.strip() == (said if shown is None else shown)
    assert line(said, language, verbatim=True).text.strip() == said


def test_only_json_word_lists_keep_hidden_fillers():
    transcript = Transcript((line("Um, we saw the, uh, harbour."),), "en", 10)
    for format in ("txt", "srt", "vtt"):
        text = subtitles.render(transcript, format)
        assert "We saw the" in text
        assert not {"Um,", "uh,", "the,"} & set(text.split())
    data = json.loads(subtitles.render(transcript, "json"))
    words = data["segments"][0]["words"]
    assert data["text"] == "We saw the harbour."
    assert [word["text"] for word in words if word.get("filler")] == [" Um,", " uh,"]
    assert "".join(word["text"] for word in words) == " Um, we saw the, uh, harbour."


def test_edits_neither_lose_nor_reveal_fillers():
    before = line("Um, we saw the, uh, harbor today.")
    after = corrected(before, "We saw the harbour today.")
    assert after.text == " We saw the harbour today."
    assert spoken(after) == "Um, we saw the, uh, harbour today."
    assert [w for w in after.words if w.filler] == [w for w in before.words if w.filler]
    first, second = split_at(after, "We saw the")
    assert (first.text, second.text) == (" We saw the", " harbour today.")
    assert joined(first, second) == after
    assert split_at(after, "W")[0].text == " We"


def test_a_capital_passes_to_the_next_line_and_back():
    fillers = FillerFilter()
    lines = [fillers.line(Segment(text, 0, 1), "en") for text in (" Uh", " and then.", " and so")]
    assert [one.text for one in lines] == ["", " And then.", " and so"]
    assert list(map(spoken, lines)) == ["Uh", "and then.", "and so"]


def test_a_typed_filler_stays():
    assert corrected(line("We saw it."), "We um saw it.").text == " We um saw it."


def test_a_hidden_filler_does_not_change_the_speaker():
    lines = by_speaker([line("Um, we saw uh it.")], "BAABA")
    assert [(one.speaker, one.text) for one in lines] == [("A", " We saw it.")]


def test_the_library_keeps_fillers(tmp_path):
    transcripts = Library(tmp_path).transcripts
    whole = Transcript((line("Um, the, uh, end."),), "en", 10)
    stored = transcripts.add("call", whole, {})
    assert transcripts.load(stored) == whole
    assert transcripts.get(stored).text == "The end."


def test_a_stream_never_changes_words_that_it_has_given():
    fillers, words = FillerFilter(), spread(" Um, we saw the, uh, harbour um. Yes.", 0, 8)
    shown = ""
    for at, word in enumerate(words):
        rest = "".join(later.text for later in words[at + 1 :])
        shown += fillers.words([word], "en", rest)[0].written
        assert shown + fillers.preview(rest, "en") == " We saw the harbour. Yes."


WORDS = st.lists(st.sampled_from(["Um,", "uh", "um.", "the,", "cat", "sat.", "so"]), min_size=1)


@given(WORDS, WORDS)
def test_words_always_add_up_to_the_text(said, typed):
    hidden = line(" ".join(said))
    assert spoken(hidden) == " ".join(said)
    edited = corrected(hidden, " ".join(typed))
    assert "".join(word.written for word in edited.words) == edited.text
    assert sum(word.filler for word in edited.words) == sum(word.filler for word in hidden.words)


def test_a_line_without_fillers_is_untouched():
    plain = Segment(" No word times here.", 0, 2)
    assert FillerFilter().line(plain, "en") is plain
    assert FillerFilter().line(replace(plain, text=" Um, here."), "en").text == " Here."


def test_a_streams_language_is_detected_from_the_words_that_came_before():
    fillers = FillerFilter()
    fillers.detect_language(spread(" I think that we should all go home", 0, 2), "")
    assert fillers.detect_language(spread(" um", 2, 3), "") == "en"
