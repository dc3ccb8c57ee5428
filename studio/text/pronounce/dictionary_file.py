"""The pronunciation dictionary as a table of two columns, which a spreadsheet can edit."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from studio.errors import BadInput, TooLarge
from studio.text.encoding import decode_text
from studio.text.pronounce.dictionary import Entry

MAX_BYTES = 2_000_000
_SEPARATORS = "\t;,|="
_WRITTEN = re.compile(r"(?i)(?:as )?written|words?|terms?|graphemes?|text|original")
_SPOKEN = re.compile(
    r"(?i)spoken|say(?: it)?(?: as)?|pronunciations?|phonemes?|ipa|alias|replacement"
)
# A spreadsheet would run a cell that starts so, unless an apostrophe comes first.
_FORMULA = "'*[=+@-]"


def write_entries(entries: Iterable[Entry]) -> bytes:
    out = io.StringIO()
    rows = ([re.sub(f"^(?={_FORMULA})", "'", cell) for cell in entry] for entry in entries)
    csv.writer(out).writerows([Entry._fields, *rows])
    # Without the mark, Excel takes it for the system's code page.
    return out.getvalue().encode("utf-8-sig")


def read_entries(data: bytes, name: str) -> Iterator[tuple[int, Entry]]:
    """Each entry with the number of its line. A title and a row of headings are passed over."""
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_BYTES // 10**6} MB. Split it.")
    text = decode_text(data, name)
    try:
        rows = max((_rows(text, separator) for separator in _SEPARATORS), key=_n_pairs)
    except csv.Error as error:
        raise BadInput(f"{name} cannot be read as a table: {error}. Save it as CSV.") from error
    rows, columns = _below_headings(rows)
    if not rows:
        raise BadInput(f"{name} has no entries. Each line needs a word, a comma and how to say it.")
    for number, cells in rows:
        if columns:
            cells = [cell for at in columns for cell in cells[at : at + 1]]
        if len(cells := list(filter(None, cells))) != 2:
            raise BadInput(
                f"Line {number} of {name} does not have two columns: a word, and how to say it. "
                "Nothing was imported."
            )
        yield number, Entry(*(re.sub(f"^'(?={_FORMULA})", "", cell) for cell in cells))


_Rows = list[tuple[int, list[str]]]


def _rows(text: str, separator: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(n, row) for n, row in rows if any(row) and not re.match(r"# |```|sep(?:=|$)", row[0])]


def _n_pairs(rows: _Rows) -> int:
    return sum(sum(map(bool, cells)) > 1 for _, cells in rows)


def _below_headings(rows: _Rows) -> tuple[_Rows, list[int]]:
    """The rows of entries, and the two columns that the headings name, if there are any."""
    for index, (_, cells) in enumerate(rows[:10]):
        found = [
            [n for n, c in enumerate(cells) if one.fullmatch(c)] for one in (_WRITTEN, _SPOKEN)
        ]
        if all(found):
            return rows[index + 1 :], [columns[0] for columns in found]
    first = next((n for n, row in enumerate(rows) if _n_pairs([row])), len(rows))
    return rows[first:], []
