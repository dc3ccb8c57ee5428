"""Finding a project's dialogue, correcting it, and how it sounds."""

import json
from dataclasses import replace

import pytest

from studio.context import Context
from studio.documents import read_text
from studio.errors import BadInput, ModelUnavailable
from studio.sdk import SpeechStudio
from studio.tasks.projects import arranging, create_project, editing, export, render
from studio.tasks.projects.dialogue import (
    find_dialogue,
    has_unassigned_dialogue,
    undo_dialogue,
    with_dialogue,
)
from studio.tasks.projects.dialogue_review import Reviewed, review_dialogue
from studio.tasks.projects.narration import Book, preview_file
from studio.tasks.speak.options import SpeechOptions
from tests.engines.chat.server import answer, chat_server
from tests.tasks.projects.test_exporting import sounds

STORY = "It was dark.\n\n“Come in,” said Ada, “and sit.”\n\n“No!” Tom said.\n"
GERMAN = "„Komm herein“, sagte Anna zu ihrem Bruder.\n\n„Ich habe heute keine Zeit“, sagte Peter."


def speakers(desk, project):
    return [row.line.speaker for row in desk.rows(project)]


def test_finding_keeps_unchanged_takes_and_undo_restores_them_all(desk):
    studio, project = desk.studio, desk.rendered(f"{STORY}\n“No!” Tom said.")
    editing.redo(studio, desk.rows(project)[2].id)
    before = [(row.line, row.take) for row in desk.rows(project)]
    assert has_unassigned_dialogue(studio, project)
    assert find_dialogue(studio, project)
    assert not has_unassigned_dialogue(studio, project)
    assert speakers(desk, project) == ["", "Ada", "", "Ada", "Tom", "", "Tom", ""]
    assert desk.takes(project)[:3] == [before[0][1], None, None]
    assert not find_dialogue(studio, project)
    arranging.merge_speakers(studio, project, "Tom", "Ada")
    undo_dialogue(studio, project)
    assert [(row.line, row.take) for row in desk.rows(project)] == before
    assert list(desk.projects.get(project).voices) == [""]


def test_undo_never_drops_a_later_edit(desk):
    find_dialogue(desk.studio, project := desk.create(STORY))
    editing.edit_line(desk.studio, desk.rows(project)[0].id, "It was light.", "")
    with pytest.raises(BadInput, match="until the text is edited"):
        undo_dialogue(desk.studio, project)


def test_the_whole_text_keeps_a_paragraph_of_several_voices(desk):
    find_dialogue(desk.studio, project := desk.create(STORY))
    text, before = editing.whole_text(desk.studio, project), desk.rows(project)
    assert "Ada: “Come in,”\n+ Narrator: said Ada,\n+ Ada: “and sit.”\n\n" in text
    editing.edit_whole_text(desk.studio, project, text.replace("said Ada", "cried Ada"))
    assert [row.line.ends for row in desk.rows(project)] == [row.line.ends for row in before]


def test_editing_the_text_keeps_each_unsure_mark(desk):
    text = "Ada, Eve and Joan sat down.\n\n“Tea?”\n\nAn hour passed.\n\n“No,” said Eve."
    script = with_dialogue(read_text(text))
    script.chapters[0].lines[3] = replace(script.lines[1], unsure=False, ends="")
    project = create_project(desk.studio, script, SpeechOptions(model="scripted")).id
    whole = editing.whole_text(desk.studio, project)
    editing.edit_whole_text(desk.studio, project, whole.replace("An hour", "A day"))
    row = desk.rows(project)[1]
    editing.edit_line(desk.studio, row.id, "“Milk?”", row.line.speaker)
    assert [row.position for row in desk.rows(project) if row.line.unsure] == [1]


def test_a_speech_changes_speaker_and_characters_merge(studio):
    projects, script = studio.library.projects, with_dialogue(read_text(STORY))
    project = create_project(studio, script, temporary=True)
    before = list(projects.rows(project))
    arranging.set_speaker(studio, [before[1].id, before[3].id], "Tom")
    rows = list(projects.rows(project))
    assert [row.line.speaker for row in rows] == ["", "Tom", "", "Tom", "Tom", ""]
    assert rows[1].take_key != before[1].take_key
    arranging.merge_speakers(studio, project.id, "Tom", "Ada")
    assert projects.row(before[1].id).take_key == before[1].take_key
    assert projects.get(project.id).voices == {x: project.voices[x] for x in ("", "Ada")}


def test_a_sentence_flows_across_voices_and_is_one_subtitle(desk, tmp_path):
    find_dialogue(desk.studio, project := desk.create(STORY))
    render(desk.studio, project).wait()
    export(desk.studio, project, tmp_path / "a.wav", subtitles_out=tmp_path / "a.txt")
    heard = sounds(tmp_path / "a.wav")
    assert heard[1:, 0] - heard[:-1, 1] == pytest.approx([0.4, 0.2, 0.2, 0.4, 0.2], abs=0.03)
    assert (tmp_path / "a.txt").read_text("utf-8") == STORY.replace("\n\n", "\n")


@pytest.fixture
def review(scripted_studio):
    def reviewed(reply):
        with chat_server(answer(reply)) as server:
            studio = scripted_studio(chat_url=server.url)
            script = with_dialogue(read_text(GERMAN, language="de"))
            project = create_project(studio, script, SpeechOptions(model="scripted"))
            done = review_dialogue(studio, project.id, Context())
            assert "{2} „Ich habe" in server.requests[-1][2]["messages"][-1]["content"]
        lines = studio.library.projects.script(project).lines
        assert {x.speaker for x in lines} <= set(studio.library.projects.get(project.id).voices)
        return done, [line.speaker for line in lines if line.speaker]

    return reviewed


def test_a_chat_server_names_the_speakers(review):
    reply = '<think>{"1": "Peter"}</think>Sure:\n```json\n{"1": "Anna", "2": "Peter"}\n```'
    assert review(reply) == (Reviewed(changed=2), ["Anna", "Peter"])


@pytest.mark.parametrize("name", ["Napoleon", "<b>Peter</b>", "", ["Peter"], "sagte"])
def test_a_name_that_is_not_in_the_book_is_not_used(review, name):
    done = review(json.dumps({"1": "Anna", "2": name, "9": "Peter"}))
    assert done == (Reviewed(changed=1, unanswered=1), ["Anna", "Dialogue"])


@pytest.mark.parametrize("reply", ["Paris.", '{"1": "Anna"', '{"1": Anna}'])
def test_nonsense_from_the_chat_server_is_refused(review, reply):
    with pytest.raises(ModelUnavailable, match="did not name the speakers"):
        review(reply)


def test_a_file_is_reviewed_before_it_is_cast(scripted_studio, tmp_path):
    (file := tmp_path / "a.txt").write_text(GERMAN, "utf-8")
    with chat_server(answer('{"1": "Anna", "2": "Peter"}')) as server:
        studio, options = scripted_studio(chat_url=server.url), SpeechOptions(model="scripted")
        shown = preview_file(studio, file, options, book=Book(ask_chat=True))
    assert shown.script.speakers == ["Anna", "Peter"]


def test_the_sdk_reads_a_chapter_with_its_speakers(tmp_path):
    (file := tmp_path / "a.md").write_text(f"# One\n\nSo.\n\n# Two\n\n{STORY}", "utf-8")
    with SpeechStudio(tmp_path / "home") as sdk:
        (chapter,) = sdk.read(file, dialogue=True, chapters=2)["chapters"]
    assert [line["speaker"] for line in chapter["lines"]] == ["", "", "Ada", "", "Ada", "Tom", ""]
