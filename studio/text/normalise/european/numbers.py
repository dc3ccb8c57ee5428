"""Spell out a number by CLDR's rules, in the gender and case that its context needs."""

import re
from decimal import Decimal

from studio.text.language.locale_rules import locale_rules

_MAX_DIGITS = 15
_GERMAN_DATIVE = "ab an aus bei in mit nach seit von vor zu unter auf"
_GERMAN_OBLIQUE = re.compile(
    rf"(?:am|im|vom|zum|zur|beim|de[mns]|bis|ab|seit|(?:[mdsk]?ein|ihr|unser|jed|dies)e[mnrs]"
    rf"|(?:{'|'.join(_GERMAN_DATIVE.split())}) der)"
)


class Speller:
    def __init__(self, language: str) -> None:
        # Imported here and in the methods below, to keep these libraries out of start-up.
        from babel import Locale
        from unicode_rbnf import RbnfEngine

        self.language, self.locale_rules = language, locale_rules(language)
        self.locale = Locale(language)
        self._engine = RbnfEngine.for_language(language)
        self.months: list[str] = list(self.locale.months["format"]["wide"].values())

    def _spell(self, value: int, *rule_sets: str) -> str:
        """Spell out a number with the first of these CLDR rule sets that the language has."""
        name = next(n for one in rule_sets if (n := f"spellout-{one}") in self._engine.rulesets)
        words = self._engine.format_number(value, ruleset_names=[name]).text
        return words.replace("\xad", "").replace("-et-", " et ")

    def plain(self, value: int) -> str:
        return self._spell(value, "numbering")

    def year(self, value: int) -> str:
        return self._spell(value, "numbering-year")

    def digits(self, text: str) -> str:
        return " ".join(self.plain(int(digit)) for digit in text)

    def gendered(self, value: int, feminine: bool) -> str:
        if self.locale_rules.only_one_agrees and value != 1:
            return self.plain(value)
        return self._spell(value, f"cardinal-{'feminine' if feminine else 'masculine'}")

    def number(self, text: str, noun: str = "", before: str = "") -> str:
        """Say `12` or `1,5`, as a count of `noun` if there is one."""
        whole, _, decimals = text.partition(",")
        if len(whole) > _MAX_DIGITS or len(whole.rstrip("0")) > 9 or re.match(r"0\d", whole):
            words = self.digits(whole)
        elif noun and not decimals:
            words = self.gendered(int(whole), feminine := self.locale_rules.is_feminine(noun))
            if self.language == "it" and words == "un" and re.match("s[^aeiou]|z|gn|ps", noun):
                words = "uno"
            if words in ("ein", "eine") and before.lower() in _GERMAN_DATIVE.split():
                words = "einer" if feminine else "einem"
        else:
            words = self.plain(int(whole))
        if not decimals:
            return words
        singly = self.language == "de" or len(decimals) > 2 or decimals[0] == "0"
        rest = self.digits(decimals) if singly else self.plain(int(decimals))
        return f"{words} {self.locale_rules.point} {rest}"

    def ordinal(self, value: int, feminine: bool = False, before_noun: bool = False) -> str:
        gender = "ordinal-feminine" if feminine else "ordinal-masculine"
        return self._spell(value, f"{gender}-adjective" if before_noun else gender, gender)

    def german_ordinal(self, value: int, before: str, noun: str) -> str:
        """A German ordinal, declined to agree with the article or preposition before it."""
        last = before.lower().split()
        if any(_GERMAN_OBLIQUE.fullmatch(" ".join(last[-n:])) for n in (1, 2)):
            return self._spell(value, "ordinal-n")
        weak = last[-1:] in (["der"], ["die"], ["das"]) or self.locale_rules.is_feminine(noun)
        return self._spell(value, "ordinal" if weak else "ordinal-r")

    def unit(self, unit: str, amount: str) -> str:
        """The name of a CLDR unit, singular or plural to agree with `amount`."""
        from babel.units import format_unit

        named = format_unit(_value(amount), unit, "long", locale=self.locale)
        return " ".join(re.sub(r"^[\d.,\s]+", "", named).split())

    def currency(self, code: str, amount: str, *, short: bool) -> str:
        """A currency's name. `short` omits the country, for a symbol that many countries share."""
        from babel.numbers import get_currency_name

        name = get_currency_name(code, _value(amount), self.locale)
        if self.language == "de":
            return re.split("[ -]", name)[-1] if short else name
        return name.split()[0].lower() if short else name


def _value(amount: str) -> Decimal:
    return Decimal(amount[-_MAX_DIGITS:].replace(",", "."))
