"""English text normalisation. Text that no rule matches is left unchanged."""

import re

from studio.text.normalise.english import amounts, codes, contacts, dates, figures, words

# Order matters: specific rules must replace their digits before the general ones do.
_WORD_RULES = (*contacts.LINKS, *words.RULES)
_NUMBER_RULES = (
    *amounts.CONTINENTAL,
    *figures.SIGNS,
    *codes.DASHES,
    *contacts.RULES,
    *codes.RULES,
    *dates.RULES,
    *figures.DOTTED,
    *amounts.RULES,
    *figures.LABELS,
    *dates.YEARS,
    *figures.REST,
)
# The number rules are skipped, for speed, if the text has none of these.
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
