import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from studio.audio.encode import write_audio
from studio.errors import NotFound, StorageError
from studio.library import store as storing
from studio.library.library import Library
from studio.library.scratch import Scratch
from studio.library.store import Store
from studio.library.voices import Voice
from studio.text.transcript import Segment, Transcript
from tests.scripted_engine import RATE, tone


def add_take(library, text, **settings):
    write_audio(path := library.store.root.parent / "take.flac", [tone(1)], "flac", RATE)
    return library.takes.add(storing.new_id(), path, text, 1.0, settings)


def test_takes_survive_a_restart_and_are_searched_as_text(tmp_path):
    library = Library(tmp_path / "home")
    odd = add_take(library, "100% sure'; DROP TABLE takes; --", voice="af_heart")
    plain = add_take(library, "Die STRASSE ist lang.", voice="bm_george", speed=1.2)
    library.store.close()
    takes = Library(tmp_path / "home").takes
    assert takes.search() == [plain, odd]
    assert takes.search("%") == takes.search("'; drop") == [odd]
    assert takes.search("lang straße GEORGE") == [plain]
    takes.delete(odd.id)
    assert not odd.path.exists()
    with pytest.raises(NotFound):
        takes.get(odd.id)


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(path := tmp_path / "library.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StorageError, match="newer Speech Studio"):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "library.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=r"library\.db.*backup"):
        Store(tmp_path)
    assert path.read_bytes() == b"not a database" * 100


def test_a_migration_is_backed_up_and_is_all_or_nothing(tmp_path, monkeypatch):
    home, now = tmp_path / "home", storing.FORMAT
    take = add_take(Library(home), "Kept.")
    shutil.copytree(storing._FORMATS, formats := tmp_path / "formats")
    (step := formats / f"{now + 1}/step.sql").parent.mkdir()
    monkeypatch.setattr(storing, "_FORMATS", formats)
    monkeypatch.setattr(storing, "FORMAT", now + 1)
    step.write_text("DELETE FROM takes;\nNOT SQL;\n")
    with pytest.raises(sqlite3.OperationalError):
        Store(home)
    step.write_text("CREATE TABLE later (id TEXT);\n")
    assert Library(home).takes.search() == [take]
    with closing(sqlite3.connect(home / f"backups/library-format-{now}.db")) as db:
        assert db.execute("SELECT text FROM takes").fetchall() == [("Kept.",)]


def test_a_full_database_names_the_disk_and_loses_nothing(tmp_path):
    library = Library(tmp_path / "home")
    kept = add_take(library, "Kept.")
    with library.store.read() as db:
        db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="disk is probably full"):
        add_take(library, "long " * 20_000)
    assert library.takes.search() == [kept]
    assert list(kept.path.parent.iterdir()) == [kept.path]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_others_can_read_nothing_even_in_an_open_home(fresh_studio, tmp_path):
    (home := tmp_path / "home").mkdir(0o755)
    studio = fresh_studio()
    add_take(studio.library, "Private.")
    studio.library.voices.add(Voice("Mine"), tone(2))
    studio.library.transcripts.add("Talk", Transcript((Segment("Hello", 0, 1),)), {})
    studio.catalog.presets.save("Mine", "speak")
    assert [p.name for p in home.iterdir() if stat.S_IMODE(p.stat().st_mode) & 0o077] == []


def test_scratch_of_a_killed_studio_is_swept_and_a_running_one_s_is_not(tmp_path):
    script = (
        "import os, pathlib, sys; from studio.library.scratch import Scratch;"
        "kept = Scratch(pathlib.Path(sys.argv[1])); kept.path('.wav').touch(); os._exit(0)"
    )
    running = Scratch(tmp_path)
    (in_use := running.path(".wav")).touch()
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert len(list(tmp_path.rglob("*.wav"))) == 2
    Scratch(tmp_path).close()
    assert list(tmp_path.rglob("*.wav")) == [in_use]


def test_an_emptied_database_beside_recordings_is_not_taken_for_a_new_one(tmp_path):
    (tmp_path / "takes").mkdir()
    (tmp_path / "library.db").touch()
    (tmp_path / "takes/a.flac").touch()
    with pytest.raises(StorageError, match="is empty, although"):
        Library(tmp_path)
    (tmp_path / "library.db").unlink()
    Library(tmp_path).store.close()
