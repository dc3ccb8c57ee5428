"""Detect a text's writing systems (scripts), and the languages that use them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from studio.text.language.codes import NAMES

# For each script: the first words of its letters' Unicode names, and its languages.
_LANGUAGES = {
    "Chinese": ("CJK BOPOMOFO", "zh ja yue"),
    "Japanese": ("HIRAGANA KATAKANA KATAKANA-HIRAGANA", "ja"),
    "Korean": ("HANGUL", "ko"),
    "Cyrillic": ("CYRILLIC", "ru uk bg sr mk be kk mn ba tg tt ky uz"),
    "Greek": ("GREEK", "el"),
    "Arabic": ("ARABIC", "ar fa ur ps sd ug"),
    "Hebrew": ("HEBREW", "he yi"),
    "Devanagari": ("DEVANAGARI", "hi mr ne sa"),
    "Bengali": ("BENGALI", "bn as"),
    "Tamil": ("TAMIL", "ta"),
    "Telugu": ("TELUGU", "te"),
    "Malayalam": ("MALAYALAM", "ml"),
    "Kannada": ("KANNADA", "kn"),
    "Gujarati": ("GUJARATI", "gu"),
    "Gurmukhi": ("GURMUKHI", "pa"),
    "Sinhala": ("SINHALA", "si"),
    "Tibetan": ("TIBETAN", "bo dz"),
    "Burmese": ("MYANMAR", "my"),
    "Khmer": ("KHMER", "km"),
    "Lao": ("LAO", "lo"),
    "Thai": ("THAI", "th"),
    "Ethiopic": ("ETHIOPIC", "am ti"),
    "Georgian": ("GEORGIAN", "ka"),
    "Armenian": ("ARMENIAN", "hy"),
}
_SCRIPTS = {word: name for name, (words, _) in _LANGUAGES.items() for word in words.split()}

_ENGLISH = """the of and to is that it for you with on are this be at have from or had by but not
    were we they he she his her i my our will would there what which been has did"""
# Frequent words of other Latin-script languages that are not also English.
_FOREIGN = """der das und ist nicht ein eine ich sie wir auf für von zu dem im um es wurde sind
    kostet uhr el los las una que por para con del está y en de la le les des est et une je vous
    nous dans pour avec du au sur il di che è sono della gli não uma em os é het een van niet ik
    och att är på jest nie się cuesta coûte costa custa"""
ENGLISH_WORDS, FOREIGN_WORDS = frozenset(_ENGLISH.split()), frozenset(_FOREIGN.split())

UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef\u0e00-\u0e7f"
_UNSPACED = re.compile(f"[{UNSPACED}]")


def base_language(language: str) -> str:
    """`en` for `en-US` or `en_GB`."""
    base = re.split("[-_]", language.lower())[0]
    return "zh" if base == "cmn" else base


def is_unspaced(char: str) -> bool:
    """Whether a character belongs to writing that puts no spaces between words."""
    return _UNSPACED.match(char) is not None


@lru_cache(maxsize=8192)
def _script(letter: str) -> str:
    name = re.sub("^(HALF|FULL)WIDTH ", "", unicodedata.name(letter, "UNKNOWN"))
    if script := _SCRIPTS.get(name.partition(" ")[0]):
        return script
    # Signs that Unicode counts as letters, such as º, µ and ʻ, belong to no other script.
    sign = unicodedata.category(letter) == "Lm" or unicodedata.decomposition(letter).startswith("<")
    if sign or re.match("LATIN|OHM|KELVIN|ANGSTROM", name):
        return "Latin"
    return re.split(" (?:CAPITAL|SMALL|LETTER|SYLLAB|SIGN|VOWEL|CHARACTER)", name)[0].title()


def _count_scripts(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for char, count in Counter(text).items():
        if char.isalpha():
            counts[_script(char)] += count
    if counts["Japanese"]:
        counts["Japanese"] += counts.pop("Chinese", 0)
    return +counts


def unreadable_script(text: str, languages: Iterable[str]) -> str | None:
    """The name of a script in the text that none of the languages uses, such as "Japanese".

    Returns None if no language is given. Latin letters are always accepted, and so are a few stray
    letters such as π.
    """
    bases = {base_language(language) for language in languages if language}
    counts = _count_scripts(text)
    for script, count in counts.most_common() if bases else ():
        stray = count < counts.total() / 5 or (script == "Greek" and count < 3)
        # An unlisted script is assumed to be readable in any unlisted language.
        readers = _LANGUAGES[script][1].split() if script in _LANGUAGES else bases - NAMES.keys()
        if script != "Latin" and not stray and bases.isdisjoint(readers):
            return script
    return None


def script_languages(text: str) -> list[str]:
    """The languages that use the text's main script, most common first. Empty for Latin."""
    counts = _count_scripts(text) if not text.isascii() else Counter()
    # Other scripts borrow Latin words freely, and one Chinese character is worth several letters.
    worth = {"Latin": 0.5, "Chinese": 2, "Japanese": 2, "Korean": 2}
    main = max(counts, key=lambda script: counts[script] * worth.get(script, 1), default="")
    lone_symbol = main == "Greek" and counts[main] < 3
    return _LANGUAGES[main][1].split() if main in _LANGUAGES and not lone_symbol else []


def looks_english(text: str, *, expected: bool = False) -> bool:
    """Guess from frequent words. If English is `expected`, more evidence is needed against it."""
    if not text.isascii() and unreadable_script(text, ["en"]):
        return False
    words = set(re.findall(r"[^\W\d_]+", text.lower()))
    english, foreign = len(words & ENGLISH_WORDS), len(words & FOREIGN_WORDS)
    return foreign <= english or (expected and (english > 0 or foreign < 2))
