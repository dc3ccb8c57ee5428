"""Read RTF. striprtf decodes the text, once the formatting that it ignores has been applied."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from striprtf.striprtf import rtf_to_text

from studio.documents import italics
from studio.documents.structure import Block, Document, check_length
from studio.errors import BadInput
from studio.text.normalise.superscripts import subscript, superscript

_TOKEN = re.compile(r"(?s)\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'..|\\.?|[{}]|[\r\n]+|[^\\{}\r\n]+")
_REST_OF_TEXT = re.compile(r"(?:\\u(?:c\d ?|-?\d+ ?)|\\'..|[^\\{}])+")
# Groups that hold no text to read. striprtf would take seconds over a picture's digits.
_SKIPPED = frozenset(("pict", "fldinst", "stylesheet", "info", "header", "footer", "themedata"))
_CHARACTER_WORDS = re.compile(r"u|[lr](?:dbl)?quote|e[mn]dash")
# Noncharacters that pass through striprtf, to mark headings, notes and shifted text.
_HEADING, _NOTE, _NOTE_END, _SUPER, _SUB, _SHIFT_END = map(chr, range(0xFDD2, 0xFDD8))
_BREAK, _CELL = "\ufdd8", "\ufdd9"


@dataclass
class _Format:
    italic: bool = False
    hidden: bool = False
    deleted: bool = False
    skipped: bool = False
    shift: str = ""
    in_note: bool = False


def read_rtf(source: str, name: str) -> Document:
    """`source` is the file decoded as Windows-1252, or pasted RTF."""
    document = Document()
    marked = "".join(_marked(source, document))
    check_length(len(marked) // 10, name)
    try:
        text: str = rtf_to_text(marked, errors="replace")  # type: ignore[no-untyped-call]
    except (ValueError, LookupError, TypeError, OverflowError):
        raise BadInput(f"{name} is a damaged RTF file. Save it again, or as DOCX.") from None
    # Characters beyond U+FFFF come as surrogate pairs.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub(f"{_SHIFT_END}[{_SUPER}{_SUB}]", "", text)
    text = re.sub(f"(?s)([{_SUPER}{_SUB}])(.*?){_SHIFT_END}", _shifted, text)
    notes = re.findall(f"(?s){_NOTE}(.*?){_NOTE_END}", text)
    text = re.sub(f"(?s){_NOTE}.*?{_NOTE_END}", _NOTE, text)
    waiting = enumerate(notes)
    for paragraph in text.split("\n"):
        document.blocks += _blocks(paragraph.replace(_NOTE, ""))
        for _, (number, note) in zip(range(paragraph.count(_NOTE)), waiting, strict=False):
            said = _blocks(note.replace("\n", " "))
            document.blocks += (replace(one, part="notes", note=f"note {number}") for one in said)
    return document


def _marked(source: str, document: Document) -> Iterator[str]:
    """The RTF without what is hidden, and with marks around text whose formatting matters."""
    stack, at = [_Format()], 0
    while token := _TOKEN.match(source, at):
        now, word, at = stack[-1], token[1], token.end()
        if token[0] == "{":
            stack.append(replace(now))
            yield "{"
        elif token[0] == "}":
            if len(stack) > 1 and stack.pop().in_note and not stack[-1].in_note:
                yield _NOTE_END
            yield "}"
        elif word == "bin":
            at += max(0, int(token[2] or 0))
        elif now.skipped or word in _SKIPPED:
            now.skipped = True
        elif token[0] == "\\*" and source.startswith("\\footnote", at):
            continue
        elif word and not _CHARACTER_WORDS.fullmatch(word):
            yield _control(word, token[2], now, document)
        elif token[0][0] in "\r\n" or token[0] in ("\\\n", "\\\r", "\\*"):
            yield token[0]
        elif not (now.hidden or now.deleted):
            # `\u` is followed by a substitute character, and `\'` by the rest of its sequence.
            at = found.end() if (found := _REST_OF_TEXT.match(source, token.start())) else at
            text = source[token.start() : at]
            if now.shift:
                text = f"{now.shift}{text}{_SHIFT_END}"
            yield f"{italics.START}{text}{italics.END}" if now.italic and not now.shift else text


def _control(word: str, value: str | None, now: _Format, document: Document) -> str:
    """Apply a control word, and return what striprtf is to see in its place."""
    on = value != "0"
    if word == "plain":
        now.italic, now.hidden, now.deleted, now.shift = False, False, False, ""
    elif word == "i":
        now.italic = on
    elif word == "deleted":
        now.deleted = on
    elif word == "v":
        document.dropped["hidden passage"] += int(on and not now.hidden)
        now.hidden = on
    elif word in ("super", "sub", "nosupersub"):
        now.shift = {"super": _SUPER, "sub": _SUB}.get(word, "") if on else ""
    elif word == "footnote" and not now.in_note:
        now.in_note, now.shift = True, ""
        return _NOTE
    elif word == "outlinelevel" and value in tuple("012345678"):
        return f"{_HEADING}{value}"
    elif word in ("line", "cell", "nestcell"):
        return _BREAK if word == "line" else _CELL
    return f"\\{word}{value or ''} "


def _shifted(found: re.Match[str]) -> str:
    before = italics.unmarked(found.string[max(0, found.start() - 30) : found.start()])
    return superscript(found[2], before) if found[1] == _SUPER else subscript(found[2])


def _blocks(paragraph: str) -> list[Block]:
    levels = re.findall(rf"{_HEADING}(\d)", paragraph)
    cells = re.sub(rf"{_HEADING}\d", "", paragraph).split(_CELL)
    text = ", ".join(cell.strip() for cell in cells if italics.unmarked(cell).strip())
    text = italics.unmarked(text) if levels else italics.with_emphasis(text)
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split(_BREAK))))
    return [Block(text, int(levels[-1]) + 1 if levels else 0)] if text else []
