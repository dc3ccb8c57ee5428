"""Cuts, clean-ups and exports of a stored transcript."""

import pytest
import soundfile

from studio.context import Context
from studio.errors import BadInput, NotFound
from studio.tasks.listen import editing
from studio.tasks.recordings import cleanups, export_job, fillers, stored
from studio.text.transcript.spoken import Cursor
from tests.recordings import add_recording, heard

ALL = "One two three. Four um, five. Six seven."


@pytest.fixture
def studio(fresh_studio):
    return fresh_studio()


@pytest.fixture
def talk(studio):
    return add_recording(studio)


def exported(studio, talk):
    return export_job.start_export(studio, talk, "wav").wait().path


def clean_up(studio, talk, kind):
    proposal = cleanups.find(studio, talk, kind, Context())
    cleanups.apply(studio, talk, proposal)
    return proposal


def test_words_are_cut_partly_restored_and_undone(studio, talk):
    library, original = studio.library, studio.library.transcripts.original(talk).read_bytes()
    stored.cut(studio, talk, Cursor(0, "One t"), Cursor(1, "Fo"))
    assert heard(path := exported(studio, talk)) == "One um, five. Six seven."
    assert (soundfile.info(path).samplerate, soundfile.info(path).channels) == (48000, 2)
    state, text = stored.state(studio, talk), export_job.edited_transcript(studio, talk)
    assert state.lines[0] == (0.5, [(" One", False), (" two three.", True)])
    assert text.text == "One five. Six seven." and text.seconds == state.seconds
    assert soundfile.info(path).duration == pytest.approx(state.seconds, abs=0.001)
    assert text.segments[-1].start_s == pytest.approx(7.5 - (10 - state.seconds))

    stored.restore(studio, talk, Cursor(0, "One two "), Cursor(0, "One two three."))
    with pytest.raises(NotFound, match="edited since"):
        export_job.current_download(studio, talk)
    assert heard(exported(studio, talk)) == "One three. um, five. Six seven."
    for _ in range(2):
        library.transcript_edits.step(talk, forward=False)
    assert heard(exported(studio, talk)) == ALL
    library.transcript_edits.step(talk, forward=True)
    assert stored.state(studio, talk) == state
    assert library.transcripts.original(talk).read_bytes() == original


def test_correcting_and_joining_change_no_sound_and_lose_no_cut(studio, talk):
    stored.cut(studio, talk, Cursor(0, "One "), Cursor(0, "One two"))
    editing.reword(studio, talk, {0: "One too three.", 2: "seven."})
    editing.join(studio, talk, 1)
    assert heard(exported(studio, talk)) == ALL.replace("two ", "")
    assert export_job.edited_transcript(studio, talk).text == "One three. Four five. seven."


def test_words_come_back_from_within_a_shortened_pause(studio, talk):
    line = Cursor(1, ""), Cursor(1, "Four five.")
    stored.cut(studio, talk, *line)
    proposal = clean_up(studio, talk, "pauses")
    assert proposal.count == stored.state(studio, talk).n_pauses == 2
    words = export_job.edited_transcript(studio, talk).segments
    assert words[1].start_s - words[0].end_s == pytest.approx(1.0, abs=0.06)
    stored.restore(studio, talk, *line)
    assert heard(exported(studio, talk)) == ALL


def test_each_clean_up_is_previewed_applied_and_taken_off(studio, talk, tmp_path, monkeypatch):
    # A tone is as steady as a held vowel, and no recogniser would hear a word in it.
    monkeypatch.setattr(fillers, "find_hesitations", lambda *_: ())
    untouched = stored.state(studio, talk)
    found = {kind: clean_up(studio, talk, kind) for kind in ("fillers", "pauses", "noise", "level")}
    assert [one.count for one in found.values()] == [1, 2, 2, 3]
    assert heard(exported(studio, talk)) == ALL.replace("um, ", "")
    for kind, proposal in found.items():
        takes = [tmp_path / f"{applied}.wav" for applied in (False, True)]
        for applied, path in enumerate(takes):
            cleanups.preview(studio, talk, proposal, proposal.places_s[0], bool(applied), path)
        assert takes[0].read_bytes() != takes[1].read_bytes()
        assert 5 < soundfile.info(takes[1]).duration <= 6.01
        if kind == "fillers":
            assert ["um," in heard(path) for path in takes] == [True, False]
    for kind in found:
        cleanups.remove(studio, talk, kind)
    assert stored.state(studio, talk) == untouched


def test_without_the_original_the_cuts_stay_and_the_export_says_so(studio, talk):
    stored.cut(studio, talk, Cursor(2, ""), Cursor(2, "Six"))
    assert stored.state(studio, talk).original_bytes == 44 + 10 * 48000 * 4
    studio.library.transcripts.delete_original(talk)
    job = export_job.start_export(studio, talk, "flac")
    assert heard(job.wait().path) == ALL.replace("Six ", "")
    assert [notice.code for notice in job.context.notices] == ["no_original"]
    export_job.discard_export(studio, talk)
    assert not job.wait().path.exists()


def test_impossible_exports_are_refused(studio, talk):
    with pytest.raises(BadInput, match="has no picture"):
        export_job.start_export(studio, talk, "mp4")
    stored.cut(studio, talk, Cursor(0, ""), Cursor(2, "Six seven."))
    with pytest.raises(BadInput, match="Every word is cut"):
        exported(studio, talk)
