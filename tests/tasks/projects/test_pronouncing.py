from studio.tasks.projects import editing, render
from studio.tasks.projects.planning import plan
from studio.tasks.projects.pronouncing import count_changes, names_in_book

TEXT = "Will saw Siobhan. He will come. Siobhan's cat left."


def test_the_sentences_that_an_entry_would_change_are_counted(desk):
    studio, project = desk.studio, desk.create(TEXT)
    assert count_changes(studio, project, "Will", "Vill") == 1
    assert count_changes(studio, project, "Will", "Vill", match_case=False) == 2
    studio.library.dictionary.put("Siobhan", "shiv-AWN", project=project)
    assert count_changes(studio, project, "Siobhan", "other") == 0
    assert count_changes(studio, project, "Siobhan", "other", only_here=True) == 2


def test_a_projects_entry_changes_it_alone_and_goes_with_it(desk):
    studio, (one, other) = desk.studio, (desk.rendered(TEXT) for _ in range(2))
    studio.library.dictionary.put("Siobhan", "shiv-AWN", project=one)
    assert [bool(take) for take in desk.takes(plan(studio, one).id)] == [False, True, False]
    assert all(desk.takes(plan(studio, other).id))
    first = names_in_book(studio, one)[0]
    assert (first.written, first.count, first.said_as) == ("Siobhan", 2, "shiv-AWN")
    (job := render(studio, one)).wait()
    assert not job.context.notices
    editing.delete_project(studio, one)
    assert studio.library.dictionary.own(one) == []


def test_emphasis_keeps_the_take_of_a_model_that_cannot_show_it(desk):
    before = desk.takes(project := desk.rendered("I have had it."))
    editing.edit_line(desk.studio, desk.rows(project)[0].id, "I *have* had it.", "")
    assert desk.takes(project) == before
