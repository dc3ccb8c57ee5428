"""A home as the second release stored it. Never change that folder. Its audio is Kokoro's."""

import shutil
from pathlib import Path

import pytest

from studio.audio.decode import decode
from studio.tasks.listen import editing
from studio.tasks.projects import export
from studio.tasks.projects.planning import plan


@pytest.fixture
def old(fresh_studio, tmp_path):
    shutil.copytree(Path(__file__).with_name("home-format-2"), tmp_path / "home")
    return fresh_studio()


def test_a_take_keeps_its_voice_and_its_cues(old):
    (take,), (voice,) = old.library.takes.search(), old.library.voices.all()
    assert (take.voice_id, voice.name) == (voice.id, "Duet")
    assert [cue.text.strip() for cue in old.library.takes.cues(take.id)] == [
        "Call Ann.",
        "It is late.",
    ]
    assert decode(take.path).seconds == pytest.approx(take.seconds, abs=0.01)


def test_a_corrected_transcript_is_whole_and_can_be_edited(old):
    (stored,) = old.library.transcripts.search("siobhan")
    before = old.library.transcripts.load(stored.id)
    assert (before.text, before.language) == ("Call Siobhan. It is late.", "en")
    assert [word.end_s for word in before.segments[1].words] == [1.3, 1.5, 2.0]
    editing.split(old, stored.id, 1, "It is")
    assert len(old.library.transcripts.load(stored.id).segments) == 3
    old.library.transcript_edits.step(stored.id, forward=False)
    assert old.library.transcripts.load(stored.id) == before


def test_projects_export_with_nothing_made_again_although_the_rules_have_changed(old, tmp_path):
    projects, spoken = old.library.projects, []
    old.library.dictionary.put("Ruiz", "roo-eeth")
    for project in projects.all():
        spoken += [row.spoken for row in projects.rows(plan(old, project.id))]
        assert export(old, project.id, tmp_path / f"{project.id}.wav").seconds > 0.8
    assert spoken == ["Son 12 km.", "Close it, shiv-awn."]
    assert old.models.workers() == []
