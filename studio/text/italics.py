"""Turn text in italics into the markup for emphasis."""

import re

from studio.text.sentences import split_sentences

# Longer italics are a title, a letter or a thought, and are read without emphasis.
MAX_WORDS = 3

_CORE = re.compile(r"([\s\"'“‘«„(¿¡—–-]*)(.*?)([\s\"'”’».,;:!?…—–-]*)", re.DOTALL)


def stressed(italics: str) -> str:
    """The markup for text in italics. Punctuation at its ends stays outside the asterisks."""
    found = _CORE.fullmatch(italics)
    assert found
    before, words, after = found.groups()
    # Asterisks must not span sentences, which are synthesised apart.
    if not re.search(r"\w", words) or re.search(r"[*\n]|[.!?…。]\W*\s|[。！？]", words):
        return italics
    if after.startswith(".") and len(split_sentences(f"{words}. Name")) == 1:
        # An asterisk would part an abbreviation from its full stop.
        return italics
    return f"{before}*{words}*{after}" if len(words.split()) <= MAX_WORDS else italics
