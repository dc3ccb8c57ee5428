"""A home as the third release stored it. Never change that folder. Its audio is Kokoro's."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.documents import read_text
from studio.tasks.projects import editing, export
from studio.tasks.projects.planning import plan
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.support import need_model

# The typed 0.8 s pause was stored like a heading's, so a paragraph ends there, as it did then.
BOOK = """# Dusk

It cost $5. Ask Siobhan.

She left. [pause 1s] He sat. [pause 0.8s]

Yes.

## Later

Yes.

# Dawn

[pause 2s] Yes.
"""
CUES = """00:00:00,000 --> 00:00:00,928
Tom: is the train late.

00:00:02,463 --> 00:00:03,103
Speaker 2: It left at one.
"""


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(Path(__file__).with_name("home-format-3"), tmp_path / "home")


@pytest.fixture
def old(home, fresh_studio):
    return fresh_studio()


def project_called(studio, title):
    (project,) = (one for one in studio.library.projects.all() if one.title == title)
    return project


def rows_of(studio, project):
    return list(studio.library.projects.rows(plan(studio, project.id)))


def test_a_book_keeps_its_structure_its_pauses_and_its_credits(old):
    projects, book = old.library.projects, project_called(old, "Night shift")
    assert (book.author, book.narrator, book.chapters) == (
        "Mara Linde",
        "Jo Berg",
        ["Dusk", "Dawn"],
    )
    assert projects.cover(book.id).startswith(b"\xff\xd8")
    assert editing.whole_text(old, book.id) == BOOK
    script = projects.script(book)
    assert script.chapters == read_text(BOOK).chapters
    assert [line.pause_s for line in script.lines] == [0.8, 0, 0.4, 1, 0.8, 0.4, 0.8, 1.5, 0.8, 0]


def test_a_book_exports_as_before_however_text_is_normalised_now(old, tmp_path, monkeypatch):
    monkeypatch.setattr("studio.text.normalise.english.normalise", str.upper)
    old.library.dictionary.put("Ruiz", "roo-eeth")
    rows = rows_of(old, book := project_called(old, "Night shift"))
    assert [row.spoken for row in rows[1:3]] == ["It cost five dollars.", "Ask shiv-awn."]
    # This sentence was redone, and then its first take was picked.
    first, _ = old.library.projects.takes.of(book.id, rows[3].take_key)
    assert rows[3].take == first.id
    editing.edit_whole_text(old, book.id, BOOK)
    assert export(old, book.id, tmp_path / "a.wav").seconds == pytest.approx(19.575, abs=0.001)
    assert old.models.workers() == []


def test_a_book_follows_dictionary_changes_from_before_and_after_the_upgrade(home, fresh_studio):
    with closing(sqlite3.connect(home / "library.db")) as db, db:
        db.execute("INSERT INTO pronunciations VALUES ('dawn', 'Dawn', 'dorn')")
    old = fresh_studio()
    old.library.dictionary.delete("Siobhan")
    rows = rows_of(old, project_called(old, "Night shift"))
    assert [row.spoken for row in rows if not row.take] == ["Ask Siobhan.", "dorn"]


def test_takes_from_before_the_upgrade_are_never_pruned(old):
    book, takes = project_called(old, "Night shift"), old.library.projects.takes
    before = set(takes.folder(book.id).glob("*.flac"))
    editing.edit_whole_text(old, book.id, "Yes.")
    takes.prune(book.id)
    assert set(takes.folder(book.id).glob("*.flac")) == before and len(before) == 9


def test_a_voice_over_keeps_its_times_its_cast_and_its_transcript(old, tmp_path):
    project, (transcript,) = project_called(old, "Platform"), old.library.transcripts.search()
    assert editing.whole_text(old, project.id) == CUES
    assert [project.voices[name]["voice"] for name in ("Tom", "Speaker 2")] == [
        "am_michael",
        "af_heart",
    ]
    assert old.library.transcripts.voiced_by(project.id) == transcript.id
    assert export(old, project.id, tmp_path / "a.wav").seconds == pytest.approx(3.163, abs=0.001)


def test_a_transcript_keeps_its_speakers_and_its_edits_can_be_undone(old):
    transcripts = old.library.transcripts
    (stored,) = transcripts.search()

    def lines():
        return [(one.speaker, one.text.strip()) for one in transcripts.load(stored.id).segments]

    assert lines() == [("Tom", "is the train late."), ("Speaker 2", "It left at one.")]
    assert transcripts.load(stored.id).segments[0].words[0].probability == 0.94
    assert decode(stored.recording).seconds == pytest.approx(3.83, abs=0.01)
    for _ in range(2):
        old.library.transcript_edits.step(stored.id, forward=False)
    assert lines() == [("Speaker 1", "is the train late."), ("Speaker 2", "It left at noon.")]


def test_a_clone_speaks_without_being_adapted_again(old, home):
    need_model(old, "kokoro")
    (voice,), (adapted,) = old.library.voices.all(), home.glob("voices/*/cache/kokoro/*.npz")
    assert voice.transcript == "The morning train was late again, so we walked home."
    before = adapted.read_bytes()
    audio = Audio.join(speak(old, SpeechOptions(voice="George"), "Good night.", keep=False))
    assert 0.5 < audio.seconds < 3 and audio.samples.std() > 0.01
    assert [path.read_bytes() for path in adapted.parent.glob("*.npz")] == [before]
