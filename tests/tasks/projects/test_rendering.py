import pytest

from studio.documents import read_text
from studio.errors import BadInput, StorageError, StudioError
from studio.tasks.projects import editing, export, pause, render, resume_interrupted
from studio.tasks.projects.planning import plan
from studio.tasks.projects.rendering import render_lock
from studio.tasks.speak.options import SpeechOptions
from tests.support import wait_until


def test_only_what_changed_is_made_again(desk):
    project = desk.rendered("One. Two. Three.")
    one, two, three = desk.takes(project)
    editing.edit_line(desk.studio, desk.rows(project)[1].id, "New. Newer. [pause 2s]", "")
    assert desk.takes(project) == [one, None, None, three]
    assert desk.rows(project)[2].line.pause_s == 2
    render(desk.studio, project).wait()
    assert None not in desk.takes(project)
    editing.replace_script(desk.studio, project, read_text("Three. Four. Two."))
    assert desk.takes(project) == [three, None, two]


def test_a_dictionary_entry_remakes_only_its_sentences(desk):
    project = desk.rendered("Ask Siobhan. Then leave.")
    _, other = desk.takes(project)
    desk.studio.library.dictionary.put("Siobhan", "shiv-awn")
    plan(desk.studio, project)
    assert [(row.spoken, row.take) for row in desk.rows(project)] == [
        ("Ask shiv-awn.", None),
        ("Then leave.", other),
    ]


def test_takes_stay_valid_when_normalisation_changes_and_still_follow_the_dictionary(
    desk, monkeypatch
):
    dictionary = desk.studio.library.dictionary
    dictionary.put("Gil", "heel")
    with monkeypatch.context() as earlier:
        earlier.setattr("studio.text.normalise.european.normalise", lambda text, language: text)
        project = desk.create("Son 12 casas. Llegó Gil. Llegó Ruiz.", language="es")
        render(desk.studio, project).wait()
    first, *_ = desk.takes(project)
    dictionary.delete("Gil")
    plan(desk.studio, project)
    dictionary.put("Ruiz", "ruis")
    plan(desk.studio, project)
    assert [(row.spoken, row.take) for row in desk.rows(project)] == [
        ("Son 12 casas.", first),
        ("Llegó Gil.", None),
        ("Llegó ruis.", None),
    ]
    for speed in (2.0, 1.0):
        options = SpeechOptions(model="scripted", voice="tone", language="es", speed=speed)
        editing.set_voice(desk.studio, project, "", options)
    assert desk.takes(project)[0] == first


def test_switching_normalisation_off_changes_the_spoken_text(desk):
    project = desk.rendered("It was 12.", voice="tone")
    options = SpeechOptions(model="scripted", voice="tone", normalise=False)
    editing.set_voice(desk.studio, project, "", options)
    assert [(row.spoken, row.take) for row in desk.rows(project)] == [("It was 12.", None)]


def test_going_back_to_a_voice_brings_its_takes_back(desk):
    project = desk.rendered("One. Two.")
    before = desk.takes(project)
    editing.set_voice(desk.studio, project, "", SpeechOptions(model="scripted", speed=1.5))
    assert desk.takes(project) == [None, None]
    editing.set_voice(desk.studio, project, "", SpeechOptions(model="scripted", voice="tone"))
    assert desk.takes(project) == before


def test_redo_adds_a_take_and_any_take_can_be_chosen(desk):
    project = desk.rendered("One. Two.")
    row, other = desk.rows(project)
    editing.redo(desk.studio, row.id)
    first, second = desk.projects.takes.of(project, row.take_key)
    assert (first.id, second.id) == (row.take, desk.takes(project)[0])
    editing.pick(desk.studio, row.id, first.id)
    assert desk.takes(project) == [row.take, other.take]
    with pytest.raises(BadInput, match="different words"):
        editing.pick(desk.studio, row.id, other.take)


def test_a_repeated_sentence_is_made_once(desk):
    assert len(set(desk.takes(desk.rendered("Again. " * 8)))) == 1


def test_a_sentence_past_the_models_limit_is_made_in_parts(open_desk):
    desk = open_desk("max_chars = 20\n")
    (row,) = desk.rows(desk.rendered("A long sentence, in three parts, that runs on."))
    assert row.spoken.split("\n") == ["A long sentence,", "in three parts,", "that runs on."]
    assert desk.projects.takes.get(row.take).seconds == 1.5


def test_pausing_keeps_what_is_finished_and_does_not_resume_by_itself(open_desk):
    desk = open_desk("concurrency = 4\n")
    job = render(desk.studio, project := desk.create("One. Two. Dawdle. Dawdle more."))
    wait_until(lambda: all(desk.takes(project)[:2]))
    pause(desk.studio, project)
    assert job.state == "cancelled"
    assert [bool(take) for take in desk.takes(project)] == [True, True, False, False]
    assert resume_interrupted(desk.studio) == []


def test_a_render_that_the_studio_left_goes_on_at_the_next_start(open_desk):
    desk = open_desk()
    render(desk.studio, project := desk.create("One. Two. Dawdle."))
    finished = wait_until(lambda: all(takes := desk.takes(project)[:2]) and takes)
    desk.studio.jobs.cancel_all()
    desk.studio.jobs.join(10)
    desk = open_desk()
    editing.edit_line(desk.studio, desk.rows(project)[2].id, "Three.", "")
    (job,) = resume_interrupted(desk.studio)
    job.wait()
    assert desk.takes(project)[:2] == finished
    assert all(desk.takes(project))
    assert resume_interrupted(desk.studio) == []


def test_a_model_that_batches_is_kept_full(open_desk):
    desk = open_desk("concurrency = 6\n")
    render(desk.studio, project := desk.create(" ".join(f"Dawdle {n}." for n in range(40))))
    wait_until(lambda: [worker.calls for worker in desk.studio.models.workers()] == [12])
    pause(desk.studio, project)
    wait_until(lambda: [worker.calls for worker in desk.studio.models.workers()] == [0])


@pytest.mark.parametrize(("word", "cause"), [("Babble", "did not stop"), ("Mute", "no sound")])
def test_a_sentence_that_cannot_be_made_does_not_stop_the_rest(desk, tmp_path, word, cause):
    project = desk.create(f"One. {word}. Three.")
    with pytest.raises(StudioError, match=f"1 of the sentences could not be made.*{cause}"):
        render(desk.studio, project).wait()
    assert [(bool(row.take), bool(row.error)) for row in desk.rows(project)] == [
        (True, False),
        (False, True),
        (True, False),
    ]
    with pytest.raises(BadInput, match="Sentence 2 has no audio"):
        export(desk.studio, project, tmp_path / "a.wav")


def test_a_render_gives_up_when_every_sentence_fails(desk):
    project = desk.create(" ".join(f"Refuse {n}." for n in range(50)))
    with pytest.raises(BadInput, match="refuses"):
        render(desk.studio, project).wait()
    assert sum(bool(row.error) for row in desk.rows(project)) < 5


def test_a_lost_take_is_named_and_then_made_again(desk, tmp_path):
    project = desk.rendered("One. Two.")
    takes = desk.projects.takes
    takes.path(takes.get(desk.takes(project)[1])).write_bytes(b"")
    with pytest.raises(StorageError, match="Make the audio again"):
        export(desk.studio, project, tmp_path / "a.wav")
    render(desk.studio, project).wait()
    assert export(desk.studio, project, tmp_path / "a.wav").seconds == 1


def test_two_studios_do_not_render_one_project(desk):
    project = desk.create("One.")
    with render_lock(desk.projects, project), pytest.raises(BadInput, match="already being made"):
        render(desk.studio, project).wait()


def test_a_bad_edit_changes_nothing(desk):
    (row,) = desk.rows(project := desk.rendered("One."))
    for text in ("", "One. [pause 99s]"):
        with pytest.raises(BadInput):
            editing.edit_line(desk.studio, row.id, text, "")
    assert desk.rows(project) == [row]


def test_deleting_a_project_leaves_no_audio(desk):
    editing.delete_project(desk.studio, project := desk.rendered("One."))
    assert desk.projects.all() == []
    assert not desk.projects.takes.folder(project).exists()
