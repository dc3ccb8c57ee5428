"""The user's vocabulary, as a prompt for models that take one and as phrases for boosting."""

import re
from collections.abc import Callable
from dataclasses import replace

from studio.engines.protocols.asr import Hints
from studio.text.language import lexicon

# An item of a prompt with more words than this is a sentence, and not a term.
_MAX_TERM_WORDS = 4
_SEPARATOR = re.compile(r"[,;:\n，、；。!?]|\.(?:\s|$)")
_WORD = re.compile(r"\w+(?:['’.+-]\w+)*")


def with_terms_in_prompt(hints: Hints, fits: Callable[[str], bool]) -> Hints:
    """Move as many terms as fit to the start of the prompt. The others stay in `terms`."""
    prompt, n_used = hints.prompt, 0
    for count in range(1, len(hints.terms) + 1):
        longer = f"{', '.join(hints.terms[:count])}. {hints.prompt}".strip()
        if not fits(longer):
            break
        prompt, n_used = longer, count
    return replace(hints, prompt=prompt, terms=hints.terms[n_used:])


def phrases_to_boost(hints: Hints) -> tuple[str, ...]:
    """The terms, and those in the prompt: each item of a list, or the rare words of a sentence."""
    phrases = list(hints.terms)
    for item in _SEPARATOR.split(hints.prompt):
        words = _WORD.findall(item)
        if len(words) > _MAX_TERM_WORDS:
            phrases += [word for n, word in enumerate(words) if _is_rare(word, opens=n == 0)]
        elif words:
            phrases.append(item.strip())
    return tuple(dict.fromkeys(phrases))


def _is_rare(word: str, opens: bool) -> bool:
    """A name, or a long word that is not everyday English. `opens` means it starts a sentence."""
    if len(word) > 2 and word[0].isupper() and not opens:
        return True
    return len(word) > 5 and word.lower() not in lexicon.tags()
