import shutil
from pathlib import Path

import pytest

from studio.errors import StorageError
from studio.library.library import Library
from studio.library.voices import Voice


@pytest.fixture
def home(tmp_path):
    return shutil.copytree(Path(__file__).with_name("home-format-1"), tmp_path / "home")


def backups(home):
    return sorted(path.name for path in home.glob("backups/*.db"))


def test_a_backup_outlasts_additions_and_restarts(home):
    Library(home).voices.add(Voice("New"))
    Library(home)
    assert backups(home) == ["library-format-1.db"]


def test_a_deleted_transcript_is_in_no_file(home):
    Library(home)
    transcripts = Library(home).transcripts
    (stored,) = transcripts.search()

    def holders():
        return [path for path in home.rglob("*.db*") if stored.text.encode() in path.read_bytes()]

    assert len(holders()) == 2
    transcripts.delete(stored.id)
    assert holders() == []


@pytest.mark.parametrize(
    "change",
    [
        *(f"DELETE FROM {table}" for table in ("takes", "voices", "projects", "pronunciations")),
        "UPDATE segments SET text = ''",
        "INSERT OR REPLACE INTO pronunciations SELECT * FROM pronunciations",
    ],
)
def test_any_way_of_removing_text_removes_the_backup(home, change):
    with Library(home).store.write() as db:
        db.execute(change)
    assert list((home / "backups").iterdir()) == []


def test_an_earlier_release_s_backup_is_removed_once_the_library_opens(home):
    Library(home).store.close()
    (home / "backups/library-format-1.current").unlink()
    (home / "backups/library-format-1 copy.db").touch()
    whole = (path := home / "library.db").read_bytes()
    path.write_bytes(b"damaged" * 100)
    with pytest.raises(StorageError):
        Library(home)
    assert "library-format-1.db" in backups(home)
    path.write_bytes(whole)
    Library(home)
    assert backups(home) == ["library-format-1 copy.db"]
