import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from studio.errors import BadInput
from studio.library.conflicts import StaleEdit
from studio.tasks.listen import editing
from studio.text.transcript import Segment, Transcript, Word
from studio.text.transcript.segments import uncertain_words

WORDS = (Word(" Ask", 0.0, 0.4, 0.9), Word(" Catherine", 0.5, 1.2, 0.2), Word(" now.", 1.6, 2, 0.8))
LINES = (
    Segment(" Ask Catherine now.", 0.0, 2.0, WORDS, "en", -0.4, 0.01, "Speaker 1"),
    Segment(" Yes I will.", 3.0, 4.0, speaker="Speaker 2"),
    Segment("好的谢谢。", 5.0, 6.0, language="zh", speaker="Speaker 3"),
)


@pytest.fixture
def kept(fresh_studio):
    studio = fresh_studio()
    found = studio.library.transcripts.add("Talk", Transcript(LINES), {})
    return studio, found, lambda: studio.library.transcripts.load(found).segments


def test_a_split_falls_between_words_at_their_times_and_a_join_reverses_it(kept):
    studio, talk, lines = kept
    editing.split(studio, talk, 0, "Ask Catheri")
    assert [(one.text, one.start_s, one.end_s, one.speaker) for one in lines()[:2]] == [
        (" Ask Catherine", 0.0, 1.2, "Speaker 1"),
        (" now.", 1.6, 2.0, "Speaker 1"),
    ]
    with pytest.raises(BadInput, match="another window"):
        editing.correct(studio, talk, 1, "No.", 3.0, ["Yes I will."])
    with pytest.raises(BadInput, match="between two words"):
        editing.split(studio, talk, 0, "")
    editing.join(studio, talk, 1)
    assert lines() == LINES
    editing.split(studio, talk, 2, "好的")
    assert [one.text for one in lines()[2:]] == ["好的", "谢谢。"]


def test_a_corrected_word_is_no_longer_doubtful_and_typing_is_one_step(kept):
    studio, talk, lines = kept
    assert uncertain_words(lines()[0]) == [("Catherine", 0)]
    for text in ("Ask K now.", "Ask Kathryn now."):
        editing.correct(studio, talk, 0, text, 0.0, [LINES[0].text, "Ask K now."])
    assert uncertain_words(lines()[0]) == []
    assert studio.library.transcript_edits.step(talk, forward=False) == 0
    assert (lines(), studio.library.transcript_edits.labels(talk)) == (LINES, ["", "typing"])


def test_speakers_are_renamed_merged_and_reassigned_with_no_model(kept):
    studio, talk, lines = kept
    editing.rename_speaker(studio, talk, "Speaker 1", " Zoë  K ")
    editing.rename_speaker(studio, talk, "Speaker 3", "zoë k")
    editing.assign(studio, talk, 1, "Tom")
    assert [one.speaker for one in lines()] == ["Zoë K", "Tom", "Zoë K"]
    with pytest.raises(BadInput, match="1 to 32 characters"):
        editing.rename_speaker(studio, talk, "Tom", " ")
    assert studio.models.workers() == []


@pytest.mark.parametrize(
    ("edit", "values"),
    [
        (editing.correct, (1, "No.", 3.0, ["Yes I will."])),
        (editing.reword, ({1: "No."},)),
        (editing.split, (1, "Yes")),
        (editing.join, (1,)),
        (editing.assign, (1, "Tom")),
        (editing.rename_speaker, ("Speaker 2", "Tom")),
    ],
)
def test_any_edit_makes_another_window_s_view_stale(kept, edit, values):
    studio, talk, _ = kept
    shown = [(line.start_s, line.speaker, f"{line.text.strip()}  ") for line in LINES]
    with editing.if_unchanged(studio, talk, shown):
        edit(studio, talk, *values)
    with pytest.raises(StaleEdit), editing.if_unchanged(studio, talk, shown):
        pass


def test_typing_may_be_sent_twice_but_never_replaces_unseen_text(kept):
    studio, talk, lines = kept
    for _ in range(2):
        editing.correct(studio, talk, 1, "Yes  I can. ", 3.0, ["Yes I will."])
    with pytest.raises(StaleEdit):
        editing.correct(studio, talk, 1, "Yes I will go.", 3.0, ["Yes I will."])
    assert lines()[1].text == " Yes I can."


def test_a_rename_from_a_stale_window_is_refused(kept):
    transcripts, talk = kept[0].library.transcripts, kept[1]
    transcripts.rename(talk, "First", seen="Talk")
    with pytest.raises(StaleEdit, match="The name was changed"):
        transcripts.rename(talk, "Second", seen="Talk")
    assert transcripts.get(talk).title == "First"


def test_only_a_change_of_words_counts_as_a_correction(kept):
    studio, talk, lines = kept
    editing.assign(studio, talk, 0, "Tom", last=1)
    assert [one.speaker for one in lines()] == ["Tom", "Tom", "Speaker 3"]
    assert not editing.is_corrected(studio.library, talk)
    editing.reword(studio, talk, {0: "Ask now."})
    assert editing.is_corrected(studio.library, talk)
    studio.library.transcript_edits.step(talk, forward=False)
    assert not editing.is_corrected(studio.library, talk)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), max_size=8))
def test_any_edits_are_undone_and_done_again_exactly(kept, steps):
    studio, transcripts = kept[0], kept[0].library.transcripts
    talk, states = transcripts.add("Talk", Transcript(LINES), {}), [LINES]
    for kind, place in steps:
        line = states[-1][at := place % len(states[-1])]
        act = (editing.split, editing.join, editing.assign, editing.reword)[kind]
        values = ((at, line.text[:4]), (at,), (at, "Ann"), ({at: "New words."},))
        try:
            act(studio, talk, *values[kind])
        except BadInput:
            continue
        states.append(transcripts.load(talk).segments)
    for forward, expected in ((False, states[-2::-1]), (True, states[1:])):
        for state in expected:
            studio.library.transcript_edits.step(talk, forward)
            assert transcripts.load(talk).segments == state
        assert studio.library.transcript_edits.step(talk, forward) is None
