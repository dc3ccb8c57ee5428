"""Recognise a copyright page by its wording, and tell it from a page with a copyright footer."""

import re

_NOTICE = re.compile(r"©|(?i:copyright (?:\(c\) ?)?\d{4})")
_BOILERPLATE = re.compile(
    rf"{_NOTICE.pattern}|\bISBN\b|(?i:rights reserved|no part of this|first published"
    r"|published (?:by|in)|printed (?:and bound )?(?:by|in|on)|typeset (?:by|in)|\w+ edition\b"
    r"|library of congress|british library|catalog(?:ue)? record|in.publication data"
    r"|work of fiction|any resemblance|used fictitiously|moral rights?|has asserted"
    r"|(?:prior|written) (?:permission|consent)|cover (?:design|art|image|photo|illustration))"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z©])")
_MAX_FOOTER_CHARS = 200


def boilerplate_share(text: str) -> float:
    """The share of its characters that are in sentences typical of a copyright page."""
    sentences = _SENTENCE_END.split(" ".join(text.split()))
    return sum(len(one) for one in sentences if _BOILERPLATE.search(one)) / max(1, len(text))


def copyright_paragraphs(page: list[str]) -> set[int]:
    """The indices of the paragraphs to leave out of a page near the start of a book.

    A copyright page loses all but its ordinary sentences. Any other page loses only a footer.
    """
    if not any(map(_NOTICE.search, page)):
        return set()
    legal = {at for at, text in enumerate(page) if boilerplate_share(text) > 0.5}
    if sum(len(page[at]) for at in legal) < sum(map(len, page)) / 2:
        return {at for at in legal if _NOTICE.match(page[at]) and len(page[at]) < _MAX_FOOTER_CHARS}
    if len(legal) < 2:
        return legal
    # The short lines here are addresses, credits and the printer's key.
    fragments = (at for at, text in enumerate(page) if not re.search(r"[.!?]\W*$", text))
    return legal | {at for at in fragments if len(page[at]) < _MAX_FOOTER_CHARS}
