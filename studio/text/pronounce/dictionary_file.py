"""Import and export the pronunciation dictionary as a CSV or TSV file."""

import csv
import io
import re
from collections.abc import Collection
from typing import NamedTuple

from studio.errors import BadInput, TooLarge
from studio.text.encoding import SAVE_AS_UTF8, decode
from studio.text.pronounce.dictionary import Entry, is_also_common_word
from studio.text.table import readings

MAX_BYTES = 2_000_000
_WRITTEN_HEADING = re.compile(
    r"(?i)(?:as )?written|words?|terms?|graphemes?|text|original"
    r"|wort|wörter|begriff|geschrieben|schreibweise|schreibung|mots?|écrit|terme|palabras?|escrito"
    r"|término|parola|scritto|palavra|woord|geschreven|ord|sana|słowo|slovo|слово|単語|表記|词语|단어"
)
# No word is pronounced like one of these, so a first row that has one is a row of headings.
_PRONUNCIATION = (
    r"(?:pronunciations?|phonetics?|respelling|aussprache|gesprochen|lautschrift|sprechweise"
    r"|prononciation|prononcé|phonétique|pronunciaci[óo]n|pronunciado|hablado|pron[úu]ncia|falado"
    r"|uitspraak|gesproken|uttale?|udtale|ääntäminen|ääntämys|wymowa|v[ýy]slovnos[tť]|kiejtés"
    r"|pronunție|telaffuz|okunuş|προφορά|произношение|вимова|उच्चारण|النطق|הגייה"
    r"|発音|読み方?|发音|發音|读音|발음)(?: .*)?"
)
_SPOKEN_HEADING = re.compile(
    r"(?i)spoken(?: as)?|say(?: it)?(?: as)?|sounds like|phonemes?|ipa|alias|replacement"
    rf"|{_PRONUNCIATION}"
)
_CASE_HEADING = re.compile(r"(?i)match[ _-]?case|case[ _-]?sensitive")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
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


def write_entries(entries: Collection[Entry]) -> bytes:
    """The third column is left out if no entry needs it."""
    with_case = any(entry.match_case or is_also_common_word(entry.written) for entry in entries)
    out = io.StringIO()
    plain, quoted = csv.writer(out), csv.writer(out, quoting=csv.QUOTE_ALL)
    plain.writerow(Entry._fields[: 3 if with_case else 2])
    for entry in entries:
        cells = [entry.written, entry.spoken]
        cells += ["yes" if entry.match_case else "no"] if with_case else []
        writer = quoted if any(";" in cell for cell in cells) else plain
        writer.writerow(re.sub(_CELL_START + _FORMULA, "'", cell) for cell in cells)
    # Without a byte order mark, Excel assumes the system's code page.
    return out.getvalue().encode("utf-8-sig")


def read_entries(data: bytes, name: str) -> Table:
    """Every line is an entry, a heading, a reported title or comment, or else an error."""
    rows = _read_rows(data, name)
    skipped = [row.number for row in rows if row.is_comment and not row.is_pair]
    rows = [row for row in rows if row.is_pair or not row.is_comment]
    heading = next((row for row in rows if row.is_pair and not row.is_comment), None)
    if heading and _columns(heading):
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
    tables = {
        separator: [_Row(row.number, row.cells) for row in rows]
        for separator, rows in readings(decoded.text, name).items()
    }
    separator = max(tables, key=lambda one: sum(row.is_pair for row in tables[one]))
    for row in tables[separator]:
        # An unclosed quotation mark pulls the entries after it into its own cell.
        if any(separator in cell.partition("\n")[2] for cell in row.cells):
            raise line_error(row.number, name, "A quotation mark is not closed on this line.")
    return tables[separator]


def _named_columns(row: _Row) -> list[int]:
    """The indices of the written and spoken columns, if this is a row of headings."""
    found = [
        [at for at, cell in enumerate(row.cells) if heading.fullmatch(cell)]
        for heading in (_WRITTEN_HEADING, _SPOKEN_HEADING)
    ]
    return [columns[0] for columns in found] if all(found) else []


def _columns(first: _Row) -> list[int]:
    """Like `_named_columns`, but in a file's first row the word for pronunciation is enough."""
    filled = [at for at, cell in enumerate(first.cells) if cell]
    spoken = [at for at in filled[1:] if re.fullmatch(_PRONUNCIATION, first.cells[at], re.I)]
    return _named_columns(first) or ([filled[0], spoken[0]] if spoken else [])


def _match_case(row: _Row, heading: _Row | None, name: str) -> bool | None:
    named = zip(heading.cells if heading else (), row.cells, strict=False)
    cell = next((cell.lower() for title, cell in named if _CASE_HEADING.fullmatch(title)), "")
    if cell and cell not in (*_YES, *_NO):
        raise line_error(row.number, name, "Write yes or no under match_case, or leave it empty.")
    return cell in _YES if cell else None


def _entry(row: _Row, heading: _Row | None, name: str) -> Entry:
    cells = row.cells
    if heading:
        # A cell beyond the last heading means that a separator inside a cell was not quoted.
        cells = [cells[at] for at in _columns(heading) if at < len(cells)]
        cells += row.cells[len(heading.cells) :]
    if len(cells := list(filter(None, cells))) != 2:
        raise line_error(
            row.number,
            name,
            "Expected two columns, a word and how to say it, with a comma or tab between them. "
            "Put quotation marks around a cell that contains the separator.",
        )
    written, spoken = (re.sub(f"{_CELL_START}'{_FORMULA}", "", cell) for cell in cells)
    given = _match_case(row, heading, name)
    return Entry(written, spoken, is_also_common_word(written) if given is None else given)
