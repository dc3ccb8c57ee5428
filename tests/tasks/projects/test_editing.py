from dataclasses import replace

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.documents import read_text
from studio.documents.script import (
    CHAPTER_TITLE,
    Chapter,
    Line,
    Script,
    as_paragraph,
    with_chapter_ends,
)
from studio.errors import BadInput, StorageError
from studio.tasks.projects import arranging, editing, export, exporting, manuscript, render
from studio.tasks.speak.options import SpeechOptions

BOOK = """# One

The shop was shut. It was late.

Tom: Is anyone there? [pause 1s]

Ada: Only me.

Tom: Good.

Ada: Quite.

## Later

Roses are red
Violets are blue

# Two

[pause 2s] They left.
"""
CUES = """00:00:01,500 --> 00:00:03,000
Tom: Hello.

00:00:40,000 --> 00:00:44,000
Ada: Goodbye.
"""
AWKWARD = ["One.", "No stop", "Ada: not her.", "# 1 fan", "Bob: hi.", "*a* [b]", "你好。", "A. B."]
PAUSES = st.sampled_from([None, None, 0.0, 0.4, 0.8, 1.5, 1 / 3, 90.0])
SPEAKERS = st.sampled_from(["", "", "Ada", "dr. who (2)"])
LINES = st.builds(Line, st.sampled_from(AWKWARD), SPEAKERS, PAUSES, st.sampled_from([0.0, 2.0]))


@st.composite
def chapters(draw):
    title, lines = draw(st.sampled_from(["", "One.", "Two"])), []
    if title and draw(st.booleans()):
        lines += as_paragraph([Line(title, "", draw(PAUSES))], CHAPTER_TITLE)
    for paragraph in draw(st.lists(st.lists(LINES, min_size=1, max_size=4), min_size=1)):
        narrated = not any(line.speaker for line in paragraph)
        lines += as_paragraph(paragraph, draw(st.sampled_from([0, 2])) if narrated else 0)
    return Chapter(title, lines)


def marks(desk, project, path):
    render(desk.studio, project).wait()
    export(desk.studio, project, path)
    with av.open(str(path)) as file:
        return [chapter["metadata"]["title"] for chapter in file.chapters()]


@given(st.lists(chapters(), min_size=1, max_size=4))
def test_any_script_comes_back_from_its_text_as_it_was(chapters):
    script = Script("", with_chapter_ends(chapters))
    back = manuscript.read(manuscript.write(script, []), script, [], "en")
    assert [(one.title, len(one.lines)) for one in back.chapters] == [
        (one.title, len(one.lines)) for one in script.chapters
    ]
    assert back.lines == script.lines


@pytest.mark.parametrize("text", [BOOK, CUES])
def test_the_whole_text_is_what_was_typed(desk, text):
    assert editing.whole_text(desk.studio, desk.create(text)) == text


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [(BOOK, "was late", "was early"), (BOOK, "# Two", "# Three"), (CUES, "Hello", "Hi")],
)
def test_editing_the_whole_text_remakes_only_what_changed(desk, text, old, new):
    before = desk.takes(project := desk.rendered(text))
    editing.edit_whole_text(desk.studio, project, text := text.replace(old, new))
    assert desk.projects.script(desk.projects.get(project)).chapters == read_text(text).chapters
    assert [b for a, b in zip(before, desk.takes(project), strict=True) if a != b] == [None]


@pytest.mark.parametrize(
    ("text", "bad"), [(BOOK, " "), (BOOK, "[pause 99s]"), (CUES, f"Hi\n{CUES}")]
)
def test_a_bad_whole_text_changes_nothing(desk, text, bad):
    before = desk.rows(project := desk.create(text))
    with pytest.raises(BadInput):
        editing.edit_whole_text(desk.studio, project, bad)
    assert desk.rows(project) == before


def test_a_paragraphs_pause_is_not_shown_and_outlasts_any_edit(desk):
    row = desk.rows(project := desk.create("One. Two.\n\nThree."))[1]
    assert manuscript.with_pauses(row.line) == "Two."
    editing.edit_line(desk.studio, row.id, "Deux.", "")
    assert desk.rows(project)[1].line == replace(row.line, written="Deux.")
    editing.edit_line(desk.studio, desk.rows(project)[1].id, "", "")
    assert editing.whole_text(desk.studio, project) == "One.\n\nThree.\n"


def test_chapters_are_renamed_added_and_joined(desk, tmp_path):
    studio, project = desk.studio, desk.create("# One\n\nA cat. A dog.\n\n# Two\n\nA hen.")
    editing.edit_line(studio, desk.rows(project)[0].id, "First", "")
    assert marks(desk, project, tmp_path / "a.m4b") == ["First", "Two"]
    arranging.rename_chapter(studio, project, 3, "Last")
    arranging.start_chapter(studio, project, 2, "Middle")
    assert marks(desk, project, tmp_path / "a.m4b") == ["First", "Middle", "Last"]
    arranging.join_chapter(studio, project, 4)
    assert all(desk.takes(project))
    assert editing.whole_text(studio, project) == (
        "# First\n\nA cat.\n\n# Middle\n\nA dog.\n\n## Last\n\nA hen.\n"
    )


def test_speakers_are_added_renamed_and_removed(desk):
    studio, project = desk.studio, desk.rendered("One. Two.")
    arranging.add_speaker(studio, project, "zoe")
    editing.edit_whole_text(studio, project, "One.\nZoe: Two.")
    for taken in ("ZOE", "narrator", "", "a: b"):
        with pytest.raises(BadInput):
            arranging.add_speaker(studio, project, taken)
    takes, voice = desk.takes(project), desk.projects.get(project).voices["zoe"]
    arranging.rename_speaker(studio, project, "zoe", "Zoë")
    assert editing.whole_text(studio, project) == "One.\n\nZoë: Two.\n"
    assert (desk.takes(project), desk.projects.get(project).voices["Zoë"]) == (takes, voice)
    arranging.merge_speakers(studio, project, "Zoë", "")
    assert editing.whole_text(studio, project) == "One.\n\nTwo.\n"


def test_an_export_is_not_served_once_the_project_has_changed(desk, serve_api):
    client, project = serve_api(desk.studio), desk.rendered("Ask Siobhan.")
    exporting.start_audio_export(desk.studio, project, "wav", -16).wait()
    assert client.get(url := f"/studio/projects/{project}/export").status_code == 200
    desk.studio.library.dictionary.put("Siobhan", "shiv-awn")
    render(desk.studio, project).wait()
    assert "has changed" in client.get(url).json()["error"]["message"]


@pytest.mark.parametrize("exported_first", [False, True])
def test_all_lost_takes_are_made_again_in_one_run(desk, tmp_path, exported_first):
    project, takes = desk.rendered("One. Two. Three. Four."), desk.projects.takes
    kept, *lost = desk.takes(project)
    for take in lost:
        takes.path(takes.get(take)).unlink()
    if exported_first:
        with pytest.raises(StorageError):
            export(desk.studio, project, tmp_path / "a.wav")
        assert desk.takes(project) == [kept, None, None, None]
    render(desk.studio, project).wait()
    assert export(desk.studio, project, tmp_path / "a.wav").seconds == 2
    assert desk.takes(project)[0] == kept


def test_a_voice_in_another_language_has_its_words_worked_out_again(desk):
    project = desk.create("It was 12.", language="en")
    for options, spoken in [({"language": "en", "speed": 2}, "twelve"), ({"language": "nl"}, "12")]:
        before = desk.rows(project)[0].take_key
        editing.set_voice(desk.studio, project, "", SpeechOptions(model="scripted", **options))
        (row,) = desk.rows(project)
        assert (row.spoken, row.take_key != before) == (f"It was {spoken}.", True)


@pytest.mark.parametrize("seconds", [0.4, 0.7, 0.8, 1.5])
@pytest.mark.parametrize(
    "text", ["He left. [pause {}s] She stayed.\n", "# One\n\nHe left. [pause {}s]\n\n# Two\n"]
)
def test_a_typed_pause_is_never_taken_for_a_paragraph_or_a_heading(desk, text, seconds):
    project = desk.create(text := text.format(seconds))
    assert editing.whole_text(desk.studio, project) == text
    editing.edit_whole_text(desk.studio, project, text.replace("left", "ran"))
    (line,) = (row.line for row in desk.rows(project) if row.line.written == "He ran.")
    assert line.pause_s == seconds
