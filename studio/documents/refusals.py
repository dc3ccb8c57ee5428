"""Refuse, by name, the formats that would otherwise be read aloud as raw markup."""

import re

from studio.errors import BadInput

_AS_DOCUMENT = "Save it as text, DOCX, EPUB or PDF."
_AS_SUBTITLES = "Save it as SRT or VTT."
_PROLOG = r"(?s:<[?!].{0,2000}?>\s*)*+"

_BINARY = (
    (rb"\xd0\xcf\x11\xe0", "an old .doc file, or a Word file with a password", _AS_DOCUMENT),
    (rb"\x1f\x8b", "a compressed file", _AS_DOCUMENT),
    (rb"bplist00", "a Safari web archive", _AS_DOCUMENT),
    (rb"(?s).{60}BOOKMOBI", "a Kindle book", _AS_DOCUMENT),
    (rb"\d{3}STL\d\d\.01", "an EBU STL subtitle file", _AS_SUBTITLES),
)
# Each pattern is matched at the start of the text, and the first that matches names the format.
_TEXT = (
    (r"(?i:<sami\b)", "a SAMI subtitle file", _AS_SUBTITLES),
    (r"\{\d+\}\{\d*\}", "a MicroDVD subtitle file", _AS_SUBTITLES),
    (r"\[\d+\]\[\d*\].*\s+\[\d+\]\[\d*\]", "an MPL2 subtitle file", _AS_SUBTITLES),
    (r"Scenarist_SCC", "a Scenarist caption file", _AS_SUBTITLES),
    (r"(?:\[\w+:.*\]\s*)*(?:\[\d\d:\d\d\.\d\d\].*\s*){2}", "an LRC lyrics file", _AS_SUBTITLES),
    (rf"{_PROLOG}<(?:timedtext|transcript)\b", "a YouTube XML caption file", _AS_SUBTITLES),
    (rf"{_PROLOG}<FictionBook\b", "a FictionBook (FB2) file", _AS_DOCUMENT),
    (rf"{_PROLOG}<office:document\b", "a flat OpenDocument file", _AS_DOCUMENT),
    (r"<\?xml\b|<!DOCTYPE \w|<[\w:]+\s[^<>]*\bxmlns\b", "an XML file", _AS_DOCUMENT),
    (r"(?:%.*\s*)*+\\(?:documentclass|begin\{document\})", "a LaTeX file", _AS_DOCUMENT),
    (r"%!PS", "a PostScript file", _AS_DOCUMENT),
    (r"\[?\s*\{\s*\"[^\"\n]{1,60}\"\s*:\s*[\[{\"\dtfn-]", "a JSON file", _AS_DOCUMENT),
)


def refuse_binary(head: bytes, name: str) -> None:
    for pattern, kind, advice in _BINARY:
        if re.match(pattern, head):
            raise BadInput(f"{name} is {kind}. {advice}")


def refuse_markup(head: str, name: str) -> None:
    head = head.lstrip()
    for pattern, kind, advice in _TEXT:
        if re.match(pattern, head):
            raise BadInput(f"{name} is {kind}. {advice}")
