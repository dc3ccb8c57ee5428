"""Plain text and Markdown."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from studio.errors import TooLarge
from studio.text.documents.html import html_blocks
from studio.text.documents.script import LABEL, Block

_MAX_NESTING = 100
_COUNT = (
    r"(?:\d+|[IVXLC]+|(?i:(?:the )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|\w+teen|\w+ty(?:-\w+)?|first|second|third|\w+th)))"
)
_CHAPTER = re.compile(
    rf"(?:(?i:chapter|chapitre|kapitel|capítulo|capitolo|глава|stave) {_COUNT}"
    r"|(?i:prologue|epilogue|preface|foreword|afterword|introduction))"
    r"(?:\.?| ?[.:—–-]+ ?.{1,80}| [A-Z].{0,80}(?<![.,]))"
    r"|第[\d一二三四五六七八九十百千零〇]+[章回話].{0,30}(?<!。)"
)
_HASHES = re.compile(r"(#{1,6}) +(\S.*?)[ #]*")
_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\n(?:[\w-]+:.*\n)(?:(?:[\w-]+:|[ \t-]).*\n)*?---[ \t]*\n"
)


def text_blocks(text: str) -> list[Block]:
    """Paragraphs, with a `# Heading` or a line like "Chapter 2" as a heading."""
    blocks = []
    for paragraph in re.split(r"\n\s*\n", text):
        body: list[str] = []
        for line in paragraph.split("\n"):
            plain = " ".join(line.split())
            hashes = _HASHES.fullmatch(plain) if len(plain) < 200 else None
            # Wrapping can leave "Chapter 2." alone on the last line of a sentence.
            mid_sentence = bool(body) and (body[-1][-1].isalpha() or body[-1][-1] == ",")
            if hashes or (_CHAPTER.fullmatch(plain) and not mid_sentence):
                heading = Block(hashes[2], len(hashes[1])) if hashes else Block(plain, 2)
                blocks += [Block("\n".join(body)), heading]
                body = []
            elif plain:
                body.append(plain)
        blocks.append(Block("\n".join(body)))
    return [block for block in blocks if block.text]


def markdown_blocks(text: str) -> tuple[list[Block], int]:
    """The prose of a Markdown file, and how many code blocks were left out."""
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable(
        ["table", "strikethrough"]
    )
    # A file that is indented throughout is not one long code block.
    parser.disable("code")
    tokens = parser.parse(_FRONT_MATTER.sub("", text))
    # At its limit the parser drops the rest of the document without a word.
    if any(token.nesting > 0 and token.level >= _MAX_NESTING - 1 for token in tokens):
        raise TooLarge(
            f"Lists and quotes are nested {_MAX_NESTING // 2} or more deep. Flatten them."
        )
    return list(_blocks(tokens)), sum(token.type == "fence" for token in tokens)


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    cells: list[str] = []
    for opening, token in zip(tokens[:1] + tokens, tokens, strict=False):
        if token.type == "html_block":
            yield from html_blocks(token.content)
        elif token.type == "tr_close":
            yield Block(", ".join(filter(None, cells)))
            cells = []
        elif token.type == "inline" and opening.tag in ("td", "th"):
            cells.append(_inline(token))
        elif token.type == "inline":
            yield Block(
                _inline(token), int(opening.tag[1]) if opening.type == "heading_open" else 0
            )


def _inline(token: Token) -> str:
    parts = []
    for child in token.children or ():
        if child.type in ("softbreak", "hardbreak") or re.match(r"<br\b", child.content):
            parts.append("\n")
        elif child.type in ("text", "code_inline") or child.content.startswith("<break"):
            parts.append(child.content)
    first, *rest = "".join(parts).split("\n")
    return first + "".join(("\n" if LABEL.match(line) else " ") + line for line in rest)
