import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from studio.documents import read_text
from studio.errors import BadInput
from studio.library.conflicts import StaleEdit
from studio.tasks.projects import create_project, editing
from studio.tasks.projects.changes import Change, applied, change_between
from studio.tasks.projects.exporting import export
from studio.tasks.projects.planning import plan
from studio.tasks.projects.playlist import Playlist
from studio.tasks.projects.rendering import render
from studio.tasks.speak.options import SpeechOptions
from studio.ui.script import views

SCRIPTED = SpeechOptions(model="scripted", proof=False)
TEXTS = st.lists(st.sampled_from(["Yes.", "No.", "Yes. No."]), min_size=1, max_size=7).map(
    lambda paragraphs: "\n\n".join(paragraphs) + "\n"
)


@given(TEXTS, TEXTS)
def test_a_change_and_its_reverse_are_exact_even_among_repeated_paragraphs(before, after):
    if change := change_between(before, after):
        assert applied(before, change) == after
        assert applied(after, Change(change.new, change.old)) == before
    else:
        assert before == after


def test_a_change_is_merged_unless_its_own_passage_has_changed():
    change = change_between("A.\n\nB.\n\nC.", "A.\n\nMine.\n\nC.")
    assert applied("New.\n\nB.\n\nC.\n\nD.\n", change) == "New.\n\nMine.\n\nC.\n\nD.\n"
    with pytest.raises(StaleEdit):
        applied("A.\n\nB. Theirs.\n\nC.\n", change)


def test_fields_and_times_from_a_stale_window_are_refused(scripted_studio):
    studio = scripted_studio()
    cues = "00:00:01,000 --> 00:00:03,000\nHello.\n\n00:00:05,000 --> 00:00:06,000\nGoodbye.\n"
    project = create_project(studio, read_text(cues), SCRIPTED)
    first, _ = studio.library.projects.rows(project)
    editing.set_credit(studio, project.id, "author", "Ann", [""])
    editing.set_credit(studio, project.id, "narrator", "Bo", [""])
    with pytest.raises(StaleEdit):
        editing.set_credit(studio, project.id, "author", "Cy", ["", "C"])
    editing.set_times(studio, first.id, (2, 4), (1, 3))
    with pytest.raises(StaleEdit):
        editing.set_times(studio, first.id, (0, 3), (1, 3))
    for times in (5.5, 7), (3, 2), (float("nan"), 3):
        with pytest.raises(BadInput, match="A subtitle must"):
            editing.set_times(studio, first.id, times, (2, 4))
    stored = studio.library.projects.get(project.id)
    assert (stored.author, stored.narrator) == ("Ann", "Bo")
    assert editing.whole_text(studio, project.id).startswith("00:00:02,000 --> 00:00:04,000")


def test_several_lines_are_reworded_together_or_not_at_all(scripted_studio):
    studio = scripted_studio()
    project = create_project(studio, read_text("One. Two. Three."), SCRIPTED)
    one, two, three = (row.id for row in studio.library.projects.rows(project))
    with pytest.raises(BadInput, match="at least one sentence"):
        editing.edit_lines(studio, project.id, {one: "", two: "", three: ""})
    assert editing.whole_text(studio, project.id) == "One. Two. Three.\n"
    editing.edit_lines(studio, project.id, {one: "First. Second.", three: ""})
    assert editing.whole_text(studio, project.id) == "First. Second. Two.\n"


def test_the_page_is_sent_only_the_parts_that_have_changed(scripted_studio):
    studio = scripted_studio()
    text = "\n\n".join(f"Item {number}." for number in range(450))
    project = create_project(studio, read_text(text), SCRIPTED)
    parts = views.state(studio, project)["parts"]
    editing.edit_line(studio, parts[1]["lines"][0]["key"], "Changed.", "")
    parts = views.state(studio, plan(studio, project.id), [one["digest"] for one in parts])["parts"]
    assert [one["lines"] and one["lines"][0]["text"] for one in parts] == [None, "Changed.", None]


def test_a_playlist_has_the_export_s_timing_in_whatever_parts_it_is_read(scripted_studio, tmp_path):
    studio = scripted_studio()
    project = create_project(studio, read_text("One. [pause 1s] Two.\n\nThree."), SCRIPTED)
    render(studio, project.id).wait()
    projects = studio.library.projects
    playlist = Playlist(projects.takes, list(projects.rows(project)))
    whole = playlist.read(0, playlist.n_bytes)
    assert b"".join(playlist.read(at, at + 9999) for at in range(0, len(whole), 9999)) == whole
    export(studio, project.id, out := tmp_path / "all.wav")
    played, exported = soundfile.read(io.BytesIO(whole))[0], soundfile.read(out)[0]
    assert len(played) == len(exported) and np.corrcoef(played, exported)[0, 1] > 0.99
