"""The readable text of an HTML page or a chapter of an EPUB."""

import re
from html.parser import HTMLParser

from studio.text.documents.script import Block

_BLOCKS = "p|div|li|dd|dt|tr|blockquote|section|article|figcaption|pre|hr|body|h[1-6]"
_UNREAD = ("head", "title", "script", "style", "nav", "rt", "rp", "svg", "template")
_UNREAD_ROLES = re.compile(r"\b(?:noteref|pagebreak|pagenum|toc)\b")
_VOID = ("br", "hr", "img", "meta", "link", "input", "wbr", "col")


def html_blocks(markup: str) -> list[Block]:
    parser = _Parser()
    parser.feed(markup)
    parser.close()
    parser.end_block()
    return parser.blocks


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._text: list[str] = []
        self._level = 0
        # The tag being skipped, and how many of that name are open.
        self._skipping, self._depth = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        roles = " ".join(values.get(name, "") for name in ("epub:type", "role", "class"))
        if tag == "body":
            self._depth = 0
        if self._depth:
            self._depth += tag == self._skipping
        elif tag not in (*_VOID, "body") and (
            tag in _UNREAD or "hidden" in values or _UNREAD_ROLES.search(roles)
        ):
            self._skipping, self._depth = tag, 1
        elif tag == "br" and self._text:
            self._text.append("\n")
        elif tag == "break":
            self._text.append(self.get_starttag_text() or "")
        elif tag in ("td", "th") and self._text:
            self._text.append(", ")
        elif re.fullmatch(_BLOCKS, tag):
            self.end_block()
            self._level = int(tag[1]) if re.fullmatch(r"h\d", tag) else 0

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not self._depth and tag in ("br", "break", "hr", "p"):
            self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._skipping
        elif re.fullmatch(_BLOCKS, tag):
            self.end_block()

    def handle_data(self, data: str) -> None:
        if not self._depth and (self._text or data.strip()):
            self._text.append(re.sub(r"\s+", " ", data))

    def end_block(self) -> None:
        lines = (line.strip() for line in "".join(self._text).split("\n"))
        if text := "\n".join(filter(None, lines)):
            self.blocks.append(Block(text, self._level))
        self._text, self._level = [], 0
