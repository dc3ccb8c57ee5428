"""Read Markdown by rendering it to HTML."""

import re
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from studio.documents.html import HtmlConverter, parse
from studio.documents.plain import split_metadata
from studio.documents.speakers import LABEL
from studio.documents.structure import Document
from studio.errors import TooLarge
from studio.text.overrides import OVERRIDE

_MAX_NESTING = 100
# An HTML parser would hide all the text after one of these tags, if a sentence mentions it.
_RAW_TEXT_TAG = re.compile(
    r"(?i)<(?:title|script|style|textarea|select|iframe|object|template|svg)\b"
)


def read_markdown(text: str, name: str) -> Document:
    text, document = split_metadata(text)
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).use(footnote_plugin)
    # Disable indented code blocks, or a file that is indented throughout would not be read.
    parser.enable(["table", "strikethrough"]).disable("code")
    notes: dict[str, object] = {}
    # Escape pronunciation overrides, which would otherwise be parsed as links.
    text = OVERRIDE.sub(lambda found: re.sub(r"[][*_]", r"\\\g<0>", found[0]), text)
    tokens = parser.parse(text, notes)
    # At its nesting limit the parser silently drops the rest of the document.
    if any(token.nesting > 0 and token.level >= _MAX_NESTING - 1 for token in tokens):
        raise TooLarge(
            f"Lists and quotes are nested {_MAX_NESTING // 2} or more deep. Flatten them."
        )
    document.dropped["code block"] = sum(token.type == "fence" for token in tokens)
    for token in tokens:
        _adapt_inline(token.children or [])
    prose = [token for token in tokens if token.type != "fence"]
    HtmlConverter(document).read(parse(parser.renderer.render(prose, parser.options, notes), name))
    return document


def _adapt_inline(children: list[Token]) -> None:
    # Line breaks are kept in a paragraph that may be a dialogue, since they show where turns end.
    labelled = any(
        LABEL.match("".join(one.content for one in children[at + 1 : at + 6]))
        for at, child in enumerate(children)
        if child.type == "softbreak"
    )
    for child in children:
        if child.type == "softbreak" and labelled:
            child.type = "hardbreak"
        elif child.type == "html_inline" and _RAW_TEXT_TAG.match(child.content):
            child.type = "text"
        elif child.type == "text":
            # Pandoc's 2^10^ and H~2~O, and the {#name} of a heading.
            text = re.sub(r"(?<=\S)\^([−-]?\w+)\^", r"<sup>\1</sup>", escape(child.content))
            text = re.sub(r"(?<=[^\W\d])~(\w{1,3})~", r"<sub>\1</sub>", text)
            child.type, child.content = "html_inline", re.sub(r" \{[#.-][^{}]*\}$", "", text)
