"""Tell emphasis from the other uses of italics, such as titles, symbols and stage directions."""

import re

from studio.text.italics import stressed
from studio.text.language import lexicon
from studio.text.sentences import STARTERS

# Readers put these noncharacters around italics, and call `with_emphasis` on each paragraph.
START, END = "\ufdd0", "\ufdd1"

_STRETCH = re.compile(f"{START}([^{START}{END}]*){END}")
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?…:]\W*\s|[“‘\"«„])\W*$")
_LATIN = re.compile(
    r"(?i)et al|i\.e|e\.g|ibid|idem|op\. cit|sic|cf|etc|vs?|via|per se|ad hoc|vice versa"
    r"|de (?:facto|jure)|a (?:priori|posteriori)|in (?:vitro|vivo|situ|silico)"
)


def unmarked(text: str) -> str:
    return text.replace(START, "").replace(END, "")


def with_emphasis(paragraph: str) -> str:
    """Write italics that are emphasis as `*word*`, and remove the marks of the others."""
    if START not in paragraph:
        return paragraph
    # Word processors split one stretch into several runs.
    paragraph = re.sub(rf"{END}([^\w{START}{END}]{{0,3}}){START}", r"\1", paragraph)
    if not re.search(r"\w", _STRETCH.sub("", paragraph)):
        return unmarked(paragraph)

    def replacement(found: re.Match[str]) -> str:
        before = unmarked(paragraph[max(0, found.start() - 60) : found.start()])
        after = unmarked(paragraph[found.end() : found.end() + 4])
        return stressed(found[1]) if _is_emphasis(before, found[1], after) else found[1]

    return unmarked(_STRETCH.sub(replacement, paragraph))


def _is_emphasis(before: str, italics: str, after: str) -> bool:
    core = italics.strip()
    before, after = before + italics[: italics.find(core)], italics[len(italics.rstrip()) :] + after
    words = _WORD.findall(core)
    if not words or re.search(r"[\d_=/@*()\[\]]", core) or _LATIN.fullmatch(core.strip(".,;")):
        return False
    if re.search(r"[\w*]$|[(\[][^)\]]*$", before) or re.match(r"[\w*]|['’]\w", after):
        return False
    if len(words) == 1 and len(words[0]) == 1 and words[0] != "I":
        return False
    opens = bool(_OPENS_SENTENCE.search(before + core[: core.find(words[0])]))
    # A whole sentence is a thought or a run-in heading, and a word before a colon is a label.
    if opens and re.match(r"[.!?…:]", core.rpartition(words[-1])[2] + after):
        return False
    capitalised = [word for word in words if word.istitle() and not re.match(r"I\b", word)]
    if not capitalised:
        return True
    # A capital marks a title or a name, unless it only starts the sentence.
    first = re.split("['’]", words[0])[0]
    is_common = first in STARTERS or first.lower() in lexicon.tags()
    return opens and capitalised == words[:1] and is_common
