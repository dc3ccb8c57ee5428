import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import soundfile

from studio.audio.clip import Audio
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.projects import editing, narrate_file, play_file
from studio.tasks.projects.file_project import with_default_proof
from studio.tasks.projects.manuscript import with_pauses
from studio.tasks.projects.narration import Book, preview_file
from studio.tasks.speak.options import SpeechOptions
from tests.scripted_engine import tone

TONES = SpeechOptions(model="scripted", proof=False)


def spoken_lines(*arguments, **options):
    return preview_file(*arguments, **options).pieces


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "story.txt").write_text("It cost $5. [pause 1s] We paid.")
    return path


def test_the_spoken_words_need_no_model_and_leave_no_project(desk, file):
    assert spoken_lines(desk.studio, file, SpeechOptions()) == ["It cost five dollars.", "We paid."]
    assert (desk.studio.models.workers(), desk.projects.all()) == ([], [])


def test_a_second_run_makes_only_what_is_new(desk, file, tmp_path):
    first = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav")
    kept, _ = desk.takes(first.project)
    file.write_text("It cost $5. We left. At once.")
    second = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav")
    assert desk.takes(second.project)[0] == kept
    assert (first.seconds, soundfile.info(tmp_path / "a.wav").duration) == (2, 1.5)
    assert len(list(desk.projects.takes.folder(first.project).glob("*.flac"))) == 3


def test_a_project_edited_in_the_page_is_not_overwritten(desk, file, tmp_path):
    edited = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav").project
    editing.edit_line(desk.studio, desk.rows(edited)[0].id, "It was free.", "")
    assert narrate_file(desk.studio, file, TONES, tmp_path / "a.wav").project != edited
    assert desk.rows(edited)[0].line.written == "It was free."


def test_a_file_that_has_gone_bad_leaves_its_project_alone(desk, file, tmp_path):
    project = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav").project
    before = desk.rows(project)
    file.write_bytes(bytes(range(256)))
    with pytest.raises(BadInput, match="is not text"):
        narrate_file(desk.studio, file, TONES, tmp_path / "a.wav")
    assert desk.rows(project) == before


def test_playing_gives_the_same_length_as_the_file(desk, file):
    assert (
        Audio.join(
            play_file(desk.studio, file, TONES, context=Context(on_notice=pytest.fail))
        ).seconds
        == 2
    )


def test_playing_again_uses_the_new_options(desk, file):
    list(play_file(desk.studio, file, TONES, context=Context(on_notice=pytest.fail)))
    faster = SpeechOptions(model="scripted", speed=2, proof=False)
    assert (
        Audio.join(
            play_file(desk.studio, file, faster, context=Context(on_notice=pytest.fail))
        ).seconds
        < 1.6
    )


def test_writing_that_the_voice_cannot_read_is_refused_and_nothing_is_kept(studio, file, tmp_path):
    file.write_text("Сегодня тепло. " * 40, "utf-8")
    before = studio.library.projects.all()
    with pytest.raises(BadInput, match=r"cannot read Cyrillic.*piper-ru_RU"):
        narrate_file(studio, file, SpeechOptions(model="kokoro"), tmp_path / "a.wav")
    assert studio.library.projects.all() == before


def test_a_cast_member_who_never_speaks_is_refused(desk, file):
    with pytest.raises(BadInput, match="no speaker 'ada'"):
        spoken_lines(desk.studio, file, TONES, cast={"Ada": "af_bella"})


@pytest.mark.parametrize("language", ["auto", "English"])
def test_numbers_are_spelled_out_however_the_language_is_given(desk, file, language):
    assert (
        spoken_lines(desk.studio, file, SpeechOptions(language=language))[0]
        == "It cost five dollars."
    )


def test_a_project_is_proofed_unless_its_preset_or_the_command_leaves_that_out(desk, file):
    studio, plain = desk.studio, SpeechOptions(model="scripted")
    (folder := studio.settings.home / "presets").mkdir(exist_ok=True)
    (folder / "rough.toml").write_text('name = "Rough"\nproof = false')

    def proofed(options):
        return editing.create_project(studio, editing.read_for(studio, file), options).proof

    assert proofed(plain) and not proofed(SpeechOptions(preset="rough"))
    assert not proofed(with_default_proof(studio, plain))
    assert proofed(with_default_proof(studio, SpeechOptions(preset="audiobook")))


def test_new_text_for_a_project_is_split_in_its_language_as_a_file_is(desk, file):
    file.write_text(text := "Sie wurde 2. Siegerin. Dann ging sie.")
    project = desk.create("Hallo.", language="de")
    lines = [line.written for line in editing.read_for(desk.studio, text, project).lines]
    german = {"model": "scripted", "language": "de", "normalise": False}
    assert lines == spoken_lines(desk.studio, file, SpeechOptions(**german))
    assert lines == ["Sie wurde 2. Siegerin.", "Dann ging sie."]


def test_a_second_run_follows_the_file_s_new_chapters(desk, file, tmp_path):
    for titles in (["One", "Two"], ["Intro", "One", "Last"]):
        file.write_text("".join(f"# {title}\n\nWords of {title}.\n\n" for title in titles))
        project = narrate_file(desk.studio, file, TONES, tmp_path / "a.m4b").project
        assert list(desk.projects.get(project).chapters) == titles


def test_a_pause_past_one_mark_s_limit_is_shown_so_that_it_reads_back(desk):
    (row, _) = desk.rows(desk.create("Rest. [pause 40s] [pause 40s] Go."))
    assert with_pauses(row.line) == "Rest. [pause 60s] [pause 20s]"


def test_a_long_document_is_not_read_in_the_wrong_language_unasked(studio, file, tmp_path):
    file.write_text("Der Zug nach München hat heute leider Verspätung. " * 60, "utf-8")
    with pytest.raises(BadInput, match=r"in German.*63 MB"):
        narrate_file(studio, file, SpeechOptions(), tmp_path / "out.wav")


def test_subtitles_show_an_overridden_word_as_written(desk, file, tmp_path):
    file.write_text("I [read](say: red) it.", "utf-8")
    options, subtitles = SpeechOptions(model="scripted", proof=False), tmp_path / "out.srt"
    narrate_file(desk.studio, file, options, tmp_path / "out.wav", subtitles=subtitles)
    assert "\nI read it.\n" in subtitles.read_text("utf-8")


def test_subtitles_are_never_written_over_the_file_being_read(desk, tmp_path):
    (path := tmp_path / "film.srt").write_text(cues := "1\n00:00:01,000 --> 00:00:04,000\nHi.\n")
    with pytest.raises(BadInput, match=r"would overwrite film\.srt"):
        narrate_file(desk.studio, path, TONES, tmp_path / "a.wav", subtitles=path)
    with pytest.raises(BadInput, match=r"would overwrite film\.srt"):
        list(
            play_file(
                desk.studio, path, TONES, subtitles=path, context=Context(on_notice=pytest.fail)
            )
        )
    assert path.read_text() == cues


def test_trying_another_voice_keeps_every_take_of_the_first(desk, file, tmp_path):
    project = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav").project
    editing.redo(desk.studio, desk.rows(project)[0].id)
    first = desk.takes(project)
    for _ in range(2):
        narrate_file(desk.studio, file, replace(TONES, speed=2), tmp_path / "b.wav")
    assert not set(first) & set(desk.takes(project))
    narrate_file(desk.studio, file, TONES, tmp_path / "a.wav")
    assert desk.takes(project) == first


@pytest.mark.parametrize("how", ["redo", "pick", "accept", "perform"])
def test_a_take_that_the_user_chose_outlasts_a_change_to_its_words(
    desk, file, tmp_path, monkeypatch, how
):
    studio, text = desk.studio, file.read_text()
    project = narrate_file(studio, file, TONES, tmp_path / "a.wav").project
    row = desk.rows(project)[1]
    acted = SimpleNamespace(audio=tone(1))
    monkeypatch.setattr(editing, "perform_source", lambda *_, **__: acted)
    {
        "redo": lambda: editing.redo(studio, row.id),
        "pick": lambda: editing.pick(studio, row.id, row.take),
        "accept": lambda: desk.projects.takes.accept(row.take),
        "perform": lambda: editing.perform_line(studio, row.id, file, "clip", Context()),
    }[how]()
    chosen = desk.takes(project)[1]
    for version in (text.replace("paid", "left"), text):
        file.write_text(version)
        narrate_file(studio, file, TONES, tmp_path / "a.wav")
    assert desk.takes(project)[1] == chosen


def test_a_temporary_project_is_swept_although_its_deletion_was_cut_short(desk, file, monkeypatch):
    studio = desk.studio
    project = editing.create_project(studio, editing.read_for(studio, file), TONES, temporary=True)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("studio.library.projects.delete_files", sys.exit)
        desk.projects.delete(project.id)
    desk.projects.delete_abandoned(in_use=lambda _: False)
    assert not desk.projects.takes.folder(project.id).exists()


NOVEL = "# One\n\n“Go,” said Ada.\n\n# Two\n\n“No,” said Tom."


def test_a_files_chapters_are_made_one_at_a_time_in_one_project(desk, tmp_path):
    (file := tmp_path / "novel.md").write_text(NOVEL, "utf-8")
    out, text = tmp_path / "a.wav", tmp_path / "a.txt"
    book = Book(dialogue=True, chapters="2")
    project = narrate_file(desk.studio, file, TONES, out, subtitles=text, book=book).project
    assert text.read_text("utf-8") == "Two\n“No,” said Tom.\n"
    second = desk.takes(project)[3:]
    assert desk.takes(project)[:3] == [None] * 3
    played = play_file(desk.studio, file, TONES, subtitles=text, book=replace(book, chapters="1"))
    assert Audio.join(played).seconds > 1
    assert text.read_text("utf-8") == "One\n“Go,” said Ada.\n"
    assert all(desk.takes(project)) and desk.takes(project)[3:] == second


def test_a_preview_has_the_pronunciations_of_the_files_project(desk, tmp_path):
    (file := tmp_path / "note.txt").write_text("Ada left.")
    project = narrate_file(desk.studio, file, TONES, tmp_path / "a.wav").project
    desk.studio.library.dictionary.put("Ada", "Ayda", project=project)
    assert spoken_lines(desk.studio, file, TONES) == ["Ayda left."]
