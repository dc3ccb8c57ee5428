"""Write English the way it is said. Text that no rule recognises is left exactly as it was."""

import re

from studio.text.normalise.english import amounts, contacts, dates, figures, words

# Order matters: each rule takes its digits before a more general one can.
_WORD_RULES = (*contacts.LINKS, *words.RULES)
_NUMBER_RULES = (
    *amounts.CONTINENTAL,
    *figures.SIGNS,
    *contacts.RULES,
    *dates.RULES,
    *figures.DOTTED,
    *amounts.RULES,
    *figures.LABELS,
    *dates.YEARS,
    *figures.REST,
)
# A sentence without any of these is plain prose, and is spared the number rules.
_NEEDS_NUMBER_RULES = re.compile(
    r"[\d%+=^¹²³⁰-ₜ]|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Feb|Apr|Aug|Sep|Oct|Nov|Dec)"
)


def normalise(text: str) -> str:
    opens_with_letter = text[:1].isalpha()
    text = amounts.expand_symbols(figures.plain_ordinal_suffixes(text))
    for rule in _WORD_RULES:
        text = rule.apply(text)
    if _NEEDS_NUMBER_RULES.search(text):
        for rule in _NUMBER_RULES:
            text = rule.apply(text)
    return text if opens_with_letter else text[:1].upper() + text[1:]
