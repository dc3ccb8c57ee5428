"""Who gets which line, and which voice."""

import pytest

from studio.context import Context
from studio.documents import read_text
from studio.documents.script import Chapter, Line, Script
from studio.tasks.projects import arranging, create_project, editing, export, recasting
from studio.tasks.projects.voice_choice import choose_voices

TURNS = [("Ada", "Is anyone there?"), ("Tom", "Only me."), ("Ada", "Good.")]


def turns(script):
    return [(line.speaker, line.written) for line in script.lines]


def voices(project):
    return {name: options.get("voice") for name, options in project.voices.items() if name}


@pytest.mark.parametrize("name", ["", "play.md"])
def test_a_line_between_turns_is_narration(name):
    text = "Ada: Is anyone there?\nA door opened slowly.\nTom: Only me.\nShe smiled.\nAda: Good."
    narration = [("", "A door opened slowly."), ("", "She smiled.")]
    assert turns(read_text(text, name=name)) == [
        *(TURNS[0], narration[0], TURNS[1], narration[1], TURNS[2])
    ]


@pytest.mark.parametrize("label", ["- {}:", "[00:01] {}:", "0:01:02 {}:", "{} (00:01):", "1. {}:"])
def test_a_label_may_have_a_bullet_or_a_time(label):
    assert turns(read_text("\n".join(f"{label.format(a)} {b}" for a, b in TURNS))) == TURNS


def test_a_list_of_features_has_no_speakers():
    assert read_text("- Size: Small.\n- Cost: Low.\n\n- Size: Big.\n- Cost: High.").speakers == []


def test_stage_directions_leave_the_speech_and_asides_stay():
    script = read_text(
        "Ada: (laughs) No. [A door opens] Who is it? [pause 1s]\nTom: Me (and my dog).\nAda: Oh."
    )
    assert turns(script)[:4] == [
        *(("Ada", "No."), ("", "A door opens"), ("Ada", "Who is it?"), ("Tom", "Me (and my dog)."))
    ]
    assert script.lines[2].pause_s == 1 and "stage direction" in script.notices[0].message


def test_the_first_chapters_heading_is_tied_to_its_mark(desk):
    studio = desk.studio
    project = desk.create(
        "---\ntitle: Tides\n---\n# Tides\n\n## The Harbour\n\nA boat.\n\n## The Sea\n\nA wave."
    )
    text = "## Tides\n\n# {}\n\nA boat.\n\n# The Sea\n\nA wave.\n"

    def check(title):
        assert desk.projects.get(project).chapters == [title, "The Sea"]
        assert editing.whole_text(studio, project) == text.format(title)

    editing.edit_line(studio, desk.rows(project)[1].id, "The Quay", "")
    check("The Quay")
    arranging.rename_chapter(studio, project, 0, "The Pier")
    check("The Pier")
    editing.edit_whole_text(studio, project, text.format("The Dock"))
    check("The Dock")


@pytest.mark.parametrize(
    ("typed", "line"),
    [("Tom: Hello.", ("Tom", "Hello.")), ("Warning: wet.", ("", "Warning: wet."))],
)
def test_a_name_typed_into_a_sentence_becomes_its_speaker(desk, typed, line):
    project = desk.create("One. Two.")
    editing.edit_line(desk.studio, desk.rows(project)[0].id, typed, "")
    edited = desk.projects.get(project)
    assert turns(desk.projects.script(edited))[0] == line and line[0] in edited.voices


def test_a_renamed_speaker_keeps_each_lines_own_take(desk):
    project = desk.rendered("Ada: Yes.\nTom: No.\nAda: Yes.")
    editing.redo(desk.studio, desk.rows(project)[2].id)
    before = desk.takes(project)
    arranging.rename_speaker(desk.studio, project, "Ada", "Eve")
    assert desk.takes(project) == before and before[0] != before[2]


def test_subtitles_name_the_speakers(desk, tmp_path):
    project = desk.rendered("Ada: Yes.\nTom: No.\nAda: So.")
    export(desk.studio, project, None, subtitles_out=(path := tmp_path / "a.srt"))
    assert "\nTom: No.\n" in path.read_text("utf-8")


def test_casting_suits_gender_whoever_speaks_first(studio):
    text = "Ada: Yes.\nTom: No.\nMrs. Lee: So.\nMr. Lee: Oh."
    cast = voices(create_project(studio, read_text(text), temporary=True))
    assert [voice[1] for voice in cast.values()] == list("fmfm") and len(set(cast.values())) == 4


def test_minor_parts_share_a_voice_but_not_with_someone_they_talk_to():
    scenes = [("Tom", "Bob") * 9, ("Tom", "Jim", "Tom"), ("Ned", "Tom"), ("Bob", "Ned")]
    script = Script("", [Chapter("", [Line("Hi.", name) for name in one]) for one in scenes])
    offered = {"f": "female", "a": "male", "b": "male", "c": "male"}
    chosen = choose_voices(script.speakers, offered, {}, script)
    assert chosen == {"Tom": "a", "Bob": "b", "Ned": "c", "Jim": "c"}


def test_a_language_with_one_voice_gets_a_notice(studio):
    text = "Ana: Buenos días, ¿cómo está usted hoy?\nLuis: Muy bien, gracias por preguntar."
    create_project(studio, read_text(text), temporary=True, context=(context := Context()))
    assert [notice.code for notice in context.notices] == ["voices_shared"]


def test_a_dialogue_is_recast_once_its_language_has_a_voice(open_desk, tmp_path):
    desk = open_desk('languages = ["en"]\n')
    text = "Peter: Guten Morgen, wie geht es dir heute?\nAnna: Danke, mir geht es sehr gut."
    project = create_project(desk.studio, read_text(text)).id
    card = (tmp_path / "home/models/scripted.toml").read_text()
    two = 'id = "er", name = "Er", language = "de", gender = "male" }, { id = "sie", name = "Sie", '
    card = card.replace(
        'id = "tone", name = "Tone", language = "en"', two + 'language = "de", gender = "female"'
    )
    (tmp_path / "home/models/deutsch.toml").write_text(card.replace('["en"]', '["de"]'))
    folders = {"scripted": tmp_path, "deutsch": tmp_path}
    settings = desk.studio.settings.model_copy(update={"model_folders": folders})
    with type(desk.studio)(settings) as later:
        recasting.follow_language(later, project)
        assert voices(later.library.projects.get(project)) == {"Peter": "er", "Anna": "sie"}
