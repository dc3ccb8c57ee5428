"""Rejoin words that were hyphenated at the end of a line."""

import re

from studio.text.language import lexicon
from studio.text.language.scripts import looks_english

_BROKEN = re.compile(r"(?<![\w-])(?=[\w-]++(?<=-))([\w-]*[^\W\d_])-[ \t]*\n[ \t]*([^\W\d_][\w-]*)")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# Common first and second halves of compounds that keep their hyphen.
_COMPOUND = re.compile(
    r"(?:well|self|half|ill|all|non|cross|quasi|high|low|long|short|twenty|thirty|forty|fifty|"
    r"sixty|seventy|eighty|ninety|[a-z])-(?!(?:ow|ish|er|est|ly|ing|ness)).*"
    r"|.*-(?:based|known|looking|fashioned|old|free|level|year|and|or|und|oder)"
)


def dehyphenate(text: str) -> str:
    """Join `rec-` and `ord`, but keep the hyphen of `well-` and `known`.

    The word's spelling elsewhere in the text decides, or else the English lexicon.
    """
    if not re.search(r"-[ \t]*\n", text):
        return text
    tokens = set(_BROKEN.sub(" ", text).casefold().split())
    words = set(_WORD.findall(" ".join(tokens)))
    is_english = looks_english(text[:5000])

    def join(match: re.Match[str]) -> str:
        left, right = match[1].casefold(), match[2].casefold()
        is_name = match[2][0].isupper() and not match[1].isupper() and left + right not in words
        if is_name or f"{left}-{right}" in words:
            return match[0]
        english, whole = lexicon.tags(), left + right
        both = is_english and min(len(left), len(right)) > 2 and {left, right} <= english.keys()
        usual = _COMPOUND.fullmatch(f"{left}-{right}")
        is_word = whole in words or (whole in english and not (usual and both and len(right) > 3))
        if (both or usual or "-" in whole) and not is_word:
            return match[0]
        return match[1] + match[2]

    return _BROKEN.sub(join, text)
