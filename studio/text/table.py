"""Splitting the text of a CSV or TSV file into rows, whichever separator it was saved with."""

import csv
import io
import re
from typing import NamedTuple

from studio.errors import BadInput

_SEPARATORS = "\t;,|="
# Excel's way to declare the separator, on the first line.
_DECLARED_SEPARATOR = re.compile(rf'"?sep=([{_SEPARATORS}])"?[ ,;\t]*$', re.MULTILINE)


class Row(NamedTuple):
    # The line on which it starts, counted from 1.
    number: int
    cells: list[str]
    # The row as the file has it, with any quotation marks.
    source: str


def readings(text: str, name: str) -> dict[str, list[Row]]:
    """The non-empty rows under each separator that the file may have. The caller picks one."""
    separators = _SEPARATORS
    if declared := _DECLARED_SEPARATOR.match(text):
        text, separators = text[declared.end() :], declared[1]
    try:
        return {separator: _split(text, separator) for separator in separators}
    except csv.Error as error:
        raise BadInput(f"{name} cannot be read as a table: {error}. Save it as CSV.") from error


def is_well_quoted(row: Row, separator: str) -> bool:
    """False if a quotation mark opens a cell and does not close it."""
    lines = io.StringIO(row.source.rstrip())
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _split(text: str, separator: str) -> list[Row]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        source = "".join(lines[start : reader.line_num])
        rows.append(Row(start + 1, [cell.strip() for cell in cells], source))
        start = reader.line_num
    return [row for row in rows if any(row.cells)]
