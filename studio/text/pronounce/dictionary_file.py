"""Import and export the pronunciation dictionary as a two-column CSV or TSV file."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from studio.errors import BadInput, TooLarge
from studio.text.encoding import SAVE_AS_UTF8, decode
from studio.text.pronounce.dictionary import Entry

MAX_BYTES = 2_000_000
_SEPARATORS = "\t;,|="
# Excel's way to declare the separator, on the first line.
_DECLARED_SEPARATOR = re.compile(rf'"?sep=([{_SEPARATORS}])"?[ ,;\t]*$', re.MULTILINE)
_WRITTEN_HEADING = re.compile(
    r"(?i)(?:as )?written|words?|terms?|graphemes?|text|original"
    r"|wort|begriff|geschrieben|mot|palabra|parola|palavra"
)
_SPOKEN_HEADING = re.compile(
    r"(?i)spoken(?: as)?|say(?: it)?(?: as)?|sounds like|phonemes?|ipa|alias|replacement"
    r"|pronunciations?|aussprache|gesprochen|prononciation|pronunciaci[óo]n|pron[úu]ncia"
)
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. In many
# locales it also starts a new cell after each semicolon, even in a quoted second column.
_CELL_START, _FORMULA = r"(?:^|(?<=;))", r"""(?=['" ]*[=+@-])"""


class Table(NamedTuple):
    # Entries by line number.
    entries: dict[int, Entry]
    # The line numbers of the title and comments, which are not imported.
    skipped: list[int]


class _Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def is_pair(self) -> bool:
        return sum(map(bool, self.cells)) > 1

    @property
    def is_comment(self) -> bool:
        """Whether it starts like a comment or a code fence. So does the entry "# of"."""
        return self.cells[0].startswith(("# ", "```"))


def write_entries(entries: Iterable[Entry]) -> bytes:
    out = io.StringIO()
    plain, quoted = csv.writer(out), csv.writer(out, quoting=csv.QUOTE_ALL)
    plain.writerow(Entry._fields)
    for entry in entries:
        writer = quoted if any(";" in cell for cell in entry) else plain
        writer.writerow(re.sub(_CELL_START + _FORMULA, "'", cell) for cell in entry)
    # Without a byte order mark, Excel assumes the system's code page.
    return out.getvalue().encode("utf-8-sig")


def read_entries(data: bytes, name: str) -> Table:
    """Every line is an entry, a heading, a reported title or comment, or else an error."""
    rows = _read_rows(data, name)
    skipped = [row.number for row in rows if row.is_comment and not row.is_pair]
    rows = [row for row in rows if row.is_pair or not row.is_comment]
    heading = next((row for row in rows if row.is_pair and not row.is_comment), None)
    if heading and _named_columns(heading):
        start = rows.index(heading)
        skipped += [row.number for row in rows[:start]]
        rows = rows[start + 1 :]
    else:
        heading = None
    # From the end, since misplaced headings explain why the lines above them look wrong.
    for row in reversed(rows):
        if _named_columns(row) and (heading is None or row.cells == heading.cells):
            raise line_error(
                row.number, name, "Column headings must come once, before the first entry."
            )
    if not rows:
        raise BadInput(f"{name} has no entries. Each line needs a word, a comma and how to say it.")
    return Table({row.number: _entry(row, heading, name) for row in rows}, sorted(skipped))


def line_error(number: int, name: str, problem: str) -> BadInput:
    return BadInput(f"Line {number} of {name}: {problem} Nothing was imported.")


def _read_rows(data: bytes, name: str) -> list[_Row]:
    """The non-empty rows, split at whichever separator gives the most pairs."""
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_BYTES // 10**6} MB. Split it.")
    decoded = decode(data, name)
    if decoded.guess:
        raise BadInput(
            f"{name} is not UTF-8. It may be {decoded.guess}, but a wrong guess would store the "
            f"wrong letters, so nothing was imported. To import it, {SAVE_AS_UTF8}."
        )
    text, separators = decoded.text, _SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        text, separators = text[declared.end() :], declared[1]
    try:
        tables = {separator: _split(text, separator) for separator in separators}
    except csv.Error as error:
        raise BadInput(f"{name} cannot be read as a table: {error}. Save it as CSV.") from error
    separator = max(tables, key=lambda one: sum(row.is_pair for row in tables[one]))
    for row in tables[separator]:
        # An unclosed quotation mark pulls the entries after it into its own cell.
        if any(separator in cell.partition("\n")[2] for cell in row.cells):
            raise line_error(row.number, name, "A quotation mark is not closed on this line.")
    return tables[separator]


def _split(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, number = [], 1
    for cells in reader:
        rows.append(_Row(number, [cell.strip() for cell in cells]))
        number = reader.line_num + 1
    return [row for row in rows if any(row.cells)]


def _named_columns(row: _Row) -> list[int]:
    """The indices of the written and spoken columns, if this is a row of headings."""
    found = [
        [at for at, cell in enumerate(row.cells) if heading.fullmatch(cell)]
        for heading in (_WRITTEN_HEADING, _SPOKEN_HEADING)
    ]
    return [columns[0] for columns in found] if all(found) else []


def _entry(row: _Row, heading: _Row | None, name: str) -> Entry:
    cells = row.cells
    if heading:
        # A cell beyond the last heading means that a separator inside a cell was not quoted.
        cells = [cells[at] for at in _named_columns(heading) if at < len(cells)]
        cells += row.cells[len(heading.cells) :]
    if len(cells := list(filter(None, cells))) != 2:
        raise line_error(
            row.number,
            name,
            "Expected two columns, a word and how to say it, with a comma or tab between them. "
            "Put quotation marks around a cell that contains the separator.",
        )
    return Entry(*(re.sub(f"{_CELL_START}'{_FORMULA}", "", cell) for cell in cells))
