"""Splitting text into the terms that the search index holds, and a query into the same terms.

The index stores what `terms` returns, so a change here needs a migration that indexes again.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from studio.text.search import folded

# Thai, Lao, Burmese, Khmer, kana and Chinese characters, which have no spaces between words, and
# Korean, which joins particles to them. Each character is a term, so a word is a phrase.
_SINGLE = (
    "\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003134f"
)
_VOICING = "\u3099\u309a\uff9e\uff9f"
# `\w` leaves out combining marks, such as accents and the vowel signs of Indic scripts.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_ʼ{_SINGLE}]|[{_MARKS}])"
# Other apostrophes separate words, so that "été" is found in "l'été".
_WORD = re.compile(rf"[{_SINGLE}][{_VOICING}]?|{_LETTER}+(?:['’‘ʼ`´′][sStT](?!{_LETTER}))?")
_IS_SINGLE = re.compile(f"[{_SINGLE}]")
_BETWEEN_PHRASES = re.compile(r'[\s"“”„«»「」『』;，、。]+|,(?!\d)')

_IRREGULAR = """children:child people:person men:man women:woman feet:foot teeth:tooth mice:mouse
    geese:goose knives:knife wives:wife lives:life halves:half shelves:shelf wolves:wolf
    thieves:thief loaves:loaf calves:calf scarves:scarf criteria:criterion phenomena:phenomenon
    analyses:analysis crises:crisis diagnoses:diagnosis hypotheses:hypothesis theses:thesis
    indices:index matrices:matrix appendices:appendix quizzes:quiz aliases:alias biases:bias
    lenses:lens canvases:canvas atlases:atlas chairmen:chairman salesmen:salesman"""
_NOT_PLURAL = "news has was his its yes gas bus this thus"
_ENDING_IN_IE = """auntie birdie brownie calorie cookie foodie freebie genie goalie hippie hoodie
    indie junkie movie newbie prairie rookie selfie smoothie sortie techie veggie zombie"""
_SINGULARS = dict(pair.split(":") for pair in _IRREGULAR.split()) | {
    f"{word}s": word for word in _ENDING_IN_IE.split()
}
_KEPT = frozenset(_NOT_PLURAL.split())

Phrase = tuple[str, ...]


def terms(text: str) -> list[str]:
    """The words, without their case, accents, possessives and English plural endings."""
    return [term for word in _WORD.findall(text) if (term := _term(word))]


def phrases(query: str) -> list[Phrase]:
    """What a query asks for. A phrase has several terms for "e-mail" or a Chinese word."""
    pieces = _BETWEEN_PHRASES.split(unicodedata.normalize("NFC", query))
    return list(dict.fromkeys(filter(None, (tuple(terms(piece)) for piece in pieces))))


def is_character(term: str) -> bool:
    """Whether a term is one character of a script whose words take several terms."""
    return _IS_SINGLE.match(term) is not None


def occurrences(found: Sequence[str], phrase: Sequence[str]) -> Iterator[int]:
    """Each index in `found` at which the phrase starts."""
    wanted = list(phrase)
    for at, term in enumerate(found):
        if term == wanted[0] and list(found[at : at + len(wanted)]) == wanted:
            yield at


def spans(text: str, wanted: Sequence[Phrase], prefix: bool = False) -> list[tuple[int, int]]:
    """Where the phrases are in the text, in order and without overlap.

    With `prefix`, the last phrase may end in the start of a word.
    """
    words = [word for word in _WORD.finditer(text) if _term(word[0])]
    found, places = [_term(word[0]) for word in words], []
    for phrase in wanted:
        among = found
        if prefix and phrase == wanted[-1]:
            among = [phrase[-1] if term.startswith(phrase[-1]) else term for term in found]
        for at in occurrences(among, phrase):
            places.append((words[at].start(), words[at + len(phrase) - 1].end()))
    merged: list[tuple[int, int]] = []
    for start, end in sorted(places):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


@lru_cache(maxsize=2**16)
def _term(word: str) -> str:
    plain = folded(word).removesuffix("'s")
    return _without_plural("".join(plain.replace("'", "").split()))


def _without_plural(word: str) -> str:
    """A form that a noun shares with its plural. It need not be a word: "cach" for "caches"."""
    word = _SINGULARS.get(word, word)
    if word in _KEPT or len(word) < 3:
        return word
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    if word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if re.search(r"(?:..[sxz]|.[cs]h|...o)e$", word):
        word = word[:-1]
        # "status" has lost its "s" above, so "statuses" must too.
        if word.endswith(("us", "is")) and word not in _KEPT:
            word = word[:-1]
    return word
