"""Vocabulary terms: checking one, reading a file of them, and finding them in a correction."""

import csv
import io
import re
from difflib import SequenceMatcher

from studio.errors import BadInput, TooLarge
from studio.text.encoding import SAVE_AS_UTF8, decode
from studio.text.language import lexicon
from studio.text.lines import clean
from studio.text.transcript.segments import ends_sentence

MAX_CHARS, MAX_WORDS = 60, 6
MAX_BYTES = 200_000

_SEPARATORS = "\t;,"
_DECLARED_SEPARATOR = re.compile(r'"?sep=.?"?[ ,;\t]*$', re.MULTILINE)
_HEADING = re.compile(r"(?i)terms?|words?|names?|phrases?|keywords?|vocabulary|glossary|written")
_BULLET = re.compile(r"(?:[-*•]|\d{1,4}[.)])\s+")
_WORD = re.compile(r"\w+(?:['’.&+-]\w+)*[+#]*")


def tidy_term(text: str) -> str:
    return " ".join(clean(text).split())


def checked_term(text: str) -> str:
    term = tidy_term(text)
    if not any(map(str.isalpha, term)):
        raise BadInput(f"A term needs at least one letter, and {term[:MAX_CHARS]!r} has none.")
    if len(term) > MAX_CHARS or len(term.split()) > MAX_WORDS:
        raise TooLarge(
            f"{term[:MAX_CHARS]!r} is over the limit of {MAX_WORDS} words or {MAX_CHARS} "
            "characters. Give each name or term separately."
        )
    return term


def read_terms(data: bytes, name: str) -> tuple[list[str], list[str]]:
    """A file's terms, and a description of anything else in it.

    Under a heading such as "Term", that column has the terms. Otherwise every cell is one.
    """
    rows = _read_rows(data, name)
    left_out = [f"line {number}" for number, cells in rows.items() if _is_comment(cells)]
    rows = {number: cells for number, cells in rows.items() if not _is_comment(cells)}
    if heading := _heading(rows):
        first, column = heading
        left_out += [f"line {number}" for number in rows if number <= first]
        left_out += [f"the column {c!r}" for n, c in enumerate(rows[first]) if c and n != column]
        rows = {n: cells[column : column + 1] for n, cells in rows.items() if n > first}
    terms: dict[str, str] = {}
    for number, cells in rows.items():
        for cell in filter(None, cells):
            bullet = _BULLET.match(cell)
            try:
                term = checked_term(cell[bullet.end() :] if bullet else cell)
            except (BadInput, TooLarge) as error:
                raise BadInput(f"Line {number} of {name}: {error} Nothing was imported.") from error
            terms.setdefault(term.lower(), term)
    if not terms:
        raise BadInput(f"{name} has no terms. Put one name or term on each line.")
    return list(terms.values()), left_out if len(left_out) <= 10 else [*left_out[:10], "and more"]


def _read_rows(data: bytes, name: str) -> dict[int, list[str]]:
    """The cells of each line that has any, by line number."""
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_BYTES // 1000} kB. Import a list of terms.")
    decoded = decode(data, name)
    if decoded.guess:
        raise BadInput(f"{name} is not UTF-8, so nothing was imported. First {SAVE_AS_UTF8}.")
    text = decoded.text
    if declared := _DECLARED_SEPARATOR.match(text):
        text = text[declared.end() :]
    lines = re.sub(r'"[^"]*"', "", text).split("\n")
    separator = max(_SEPARATORS, key=lambda one: sum(one in line for line in lines))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, number = {}, 1
    try:
        for cells in reader:
            rows[number], number = list(map(tidy_term, cells)), reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"Line {number} of {name}: a quotation mark is misplaced. Nothing was imported."
        ) from error
    return {number: cells for number, cells in rows.items() if any(cells)}


def _is_comment(cells: list[str]) -> bool:
    return bool(re.match(r"#+ |```", cells[0]))


def _heading(rows: dict[int, list[str]]) -> tuple[int, int] | None:
    """The line and column of the terms' heading.

    Below the first line it needs a second heading beside it, since "Word" may be a term in a list.
    """
    for index, (number, cells) in enumerate(list(rows.items())[:5]):
        columns = [n for n, cell in enumerate(cells) if _HEADING.fullmatch(cell)]
        is_table = sum(map(bool, cells)) > 1
        heads_a_list = number < max(rows) or cells[0].lower().startswith("term")
        if columns and (is_table or not index) and heads_a_list:
            return number, columns[0]
        if is_table and index:
            break
    return None


def corrected_terms(before: str, after: str) -> list[str]:
    """The phrases that a correction put in place of others, except for everyday English words."""
    old, new = _WORD.findall(before), list(_WORD.finditer(after))
    matcher = SequenceMatcher(None, old, [word[0] for word in new], False)
    phrases = [
        after[new[j].start() : new[j_end - 1].end()]
        for change, _, _, j, j_end in matcher.get_opcodes()
        if change == "replace"
        and j_end - j <= MAX_WORDS
        and any(_is_rare(word[0], after[: word.start()]) for word in new[j:j_end])
    ]
    return [
        phrase
        for phrase in dict.fromkeys(phrases)
        if len(phrase) <= MAX_CHARS and not re.search(r"[,;:!?]|\. ", phrase)
    ]


def _is_rare(word: str, before: str) -> bool:
    """A name, or a word that is not everyday English. `before` is the text that precedes it."""
    if not before.strip() or ends_sentence(before):
        word = word[0].lower() + word[1:]
    stem = re.split("['’]", word)[0]
    return len(stem) > 1 and not stem.isdigit() and stem not in lexicon.tags()
