import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from studio.errors import BadInput, NotFound
from studio.library.library import Library
from studio.text.pronounce.dictionary import Entry
from studio.text.pronounce.dictionary_file import read_entries, write_entries


def test_entries_are_saved_replaced_and_removed(tmp_path):
    dictionary = Library(tmp_path).dictionary
    dictionary.put("nginx", "engine")
    dictionary.put(" Nginx ", "engine  x")
    dictionary.put("SQL", "sequel")
    assert set(Library(tmp_path).dictionary.entries()) == {
        Entry("Nginx", "engine x"),
        Entry("SQL", "sequel"),
    }
    dictionary.delete("nginx")
    assert dictionary.entries() == [Entry("SQL", "sequel")]
    with pytest.raises(NotFound):
        dictionary.delete("nginx")


@pytest.mark.parametrize(("written", "spoken"), [("", "a"), ("a", "?"), ("a" * 101, "b")])
def test_an_unusable_entry_is_refused(tmp_path, written, spoken):
    dictionary = Library(tmp_path).dictionary
    with pytest.raises(BadInput):
        dictionary.put(written, spoken)
    assert dictionary.entries() == []


ENTRIES = [
    Entry("=sum", "sum"),
    Entry("Łódź, PL", "/wˈuːtʃ/"),
    Entry("Will", "Vill", True),
    Entry("Nice", "neess"),
]


def test_an_export_imports_whole_and_runs_nothing_in_a_spreadsheet(tmp_path):
    first, second = (Library(tmp_path / name).dictionary for name in "ab")
    for entry in ENTRIES:
        first.put(*entry)
    first.export_file(path := tmp_path / "words.csv")
    second.put("=SUM", "old")
    second.put("łódź, pl", "lodge")
    assert second.import_file(path).replaced == [Entry("łódź, pl", "lodge")]
    assert set(ENTRIES) < set(second.entries()) and "\n'=sum" in path.read_text("utf-8")


@pytest.mark.parametrize(
    "data",
    [
        "café,caff-ay\nSQL,sequel".encode(),
        "My words;\r\n;\r\nWord;Say it as\r\ncafé;caff-ay\r\n\r\nSQL;sequel\r\n".encode(),
        "sep=;\nWort;Aussprache\ncafé;caff-ay\nSQL;sequel".encode(),
        "Note\tSPOKEN\tWritten\nx\tcaff-ay\tcafé\n\tsequel\tSQL\n".encode("utf-16"),
        "Eigenname;Aussprache (ungefähr)\ncafé;caff-ay\nSQL;sequel".encode(),
        "Имя,Произношение\ncafé,caff-ay\nSQL,sequel".encode(),
        "café = caff-ay\nSQL = sequel\n".encode("utf-8-sig"),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, data):
    dictionary = Library(tmp_path).dictionary
    dictionary.import_data(data, "words.csv")
    assert set(dictionary.entries()) == {Entry("café", "caff-ay"), Entry("SQL", "sequel")}


@pytest.mark.parametrize("line", ["lonely", "bird,/b3d/", "a,b,c"])
def test_one_bad_line_is_named_and_nothing_is_imported(tmp_path, line):
    dictionary = Library(tmp_path).dictionary
    with pytest.raises(BadInput, match=r"Line 2 of words\.csv"):
        dictionary.import_data(f"SQL,sequel\n{line}\ngif,jif".encode(), "words.csv")
    assert dictionary.entries() == []


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Siobhan shiv-awn\nNiamh neev\nAoife,ee-fa\nSean,shawn", 1),
        ("SQL,sequel\ngif,jif\nword,say\nSean,shawn", 3),
        ("written,spoken\nSQL,sequel\nwritten,spoken\ngif,jif", 3),
        ("written,spoken\nSmith, Jo,smith joe", 2),
        ('gif,jif\nSQL,"sequel\nSean,shawn\nAoife,ee-fa', 2),
    ],
)
def test_a_line_that_would_be_lost_or_misread_is_named(tmp_path, text, line):
    dictionary = Library(tmp_path).dictionary
    with pytest.raises(BadInput, match=rf"Line {line} of words\.csv"):
        dictionary.import_data(text.encode(), "words.csv")
    assert dictionary.entries() == []


@pytest.mark.parametrize("separator", ",;\t|=")
def test_entries_that_look_like_directives_are_imported(separator):
    entries = [("sep", "September"), ("# of", "number of"), ("oct", "October")]
    data = "\n".join(map(separator.join, entries)).encode()
    assert list(read_entries(data, "words.csv").entries.values()) == [
        Entry(*one) for one in entries
    ]


def test_skipped_and_repeated_lines_are_reported(tmp_path):
    data = b"My words\nword,say\ngif,jif\n# for work\nGif,ghif"
    assert Library(tmp_path).dictionary.import_data(data, "words.csv").describe() == (
        "Imported 1 entry. Listed more than once, so the last line was used: Gif. "
        "Lines skipped as a title or comment: 1, 4."
    )


def test_a_file_whose_encoding_is_a_guess_is_not_stored(tmp_path):
    dictionary = Library(tmp_path).dictionary
    with pytest.raises(BadInput, match=r"may be Windows-125\d.*CSV UTF-8"):
        dictionary.import_data("Núñez,noon-yez\nPeña,pen-ya".encode("cp1252"), "words.csv")
    assert dictionary.entries() == []


PIECES = st.sampled_from([*"a1é ,;|=+-@'\"#", "sep", "```", "word", "say"])
CELLS = st.lists(PIECES, min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.builds(Entry, CELLS, CELLS, st.booleans(), st.just("")), min_size=1, max_size=4))
@example([Entry("sep", "September"), Entry("# of", "number of"), Entry("word", "say")])
@example([Entry("a;=1+1;", "b;=1+1;")])
def test_any_export_imports_unchanged_and_has_no_formula(entries):
    data = write_entries(entries)
    assert list(read_entries(data, "words.csv").entries.values()) == entries
    for separator in ",;":
        rows = csv.reader(io.StringIO(data.decode("utf-8-sig")), delimiter=separator)
        assert not any(cell.strip().startswith(tuple("=+-@")) for row in rows for cell in row)


def test_a_name_that_is_also_a_word_matches_case_unless_told_otherwise(tmp_path):
    dictionary = Library(tmp_path).dictionary
    dictionary.put("Will", "Vill", match_case=False)
    assert dictionary.put("Will", "Vill").match_case and not dictionary.put("Aoife", "a").match_case
    assert dictionary.entries() == [Entry("Will", "Vill", True), Entry("Aoife", "a")]
    dictionary.delete("Will")
    assert dictionary.entries() == [Entry("Aoife", "a")]
