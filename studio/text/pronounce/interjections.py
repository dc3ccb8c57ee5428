"""Phonemes for English interjections and stammers, which espeak-ng would spell letter by letter."""

import re
from collections.abc import Iterator

# Their letters may be repeated, as in "Shhhh".
_INTERJECTIONS = {
    "s*shh+|ss+h(?=[!,.…])(?<!ssh)|sh(?=!)": "ʃ",
    "m+-?hm+|uhm-hm+": "əmhˈʌm",
    "mm+-mm+": "ˈʌmʔʌm",
    "mmm+|(?-i:Mm)": "ˈʌmm",
    "hm|hmmm+": "hˈʌm",
    "hm+(?:ph|p?f+)": "hˈʌmf",
    "m+(?:ph|p?ff+)": "ˈʌmf",
    "brr+": "bˈɜːɹ",
    "grr+": "ɡɹˈɜːɹ",
    "pff+t?|pft": "pfˈʌt",
    "pss*t": "psˈɪst",
    "tsk": "tˈɪsk",
    "tch": "tʃ",
    "ssss+|(?-i:Sss)": "s",
    "zzz+": "z",
}
_INTERJECTION = re.compile(
    rf"(?i)(?<![\w'’])(?<!\d )(?:{'|'.join(f'({one})' for one in _INTERJECTIONS)})(?![\w'’])"
)
_STAMMER = re.compile(r"(?i)(?<![\w'’-])((?:(?:[^\W\daeiou_]{1,3}|[aeou])[-‐])++)([a-z][a-z'’]+)")
# Words that a letter names a kind of, as in "t-test" and "D-Day".
_AFTER_LETTER = re.compile(
    r"(?i)(?:test|day|shape|shaped|clamp|class|series|type|top|ball|boy|bend|factor|edition)s?"
)
# The sound that a word starts with. The first pattern that matches its spelling is used.
_ONSETS = {
    "th(?:e|at|is|ey|em|en|ere|eir|ese|ose|ough|an)\\b": "ð",
    "who(?!a|op)": "h",
    "th": "θ",
    "sh|sure|sugar": "ʃ",
    "ch(?!r)": "tʃ",
    "ph": "f",
    "kn": "n",
    "wr|r": "ɹ",
    "c[eiy]|ps": "s",
    "[cq]": "k",
    "j|g(?:en|eo|er|ia|y)": "dʒ",
    "g": "ɡ",
    "y": "j",
    "x": "z",
}
_VOWELS = {"a": "æ", "e": "ɛ", "o": "ɔ", "u": "ʌ"}


def find(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and phonemes of each interjection, and of each false start of a word."""
    interjections = list(_INTERJECTION.finditer(text))
    for found in interjections:
        # In capitals, three letters or fewer are an initialism, unless they are exclaimed.
        short = found[0].isupper() and len(found[0]) < 4
        if not short or text[found.end() : found.end() + 1] == "!":
            yield *found.span(), list(_INTERJECTIONS.values())[(found.lastindex or 1) - 1]
    for found in _STAMMER.finditer(text):
        starts, word = re.findall(r"\w+", found[1].lower()), found[2].lower()
        if any(one.start() < found.end() and found.start() < one.end() for one in interjections):
            continue
        is_compound = len(starts) == 1 and _AFTER_LETTER.fullmatch(word)
        if not is_compound and all(word.startswith(one) and one != word for one in starts):
            yield found.start(), found.end(1) - 1, " ".join([_first_sound(word)] * len(starts))


def _first_sound(word: str) -> str:
    if word[0] in _VOWELS:
        return _VOWELS[word[0]]
    return next((s for start, s in _ONSETS.items() if re.match(start, word)), word[0]) + "ə"
