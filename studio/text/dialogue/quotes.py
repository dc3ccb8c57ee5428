"""Find the speech in paragraphs of prose, by its quotation marks or dashes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from studio.text.dialogue.verbs import PHRASAL, VERBS


@dataclass(frozen=True)
class Quote:
    """A span of a paragraph, with its marks."""

    paragraph: int
    start: int
    end: int
    # It carries on a speech that the paragraph before left open.
    continued: bool = False


@dataclass(frozen=True)
class _Style:
    opener: re.Pattern[str]
    closer: re.Pattern[str]


_START = r"(?<![^\s(\[—–:,;*_-])"
_ELISION = r"(?!(?i:tis|twas|twere|twill|em|cause|til|bout|n)\b|\d\ds?\b)"
_STYLES = [
    _Style(re.compile(opener), re.compile(closer))
    for opener, closer in (
        (rf'{_START}["“](?=\S)|^["“]|(?<=[^\x00-\u2e7f])“', r'”|(?<=\S)"|"(?![\w*_])'),
        (rf"{_START}['‘]{_ELISION}(?=[^\s.,;])", r"(?<=\S)['’](?!\w)"),
        ("«(?=\\s?[\\w¿¡.…*—–-])(?<![\\w.,!?]«)", "»"),
        (rf"{_START}»(?=[\w.…*])", "[«»]"),
        ("„", '[“”"]'),
        (rf"{_START}”(?=\w)", "”"),
        ("「", "」"),
    )
]
_DOUBLE, _SINGLE = _STYLES[:2]
_OPENING_DASH = re.compile(r"[—–―]|--? ")
_DASH = re.compile(r"(?<= )(?:[—–―]|--?(?= ))|[—–―](?=[ .,;:])")
_ENDS_SPEECH = re.compile(r"(?:[.,!?…;:—–。！？、-]|\s\s)[\s*_'’\"”]*$")
_VERB = rf"(?:{PHRASAL}|{'|'.join(sorted(VERBS))})\b"
_SUBJECT = r"(?:he|she|I|they|(?:the|his|her) \w+|[A-Z][\w.'’]*(?: [A-Z][\w.'’]*){0,2})"
_ENGLISH_TAG = rf"(?:{_VERB} {_SUBJECT}|{_SUBJECT} {_VERB})"
_FRENCH_TAG = (
    r"(?:(?:s['’])?\w+(?:-t)?-(?:il|elle)|dit|répondit|demanda|reprit|ajouta|s['’]écria)\b"
)
# A tag that only punctuation sets off, in speech that opens with a dash.
_BARE_TAG = re.compile(
    rf"(?<=[,!?…] )(?:{_ENGLISH_TAG}|{_FRENCH_TAG})(?:Mrs?\.|M\.|[^.,!?])*[.,!?]?"
)
_LEADS_IN = re.compile(rf"(?:^|[.!?…,;:：—–。]\W*|--|\b{_VERB}(?: \w+ly)?)\s*$")
_SAYING = re.compile(r"\b(?:saying|adding|crying|shouting|murmuring|muttering|repeating),? $")
_TAG_FOLLOWS = re.compile(rf",? {_ENGLISH_TAG}")
_NAMES_A_TERM = re.compile(r"(?i)\b(?:called|named|titled|entitled|marked|words?|term|as),? $")
_LONGEST_TERM_WORDS = 6
# How many paragraphs ahead a speech may close, if they do not repeat its opening mark.
_LOOK_AHEAD = 4


def find_quotes(paragraphs: Sequence[str]) -> list[Quote]:
    """Only the marks that the text uses most are speech, so a quotation inside one stays in it."""
    counts = [sum(bool(style.opener.search(x)) for x in paragraphs) for style in _STYLES]
    opening = [sum(bool(style.opener.match(x)) for x in paragraphs) for style in _STYLES]
    best = max(range(len(_STYLES)), key=lambda at: counts[at] + 3 * opening[at])
    n_dashes = sum(bool(_OPENING_DASH.match(text)) for text in paragraphs)
    uses_dashes = n_dashes > opening[best] / 4
    quotes: list[Quote] = []
    is_open = False
    for number, text in enumerate(paragraphs):
        if uses_dashes and _OPENING_DASH.match(text):
            quotes += [Quote(number, *span) for span in _dashed(text)]
            is_open = False
        elif uses_dashes and text.startswith("»") and quotes and quotes[-1].paragraph == number - 1:
            # Spanish carries a speech on with a closing guillemet.
            quotes += [Quote(number, *span, continued=not span[0]) for span in _dashed(text)]
        else:
            following = paragraphs[number + 1 : number + 1 + _LOOK_AHEAD]
            found, is_open = _marked(number, text, _STYLES[best], is_open, following)
            quotes += found
    return quotes


def _marked(
    number: int, text: str, style: _Style, was_open: bool, following: Sequence[str]
) -> tuple[list[Quote], bool]:
    """A paragraph's speech, and whether its last speech goes on in the next paragraph."""
    quotes, at = list[Quote](), 0
    while True:
        continued, opener = was_open and not at, style.opener.search(text, at)
        if continued:
            start, inside = 0, int(bool(style.opener.match(text)) or text.startswith("»"))
        elif opener:
            start, inside = opener.span()
        else:
            return quotes, False
        if (end := _close(text, inside, style)) is None:
            goes_on = _goes_on(style, following)
            # A stray apostrophe, as in 'ouse, opens nothing.
            if goes_on or style is not _SINGLE or not start:
                quotes.append(Quote(number, start, len(text), continued))
            return quotes, goes_on
        if continued or _is_speech(text, start, end):
            # Punctuation after the closing mark belongs to the speech.
            end += len(text[end:]) - len(text[end:].lstrip(".,;:!?"))
            quotes.append(Quote(number, start, end, continued))
        at = end


def _close(text: str, inside: int, style: _Style) -> int | None:
    closers = [found.end() for found in style.closer.finditer(text, inside)]
    if style is _SINGLE:
        # An apostrophe can end a word, as in "goin'", so a mark after punctuation is preferred.
        following = style.opener.search(text, closers[0]) if closers else None
        near = [end for end in closers if not following or end <= following.start()]
        return next((end for end in near if not text[end - 2].isalnum()), near[0] if near else None)
    if style is _DOUBLE:
        for depth, end in enumerate(closers, 1):
            if text.count("“", inside, end) < depth:
                return end
    return closers[0] if closers else None


def _goes_on(style: _Style, following: Sequence[str]) -> bool:
    if following and style.opener.match(following[0]):
        return True
    for text in following if style is not _SINGLE else ():
        opener, closer = style.opener.search(text), style.closer.search(text, 1)
        if opener or closer:
            return closer is not None and (opener is None or closer.start() < opener.start())
    return False


def _is_speech(text: str, start: int, end: int) -> bool:
    """False for a title, a term or a borrowed phrase inside a sentence of narration."""
    before, words = text[max(0, start - 40) : start], text[start + 1 : end - 1]
    if not any(map(str.isalnum, words)) or _NAMES_A_TERM.search(before):
        return False
    if _TAG_FOLLOWS.match(text, end) and (
        words.rstrip()[-1] in ",!?" or re.search(r"(?:^|[.!?] )$", before)
    ):
        return True
    if _SAYING.search(before) and words.lstrip("_* ")[:1].isupper():
        return True
    punctuated, short = bool(_ENDS_SPEECH.search(words)), len(words.split()) <= _LONGEST_TERM_WORDS
    if _LEADS_IN.search(before) or (not before.isascii() and before[-1].isalpha()):
        closed = text[end : end + 1] in ("", ",", ".", "と", "—", "-") or text[end:][:2] == " —"
        return punctuated or closed or not short
    return punctuated and words.lstrip()[0].isupper() and (not short or words[-1] in "!?")


def _dashed(text: str) -> Iterator[tuple[int, int]]:
    """The spans of speech in a paragraph that opens with a dash. Later dashes set off its tags."""
    start, speaking = 0, True
    for dash in _DASH.finditer(text, 2):
        before, after = text[: dash.start()].rstrip(), text[dash.end() :]
        # A dash with spaces on both sides is a pause within the speech, unless punctuation leads.
        if after.startswith(" ") and text[dash.start() - 1] == " " and before[-1] not in ",.!?…:":
            continue
        if speaking:
            yield start, len(before)
        elif text[dash.start() - 1] == " ":
            start = dash.start()
        else:
            start = len(text) - len(after.lstrip(" .,;:"))
        speaking = not speaking
    if not start and speaking:
        for tag in _BARE_TAG.finditer(text):
            yield start, tag.start() - 1
            start = tag.end() + 1
    if speaking and start < len(text):
        yield start, len(text)
