"""Deleting what a browser or a worker still has open, which Windows refuses."""

from contextlib import ExitStack

import pytest

from studio.audio.encode import write_audio
from studio.documents.script import Script
from studio.errors import Cancelled
from studio.library.library import Library
from studio.library.scratch import Scratch
from studio.library.store import new_id
from studio.library.voices import Voice
from studio.text.transcript import Transcript
from tests.held import held
from tests.scripted_engine import RATE, tone


def flac(library):
    write_audio(path := library.store.root.parent / "new.flac", [tone(1)], "flac", RATE)
    return path


def take(library):
    made = library.takes.add(new_id(), flac(library), "Hello.", 1.0, {})
    return made.path, lambda: library.takes.delete(made.id)


def recording(library):
    made = library.transcripts.add("Talk", Transcript(()), {})
    library.transcripts.keep_recording(made, flac(library))
    return library.transcripts.get(made).recording, lambda: library.transcripts.delete(made)


def voice(library):
    made = library.voices.add(Voice(f"Voice {len(library.voices.all())}"), tone(1))
    return library.voices.reference_path(made), lambda: library.voices.delete(made)


def project(library):
    made = library.projects.create(Script("Book", []), {}, proof=False)
    line = library.projects.takes.add(made, "take key", "voice key", tone(1))
    return library.projects.takes.path(line), lambda: library.projects.delete(made)


def unused_line(library):
    path, _ = project(library)
    return path, lambda: library.projects.takes._delete([path.stem], path.parent.name)


@pytest.mark.parametrize("add", [take, recording, voice, project, unused_line])
def test_an_open_file_goes_at_the_first_start_that_finds_it_free(tmp_path, add):
    library = Library(home := tmp_path / "home")
    (kept, _), (path, delete) = add(library), add(library)
    with held(path):
        delete()
        Library(home)
        assert path.exists()
    Library(home)
    assert {one for one in home.rglob("*") if one.is_file()} == {library.store.path, kept}


def test_clearing_up_does_not_hide_how_the_work_ended(tmp_path):
    scratch = Scratch(tmp_path)
    with ExitStack() as worker, pytest.raises(Cancelled), scratch.file() as path:
        path.touch()
        worker.enter_context(held(path))
        raise Cancelled
    scratch.close()
    assert not path.exists()
