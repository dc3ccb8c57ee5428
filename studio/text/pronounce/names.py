"""Find the words of a book that a voice is most likely to mispronounce."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from studio.text.dialogue.gender import TITLES
from studio.text.language import lexicon
from studio.text.language.scripts import base_language
from studio.text.overrides import OVERRIDE

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_CLITIC = re.compile(r"(?i)(?:['’](?:s|d|ll|ve|re|m)|n['’]t)$|^(?:[cdjlmnst]|qu)['’](?=\w\w)")
_NOT_NAMES = re.compile(r"[IVXLC]+|Mrs?|Ms|Dr|St|Mme|Mlle|Sra?")
_ENDING = re.compile(r"(?:s|es|e?d|ing|ly|e?r|e?st|ness|ment|ful|less)$")
_SHORTEST_RARE_WORD = 4


@dataclass(frozen=True)
class Found:
    word: str
    count: int
    is_name: bool
    # The index of the first sentence that has it.
    first: int


def find_names(sentences: Sequence[str], language: str) -> list[Found]:
    """Most frequent first. A name has a capital inside a sentence, or is never in lower case."""
    counts: Counter[str] = Counter()
    inside: Counter[str] = Counter()
    first: dict[str, int] = {}
    for number, sentence in enumerate(sentences):
        text = OVERRIDE.sub("", sentence)
        for found in _WORD.finditer(text):
            counts[word := _CLITIC.sub("", found[0])] += 1
            first.setdefault(word, number)
            before = text[max(0, found.start() - 5) : found.start()]
            inside[word] += bool(re.search(r"(?:[\w,;]|\b[MD]rs?\.) $", before))
    english, listed = base_language(language) == "en", []
    for word, count in counts.most_common():
        lower = word.lower()
        if len(word) < 2 or _NOT_NAMES.fullmatch(word):
            continue
        rare = english and not _is_common(lower)
        if english and not rare and lower in TITLES:
            continue
        if word != lower:
            is_name = inside[word] > counts[lower] / 4 or (rare and not counts[lower])
            if is_name and (rare or not word.isupper()):
                listed.append(Found(word, count, True, first[word]))
        elif rare and len(word) >= _SHORTEST_RARE_WORD:
            listed.append(Found(word, count, False, first[word]))
    return listed


def _is_common(word: str) -> bool:
    """Whether the lexicon has the word, its American spelling or its stem."""
    word = re.sub(r"(?<=\w\w)our", "or", word) if word not in lexicon.tags() else word
    stem = _ENDING.sub("", word)
    forms = word, word.replace("is", "iz"), stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y"
    return any(form in lexicon.tags() for form in forms)
