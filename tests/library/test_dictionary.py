import pytest

from studio.errors import BadInput, NotFound
from studio.library.library import Library


def test_entries_are_saved_replaced_and_removed(tmp_path):
    dictionary = Library(tmp_path).dictionary
    dictionary.put("nginx", "engine")
    dictionary.put(" Nginx ", "engine  x")
    dictionary.put("SQL", "sequel")
    assert set(Library(tmp_path).dictionary.entries()) == {("Nginx", "engine x"), ("SQL", "sequel")}
    dictionary.delete("nginx")
    assert dictionary.entries() == [("SQL", "sequel")]
    with pytest.raises(NotFound):
        dictionary.delete("nginx")


@pytest.mark.parametrize(("written", "spoken"), [("", "a"), ("a", "?"), ("a" * 101, "b")])
def test_an_unusable_entry_is_refused(tmp_path, written, spoken):
    dictionary = Library(tmp_path).dictionary
    with pytest.raises(BadInput):
        dictionary.put(written, spoken)
    assert dictionary.entries() == []
