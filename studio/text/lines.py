"""Split text into paragraphs and lines, undoing hard wrapping but keeping deliberate breaks."""

import re
import unicodedata

from studio.text.language.scripts import is_unspaced

# The range of widths, in characters, at which files are hard-wrapped.
_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 32, 160
_BLANK_LINE = re.compile(r"\n\s*\n")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_ITEM = re.compile(r"(?:[-*+•◦▪‣]|\d{1,3}[.)]|#{1,6})\s|\|")
_CHARACTERS = str.maketrans(
    dict.fromkeys([*range(9), *range(14, 32), 0x7F, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])
    | dict.fromkeys([*range(0xD800, 0xE000), *range(0x202A, 0x202F)])
    | dict.fromkeys([0x0B, 0x0D, 0x85, 0x2028], "\n")
    | dict.fromkeys([0x0C, 0x2029], "\n\n")
    | dict.fromkeys([0x2010, 0x2011], "-")
    | {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
)


def clean(text: str) -> str:
    """Remove invisible characters, expand ligatures and convert every line break to `\\n`."""
    text = _TERMINAL_COLOUR.sub("", text).replace("\r\n", "\n")
    return unicodedata.normalize("NFC", text.translate(_CHARACTERS))


def paragraphs(text: str) -> list[list[str]]:
    """Split cleaned text into paragraphs, each a list of unwrapped lines with single spaces."""
    return [lines for block in _BLANK_LINE.split(text) if (lines := unwrap(block.split("\n")))]


def unwrap(raw: list[str]) -> list[str]:
    """Join the lines of one paragraph that were broken only to fit a width."""
    lines = [line for text in raw if (line := " ".join(text.split()))]
    width = max(map(len, lines), default=0)
    joined: list[list[str]] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if before and _continues(before, line, width):
            joined[-1] += [separator_between(before, line), line]
        else:
            joined.append([line])
    return ["".join(parts) for parts in joined]


def separator_between(before: str, after: str) -> str:
    """A space, or "" after a word's hyphen and in scripts that are written without spaces."""
    if not before or not after or (is_unspaced(before[-1]) and is_unspaced(after[0])):
        return ""
    return "" if before[-1] == "-" and before[-2:-1].isalnum() and after[0].isalnum() else " "


def _continues(before: str, line: str, width: int) -> bool:
    if before.startswith(("#", "|")):
        return False
    next_word = line[0] if is_unspaced(line[0]) else line.split(" ", 1)[0]
    # The margin of 4 allows for indents and double spaces, which have already been removed.
    full = _MIN_WRAP_WIDTH <= width <= _MAX_WRAP_WIDTH and len(before) + len(next_word) + 4 >= width
    if _ITEM.match(line):
        in_list = _ITEM.match(before) or before[-1] in ".:!?"
        return full and not in_list and line[0].isdigit()
    return full or line[0].islower() or before[-1] in ",，、"
