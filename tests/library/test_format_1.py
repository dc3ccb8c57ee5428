"""A home as the first release stored it. Never change that folder. Its audio is Kokoro's."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from studio.audio.decode import decode
from studio.tasks.listen import editing
from studio.tasks.projects import export
from studio.tasks.projects.planning import plan
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.voices.collection import blend, rename
from studio.tasks.voices.exchange import import_voice


@pytest.fixture
def old(fresh_studio, tmp_path):
    shutil.copytree(Path(__file__).with_name("home-format-1"), tmp_path / "home")
    return fresh_studio()


def test_voices_and_an_exported_one(old):
    duet, clone = old.library.voices.all()
    assert (duet.name, duet.blend) == ("Duet", {"af_heart": 0.75, "am_onyx": 0.25})
    for voice in (clone, import_voice(old, old.settings.home / "zoe.voice", "Zoë again")):
        assert voice.name.startswith("Zoë") and len(voice.warnings) == 1
        assert voice.transcript == "The morning train was late again."
        assert voice.consent == "A synthetic voice, made by Kokoro." and voice.consented_at
        assert old.library.voices.reference(voice, "kokoro").audio.seconds == 2.2


def test_presets_and_the_dictionary(old):
    presets = old.catalog.presets
    bedtime, meetings = presets.get("Bedtime", "speak"), presets.get("Meetings", "listen")
    assert (bedtime.voice, bedtime.speed) == ("bf_emma", 0.9)
    assert (meetings.prompt, meetings.translate) == ("Kathryn", True)
    assert old.library.dictionary.entries() == [("Siobhan", "shiv-awn", False, "")]


def test_takes_and_transcripts(old):
    (take,), (stored,) = old.library.takes.search(), old.library.transcripts.search()
    assert (take.text, take.settings["voice"], take.settings["speed"]) == (
        "Hi, $5.",
        "am_puck",
        1.2,
    )
    assert decode(take.path).seconds == pytest.approx(take.seconds, abs=0.01)
    assert decode(stored.recording).seconds == pytest.approx(1.115, abs=0.01)
    (segment,) = old.library.transcripts.load(stored.id).segments
    assert [word.text.strip() for word in segment.words] == ["Send", "it", "on", "Thursday."]
    assert (segment.speaker, segment.avg_logprob, segment.words[0].probability) == ("", None, None)
    editing.split(old, stored.id, 0, "Send it")
    old.library.transcript_edits.step(stored.id, forward=False)
    assert old.library.transcripts.load(stored.id).segments == (segment,)


def test_a_project_exports_with_nothing_made_again(old, tmp_path):
    projects = old.library.projects
    (project,) = projects.all()
    rows = list(projects.rows(plan(old, project.id)))
    assert [(row.line.speaker, row.line.written) for row in rows] == [
        ("", "Night"),
        ("Ada", "Siobhan?"),
        ("Tom", "Yes."),
        ("Ada", "Good."),
        ("Tom", "Yes."),
    ]
    assert (project.chapters, project.voices["Ada"]["voice"]) == (["Night"], "am_michael")
    assert all(projects.takes.get(row.take).verdict for row in rows)
    assert export(old, project.id, tmp_path / "a.wav").seconds > 7
    assert old.models.workers() == []


def test_a_preset_and_a_take_that_name_a_voice_follow_it_when_it_is_renamed(fresh_studio, tmp_path):
    shutil.copytree(Path(__file__).with_name("home-format-1"), home := tmp_path / "home")
    with closing(sqlite3.connect(home / "library.db")) as db, db:
        db.execute("UPDATE takes SET settings = json_set(settings, '$.voice', 'Duet')")
    preset = home / "presets/bedtime.toml"
    by_hand = preset.read_text("utf-8").replace('"bf_emma"', '"duet"  # the soft one')
    preset.write_text(f"# For the children\n{by_hand}", "utf-8")
    old = fresh_studio()
    voice = rename(old, "Duet", "Pair")
    blend(old, "Duet", {"af_heart": 1, "bf_emma": 1})

    (take,) = old.library.takes.search("pair")
    assert (take.voice_id, take.settings["voice"]) == (voice.id, "Pair")
    assert old.library.takes.search("duet") == []
    assert with_preset(old, SpeechOptions("Bedtime")).voice == voice.id
    assert with_preset(old, SpeechOptions("Bedtime", voice="Pair")).model == "kokoro"
    assert "# For the children" in (text := preset.read_text("utf-8")) and "# the soft one" in text
    old.library.voices.delete(voice)
    assert old.library.takes.get(take.id).voice_id == voice.id
