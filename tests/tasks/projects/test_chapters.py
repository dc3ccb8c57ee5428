"""Rendering and exporting some chapters, and the shops' credits and sample."""

import zipfile

import pytest

from studio.errors import BadInput
from studio.tasks.projects import export, exporting, render, resume_interrupted
from studio.tasks.projects.chapters import parse_chapters
from studio.tasks.projects.credits import Extras

BOOK = "# One\n\nA cat.\n\n# Two\n\nA dog.\n\n# Three\n\nA hen."


@pytest.mark.parametrize(("text", "chosen"), [("", None), ("1-2, 5", [0, 1, 4]), ("4-", [3, 4])])
def test_chapters_are_counted_from_one(text, chosen):
    assert parse_chapters(text, 5) == chosen


@pytest.mark.parametrize("text", ["0", "6", "3-1", "one", "1,,2", "2-999999", "7-"])
def test_chapters_that_are_not_there_are_refused(text):
    with pytest.raises(BadInput):
        parse_chapters(text, 5)


def test_one_chapter_is_made_resumed_and_exported_alone(desk, tmp_path):
    studio, project = desk.studio, desk.create(BOOK)
    render(studio, project, [1]).wait()
    desk.projects.set_rendering(project, True)
    resume_interrupted(studio)[0].wait()
    assert [bool(take) for take in desk.takes(project)] == [False, False, True, True, False, False]
    export(studio, project, None, subtitles_out=(path := tmp_path / "a.txt"), chapters=[1])
    assert path.read_text("utf-8") == "Two\nA dog.\n"
    with pytest.raises(BadInput, match="no audio yet"):
        export(studio, project, tmp_path / "a.wav", chapters=[1, 2])


def test_the_shops_zip_holds_credits_and_a_sample(desk, tmp_path):
    studio, project = desk.studio, desk.rendered(BOOK)
    extras = Extras(opening="Hello.", sample=True, credits=True)
    _, closing = exporting.default_credits(studio, desk.projects.get(project))
    assert closing == "One. Narrated by Tone (synthetic voice). The end."
    export(studio, project, out := tmp_path / "a.zip", chapters=[1], extras=extras)
    names = ["Opening-credits.mp3", "02 Two.mp3", "Closing-credits.mp3", "Sample.mp3", "checks.csv"]
    with zipfile.ZipFile(out) as archive:
        assert archive.namelist() == names
    with pytest.raises(BadInput, match="ZIP"):
        export(studio, project, tmp_path / "a.mp3", extras=Extras(sample=True))
