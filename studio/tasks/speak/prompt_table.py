"""Reading a table of prompts: a CSV or TSV file with the columns `file`, `text` and `voice`."""

import re
from dataclasses import dataclass
from pathlib import Path

from studio.context import Context, Notice
from studio.errors import BadInput, TooLarge
from studio.text.encoding import decode
from studio.text.table import Row, is_well_quoted, readings

MAX_MB, MAX_ROWS = 20, 10_000
# Each column's headings, in lower case and without spaces or punctuation.
_HEADINGS = {
    "file": ("file", "filename", "audiofile"),
    "text": ("text",),
    "voice": ("voice",),
    "language": ("language",),
}
_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


@dataclass(frozen=True)
class Prompt:
    line: int
    file: str = ""
    text: str = ""
    voice: str = ""
    language: str = ""
    # Why the row cannot be read, if it cannot.
    fault: str = ""


def read_prompts(path: Path, context: Context) -> list[Prompt]:
    """One for each row below the headings. Anything that is left out gets a notice."""
    decoded = decode(_content(path), name := path.name)
    context.notify(*decoded.notices(name))
    found = [
        (at, separator, rows)
        for separator, rows in readings(decoded.text, name).items()
        for at, row in enumerate(rows)
        if {"file", "text"} <= set(map(_column, row.cells))
    ]
    if not found:
        raise BadInput(
            f"{name} has no row with the headings `file` and `text`. "
            "Make its first line `file,text` or `file,text,voice`."
        )
    at, separator, rows = min(found, key=lambda one: one[2][one[0]].number)
    heading, below = rows[at], [row for row in rows[at + 1 :] if row.cells != rows[at].cells]
    columns = list(map(_column, heading.cells))
    if twice := next((one for one in columns if one and columns.count(one) > 1), ""):
        raise BadInput(f"{name} has two columns for `{twice}`. Rename or delete one.")
    if not below:
        raise BadInput(f"{name} has no rows below its headings.")
    if len(below) > MAX_ROWS:
        raise TooLarge(f"{name} has over {MAX_ROWS:,} rows. Split it.")
    if at:
        message = f"The lines of {name} above the headings, on line {heading.number}, are not read."
        context.notify(Notice("text_left_out", message))
    if unused := [cell[:40] for cell in heading.cells if cell and not _column(cell)]:
        message = f"These columns of {name} have no effect: {', '.join(unused[:20])}."
        context.notify(Notice("option_unused", message))
    return [_prompt(row, heading, separator) for row in below]


def _content(path: Path) -> bytes:
    if path.suffix.lower() in _WORKBOOKS:
        raise BadInput(f"{path.name} is a workbook. Save its sheet as CSV, and give that file.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_MB * 10**6 + 1)
    except OSError as error:
        raise BadInput(f"Could not open {path.name}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_MB * 10**6:
        raise TooLarge(f"{path.name} is larger than {MAX_MB} MB. Split it.")
    return data


def _column(heading: str) -> str:
    plain = re.sub(r"[\W_]", "", heading).lower()
    return next((column for column, names in _HEADINGS.items() if plain in names), "")


def _prompt(row: Row, heading: Row, separator: str) -> Prompt:
    # An unclosed quotation mark pulls the rows after it into its own cell.
    if "\n" in row.source.rstrip() and not is_well_quoted(row, separator):
        return Prompt(row.number, fault="A quotation mark is not closed.")
    last = max(at for at, cell in enumerate(heading.cells) if cell)
    if any(row.cells[last + 1 :]):
        fault = (
            "It has more cells than there are headings. "
            f"Put quotation marks around a text that contains {separator!r}."
        )
        return Prompt(row.number, fault=fault)
    cells = zip(map(_column, heading.cells), row.cells, strict=False)
    return Prompt(row.number, **{column: cell for column, cell in cells if column})
