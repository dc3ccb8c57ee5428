"""Normalisation rules that CLDR lacks, from one file for each language in assets/languages."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache

from studio.paths import ASSETS

_FOLDER = ASSETS / "languages"
LANGUAGES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))
BEFORE_NUMBER = r"(?= ?[\dIVX]+\b)"


@dataclass(frozen=True)
class LocaleRules:
    """One language's file. Lists are space-separated. Tables are `written,written=spoken; ...`."""

    point: str
    # A table of symbols. "–" gives the word in a range, and "^" the words before an exponent.
    signs: str
    date: str
    time: str
    full_hour: str
    cents: str
    # `singular/plural`. `parts` lists such pairs for the fractions from halves to tenths.
    cent: str
    parts: str
    # The word for "half", as `masculine/feminine`.
    half: str
    # Words after which a range is read with "and", and words after which 8.15 is a time.
    between: str
    before_time: str
    # The word between "million" and its noun, as in "un millón de euros".
    of: str
    scales: str
    # The suffixes that follow the digits of an ordinal, by gender.
    ordinal_endings: dict[str, str]
    # Regnal numbers up to this one are read as ordinals, and higher ones as cardinals.
    last_ordinal_ruler: int
    # Nouns that are numbered in Roman numerals, such as "chapter".
    counted: str
    articles: str
    # Words that may follow a number without being counted by it, so there is no gender agreement.
    not_nouns: str
    # A pattern for the endings of feminine nouns, and its exceptions.
    feminine: str
    feminine_words: str
    masculine_words: str
    # Tables of abbreviations: those that never end a sentence, those used before a number, and
    # others.
    titles: str
    before_number: str
    anywhere: str
    first_day_is_ordinal: bool = False
    only_one_agrees: bool = False
    elides: bool = False

    def is_feminine(self, noun: str) -> bool:
        noun = noun.lower()
        usual = bool(re.search(self.feminine, noun)) and noun not in self.masculine_words.split()
        return usual or noun in self.feminine_words.split()


@cache
def locale_rules(language: str) -> LocaleRules:
    return LocaleRules(**tomllib.loads((_FOLDER / f"{language}.toml").read_text("utf-8")))


def table(text: str) -> dict[str, str]:
    pairs = (pair.strip().rsplit("=", 1) for pair in text.split(";"))
    return {key: value for keys, value in pairs for key in keys.split(",")}


def abbreviation(written: str) -> str:
    """A pattern for an abbreviation, with or without an initial capital and inner spaces."""
    # "M." and "S." are not "m." and "s.", which are units.
    first = f"(?i:{written[0]})" if len(written) > 2 or written.islower() else written[0]
    return r"(?<![\w.])" + first + re.escape(written[1:]).replace(r"\ ", " ?")


@cache
def non_final_abbreviations(language: str) -> re.Pattern[str]:
    """A pattern for abbreviations that do not end a sentence. "" means every language."""
    patterns = []
    for one in map(locale_rules, [language] if language else LANGUAGES):
        for text, follows in ((one.titles, ""), (one.before_number, BEFORE_NUMBER)):
            patterns += [abbreviation(key) + follows for key in table(text)]
        for key in table(one.anywhere):
            # The final full stop may also end the sentence, unless a lower-case letter follows.
            patterns += [abbreviation(key) + r"(?= [a-zà-ÿ\d€$(])", abbreviation(key.rstrip("."))]
    return re.compile("|".join(sorted(patterns, key=len, reverse=True)))
