"""Read pasted text or a document as a script. A file's content decides its format."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePath

from studio.errors import BadInput, TooLarge
from studio.text.documents.archives import archive_blocks
from studio.text.documents.cues import TIMING, cue_lines
from studio.text.documents.html import html_blocks
from studio.text.documents.plain import markdown_blocks, text_blocks
from studio.text.documents.script import Block, Chapter, Script, build_chapters
from studio.text.encoding import decode_text
from studio.text.lines import clean

MAX_FILE_MB = 200
MAX_CHARS = 4_000_000

_OTHER_FORMATS = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF file",
    b"\xd0\xcf\x11\xe0": "an old Word file, or one with a password",
    b"\x1f\x8b": "a compressed file",
}


def read_document(
    path: Path, *, name: str = "", language: str = "", speakers: Collection[str] = ()
) -> Script:
    """Read text, Markdown, HTML, EPUB, DOCX, SRT or VTT. `name` is its owner's name for it."""
    name = name or path.name
    try:
        if path.stat().st_size > MAX_FILE_MB * 2**20:
            raise TooLarge(f"{name} is over the limit of {MAX_FILE_MB} MB. Split it into parts.")
        with path.open("rb") as file:
            # No encoding takes more than four bytes for a character.
            data = file.read(4 * MAX_CHARS + 5)
        if data.startswith(b"PK\x03\x04"):
            title, blocks = archive_blocks(path, name)
            _check_length(sum(len(block.text) for block in blocks), name)
            blocks = [replace(block, text=clean(block.text)) for block in blocks]
            return _script(title or PurePath(name).stem, blocks, language, speakers)
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror or error}.") from None
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise BadInput(f"{name} is {kind}. Save it as text, DOCX or EPUB and try again.")
    _check_length(len(data) // 4, name)
    return read_text(decode_text(data, name), name=name, language=language, speakers=speakers)


def read_text(
    text: str, *, name: str = "", language: str = "", speakers: Collection[str] = ()
) -> Script:
    """Read text that was pasted, or that came from the file `name`."""
    _check_length(len(text), name or "The text")
    text, title, suffix = clean(text), PurePath(name).stem, PurePath(name).suffix.lower()
    if suffix in (".srt", ".vtt") or TIMING.search("\n".join(text.lstrip().split("\n", 6)[:6])):
        return Script(title, [Chapter("", cue_lines(text, name or "The text", speakers))])
    if suffix in (".html", ".htm", ".xhtml") or re.match(r"(?i)\s*<(?:!doctype html|html)", text):
        return _script(title, html_blocks(text), language, speakers)
    if suffix not in (".md", ".markdown"):
        return _script(title, text_blocks(text), language, speakers)
    blocks, n_code = markdown_blocks(text)
    notices = (f"Code blocks are not read aloud; {name} has {n_code}.",) if n_code else ()
    return replace(_script(title, blocks, language, speakers), notices=notices)


def _script(title: str, blocks: list[Block], language: str, speakers: Collection[str]) -> Script:
    return Script(title, build_chapters(blocks, language, speakers))


def _check_length(n_chars: int, name: str) -> None:
    if n_chars > MAX_CHARS:
        raise TooLarge(
            f"{name} is over the limit of {MAX_CHARS:,} characters. Split it into parts."
        )
