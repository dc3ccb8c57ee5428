"""Remove the Markdown and emoji that turn up in typed or pasted text."""

import html
import re
from collections.abc import Callable

from studio.text.italics import stressed
from studio.text.overrides import outside_overrides

_RULE = re.compile(r"(?:[-*_=~#] ?){3,}|(?:```|~~~)[\w+-]*|(?=.*---)[-:| ]+")
_PREFIX = re.compile(r"^(?:> ?)*(?:#{1,6} |[-*+•◦▪‣] (?:\[[ xX]\] )?)?")
_ASTERISKS = r"(?<![\w*])(\*{1,3})(?=[^\s*])(.{1,1000}?)(?<=[^\s*])\1(?![\d*])"


def _emphasis(found: re.Match[str]) -> str:
    """Italics become emphasis, unless they end inside a word. Bold is dropped."""
    inside_word = found.string[found.end() : found.end() + 1].isalnum()
    return found[2] if len(found[1]) == 2 or inside_word else stressed(found[2])


_INLINE: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"!?\[([^\[\]]{0,300})\]\((?:[^()\s]|\([^()\s]*\))*+(?: \"[^\"]*\")?\)", r"\1"),
    (r"\[\^\w+\]:?", ""),
    (r"<((?:https?://|mailto:)[^<>\s]+)>", r"\1"),
    (r"(?i)</?(?:br|p|div|li)\s?/?>", " "),
    (r"(?i)<(i|em)>([^<>]{1,1000})</\1>", lambda found: stressed(found[2])),
    (r"(?i)</?(?:b|i|u|em|strong|span|font|code|sub|sup|speak)(?: [^<>=]+=[^<>]*)?>", ""),
    (r"(`{1,3})([^`]+)\1", r"\2"),
    # Twice, since bold and italics nest.
    (_ASTERISKS, _emphasis),
    (_ASTERISKS, _emphasis),
    (r"(?<![\w/])(_{1,3})(?=[^\s_])(.{1,1000}?)(?<=[^\s_])\1(?!\w)", _emphasis),
    (r"~~(.{1,1000}?)~~", r"\1"),
    (r"\\([*_#`\[\]])", r"\1"),
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[0-9a-fA-F]{2,5});")
_PICTURE = "\U0001f000-\U0001faff\u2600-\u266c\u2670-\u27bf\u2b00-\u2bff\u231a-\u23ff"
_EMOJI = re.compile(f"[{_PICTURE}][{_PICTURE}\u200d\ufe0f\U000e0020-\U000e007f]*|[\ufe0f\u20e3]")


def strip_markdown(line: str) -> str:
    """Remove a line's Markdown, except `*emphasis*`. A rule or a code fence becomes ""."""
    if _RULE.fullmatch(line):
        return ""
    if line.startswith("|") and line.endswith("|"):
        line = ", ".join(filter(None, (cell.strip() for cell in line.split("|"))))
    if line.startswith("#"):
        line = re.sub(r" #+$", "", line)
    return outside_overrides(_PREFIX.sub("", line), _strip_inline)


def _strip_inline(line: str) -> str:
    for pattern, replacement in _INLINE:
        line = re.sub(pattern, replacement, line)
    return " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), line).split())


def strip_emoji(text: str) -> str:
    if not _EMOJI.search(text):
        return text
    return re.sub(r" (?=[.,!?;:](?: |$))", "", " ".join(_EMOJI.sub(" ", text).split()))
