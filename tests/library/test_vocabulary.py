import pytest

from studio.errors import BadInput, NotFound, TooLarge
from studio.library.library import Library
from studio.library.vocabulary import MAX_TERMS
from studio.text.transcript.terms import corrected_terms


@pytest.fixture
def vocabulary(tmp_path):
    return Library(tmp_path).vocabulary


def test_terms_are_listed_newest_first_and_match_in_any_case(vocabulary):
    vocabulary.add(["siobhan", "Dún  Laoghaire"])
    assert vocabulary.add(["Kubernetes", "Siobhan"]).describe() == (
        "Added 1 term. 1 was already there."
    )
    assert vocabulary.terms() == ["Kubernetes", "Siobhan", "Dún Laoghaire"]
    vocabulary.remove(["DÚN LAOGHAIRE"])
    assert vocabulary.terms() == ["Kubernetes", "Siobhan"]


def test_a_refused_change_changes_nothing(vocabulary):
    vocabulary.add(["Siobhan"])
    with pytest.raises(BadInput, match="letter"):
        vocabulary.add(["Niamh", "..."])
    with pytest.raises(TooLarge, match="limit is 1,000"):
        vocabulary.add(f"term{n}" for n in range(MAX_TERMS))
    with pytest.raises(NotFound, match="Niamh"):
        vocabulary.remove(["Siobhan", "Niamh"])
    assert vocabulary.terms() == ["Siobhan"]


@pytest.mark.parametrize(
    "data",
    [
        "Zoë\nNew York\nC++\n".encode(),
        "Zoë\r\n\r\n New York \r\nC++\r\nzoë".encode("utf-16"),
        "Zoë, New York, C++".encode("utf-8-sig"),
        "# Mine\n- Zoë\n- New York\n3. C++".encode(),
        'Term\n"Zoë"\nNew York\nC++'.encode(),
        "Term,Note\nZoë,a\tb\nNew York,x; y\nC++,".encode(),
        "My list;\nNote;Term\na friend, of old;Zoë\n;New York\n;C++".encode(),
    ],
)
def test_lists_and_tables_are_imported(vocabulary, data):
    vocabulary.import_data(data, "terms.txt")
    assert vocabulary.terms() == ["Zoë", "New York", "C++"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Niamh\nthis line is a whole sentence and not a term", "Line 2 of terms.txt"),
        (b'Niamh\n"Aoife\nOrla\n', "Line 2 of terms.txt: a quotation mark"),
        (b"\n\n", "has no terms"),
        (b"Term,Note\n", "has no terms"),
    ],
)
def test_a_bad_file_is_refused_whole(vocabulary, data, message):
    with pytest.raises(BadInput, match=message):
        vocabulary.import_data(data, "terms.txt")
    assert vocabulary.terms() == []


@pytest.mark.parametrize(
    ("before", "after", "terms"),
    [
        ("Ask shove on about it.", "Ask Siobhan about it.", ["Siobhan"]),
        (
            "In done leery, we use cube control.",
            "In Dún Laoghaire, we use kubectl.",
            ["Dún Laoghaire", "kubectl"],
        ),
        ("We went their.", "We went there!", []),
        ("we went", "We went", []),
        ("Here it is.", "There it is.", []),
    ],
)
def test_a_correction_suggests_its_names_and_terms(before, after, terms):
    assert corrected_terms(before, after) == terms
