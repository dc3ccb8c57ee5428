"""What CLDR does not say of a language: one small file for each, in assets/languages."""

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
    """Lists are words with spaces between. Tables are `written,written=spoken; ...`."""

    point: str
    # A table. "–" is the word in a range, and "^" the one before a power.
    signs: str
    date: str
    time: str
    full_hour: str
    cents: str
    # Singular and plural, here and in `parts`, which runs from halves to tenths.
    cent: str
    parts: str
    # Before a masculine noun, and before a feminine one.
    half: str
    # Words after which a range has "and", and words after which 8.15 is a time.
    between: str
    before_time: str
    # What comes between a million and its noun.
    of: str
    scales: str
    # By gender: what follows the digits of an ordinal.
    ordinal_endings: dict[str, str]
    # Kings up to this number are "the second", and later ones "twelve".
    last_ordinal_ruler: int
    # Things that are numbered in Roman numerals.
    counted: str
    articles: str
    # Words after a number that it does not count, and so does not agree with.
    not_nouns: str
    # A pattern for the endings of feminine nouns, and its exceptions.
    feminine: str
    feminine_words: str
    masculine_words: str
    # Tables of abbreviations: those that never end a sentence, those of labels, and the rest.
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
    """A pattern for it, whether or not it opens a sentence, and with or without its spaces."""
    # "M." and "S." are not "m." and "s.", which are units.
    first = f"(?i:{written[0]})" if len(written) > 2 or written.islower() else written[0]
    return r"(?<![\w.])" + first + re.escape(written[1:]).replace(r"\ ", " ?")


@cache
def non_final_abbreviations(language: str) -> re.Pattern[str]:
    """Finds abbreviations whose full stops end no sentence. With no language, those of all."""
    patterns = []
    for one in map(locale_rules, [language] if language else LANGUAGES):
        for text, follows in ((one.titles, ""), (one.before_number, BEFORE_NUMBER)):
            patterns += [abbreviation(key) + follows for key in table(text)]
        for key in table(one.anywhere):
            # The last full stop may end the sentence too, but not before a small letter.
            patterns += [abbreviation(key) + r"(?= [a-zà-ÿ\d€$(])", abbreviation(key.rstrip("."))]
    return re.compile("|".join(sorted(patterns, key=len, reverse=True)))
