from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from studio import files
from studio.errors import StorageError
from studio.files import atomic_write, discard, move, safe_name, write_text
from tests.held import held


@pytest.fixture
def briefly(monkeypatch):
    """Hold a file until the studio first pauses for it, as a virus scanner does."""
    with ExitStack() as stack:
        monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda _: stack.close()))
        yield lambda path: stack.enter_context(held(path))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_scanner_on_the_new_file_is_waited_for(tmp_path, briefly):
    with atomic_write(tmp_path / "a.txt") as temporary:
        temporary.write_text("new")
        briefly(temporary)
    assert contents(tmp_path) == {"a.txt": "new"}


def test_a_scanner_is_waited_for_before_deleting(tmp_path, briefly):
    write_text(path := tmp_path / "a.txt", "old")
    briefly(path)
    assert discard(path) and not path.exists()


def test_work_for_an_open_file_is_kept_under_a_free_name(tmp_path):
    write_text(path := tmp_path / "a.txt", "old")
    write_text(tmp_path / "a-2.txt", "other")
    with held(path), pytest.raises(StorageError, match=r"open in another program.*a-3\.txt"):
        write_text(path, "new")
    assert contents(tmp_path) == {"a.txt": "old", "a-2.txt": "other", "a-3.txt": "new"}


def test_a_failed_write_leaves_the_old_file_and_its_own_error(tmp_path):
    write_text(path := tmp_path / "a.txt", "old")
    with pytest.raises(KeyError), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise KeyError
    assert contents(tmp_path) == {"a.txt": "old"}


def test_an_open_file_can_be_moved(tmp_path):
    write_text(source := tmp_path / "a.txt", "sound")
    with held(source):
        move(source, tmp_path / "b.txt")
    move(tmp_path / "b.txt", tmp_path / "c.txt")
    assert contents(tmp_path) == {"a.txt": "sound", "c.txt": "sound"}


def test_a_folder_loses_all_but_its_open_file(tmp_path):
    for name in "abc":
        write_text(tmp_path / "folder" / name, name)
    with held(tmp_path / "folder/b"):
        assert not discard(tmp_path / "folder", wait=False)
    assert contents(tmp_path / "folder") == {"b": "b"}
    assert discard(tmp_path / "folder") and discard(tmp_path / "folder")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("हिन्दी में बोलिए।", "हिन्दी-में-बोलिए"),
        ("สวัสดี ครับ", "สวัสดี-ครับ"),
        ("Jose\u0301's", "Jose\u0301-s"),
        ("I ❤️ you", "I-you"),
        ('../a_b:c*"d"?', "a-b-c-d"),
        ("a " * 40, "-".join("a" * 24)),
        ("NUL", "untitled"),
        ("com¹", "untitled"),
        ("\u0301?!", "untitled"),
    ],
    ids=ascii,
)
def test_names_keep_their_letters_whole_and_can_be_written(tmp_path, text, name):
    assert safe_name(text) == name
    write_text(tmp_path / f"{name}.txt", "kept")
    assert list(contents(tmp_path).values()) == ["kept"]


def test_a_move_that_fails_leaves_the_file_where_it_was(tmp_path):
    (source := tmp_path / "recording").write_text("Precious")
    (tmp_path / "library").write_text("A file, where a folder is needed")
    with pytest.raises(StorageError):
        move(source, tmp_path / "library/recording")
    assert source.read_text() == "Precious"
