"""Verify synthesised speech against its ASR transcript.

Differences that are probably ASR errors, such as "Reid" for "read", do not fail a take.
"""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from rapidfuzz.distance import Levenshtein

from studio.context import Notice
from studio.text.compare.alignment import Difference, compare, units
from studio.text.language.scripts import is_unspaced
from studio.text.normalise import english
from studio.text.overrides import OVERRIDE, strip_overrides
from studio.text.pieces import Normaliser

# Unstressed words, which ASR inserts and deletes even when the speech is correct.
_FUNCTION_WORDS = frozenset(
    ["a", "an", "the", "and", "of", "to", "in", "is", "it", "i", "had", "oh", "o"]
)
# Soundex-like rules that merge spellings of one sound, then sounds that are easily confused.
_PHONETIC_RULES = (
    (r"^[kg](?=n)|^w(?=r)|(?<=[aeiou])gh|(?<=m)b$|(?<=[^aeiou])e$", ""),
    (r"ph|v|th", "f"),
    (r"x", "ks"),
    (r"[cs]h|[ts]i(?=o)|c(?=[eiy])|z|j", "s"),
    (r"[cqg]", "k"),
    (r"d", "t"),
    (r"b", "p"),
    (r"m", "n"),
    (r"h", ""),
    (r"[aeiouyw]+", "a"),
    (r"(.)\1+", r"\1"),
)


@dataclass(frozen=True)
class Verdict:
    """The result of verifying a take. `marks` are the spans of `text` that ASR did not hear."""

    text: str
    heard: str
    marks: tuple[tuple[int, int], ...] = ()
    problems: tuple[str, ...] = ()
    # Higher is worse. Used to choose between takes.
    penalty: float = 0.0

    @property
    def passed(self) -> bool:
        return not self.problems

    def notice(self) -> Notice:
        """The text, with the mismatched words in brackets."""
        text = self.text
        for start, end in reversed(self.marks):
            text = f"{text[:start]}[{text[start:end] or '+'}]{text[end:]}"
        return Notice("needs_review", f"Needs review: {text} ({'; '.join(self.problems)})")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Verdict":
        marks = tuple((start, end) for start, end in data["marks"])
        return cls(data["text"], data["heard"], marks, tuple(data["problems"]), data["penalty"])


def respelled_words(written: str, spoken: str, language: str) -> frozenset[str]:
    """The keys of the spoken words whose pronunciation the user chose. `written` may be empty."""
    keys = {unit.key for found in OVERRIDE.finditer(spoken) for unit in units(found["word"])}
    keys |= {f"{key}s" for key in keys}
    if written := strip_overrides(written):
        usual = f"{written} {Normaliser(language, len(written), normalise=True).say(written)}"
        said = {unit.key for unit in units(strip_overrides(spoken))}
        keys |= said - {unit.key for unit in units(usual)}
    return frozenset(keys)


def heard_as_respelled(
    spoken: str, heard: str, language: str, respelled: Collection[str]
) -> set[str]:
    """The keys of the words that ASR wrote for the respelled words."""
    differences = compare(spoken, heard, language).differences if respelled else ()
    written = (one.heard for one in differences if any(key in respelled for key in one.expected))
    return set(respelled).union(*written)


def judge(
    spoken: str,
    heard: str,
    language: str,
    faults: tuple[str, ...] = (),
    respelled: Collection[str] = (),
) -> Verdict:
    """Compare a take's text with its transcript. `faults` are problems found in its audio.

    ASR cannot know how the `respelled` words are written, so they need only be heard as something.
    """
    comparison = compare(spoken, heard, language)
    real = [
        difference
        for difference in comparison.differences
        if _is_mistake(difference) and not _is_respelling(difference, respelled)
    ]
    marks = tuple((difference.start, difference.end) for difference in real)
    wrong = sum(max(len(difference.expected), len(difference.heard)) for difference in real)
    penalty = wrong + 2 * len(faults) + comparison.error_rate / 10
    problems = (*faults, *map(_explain, real)) if heard else (*faults, "no speech was heard")
    return Verdict(comparison.text, heard, marks, problems, penalty)


def expected_length(word: str) -> int:
    """An English word's rough duration in phones. Punctuation after it makes it longer."""
    spoken = tuple(unit.key for unit in units(english.normalise(word)))
    return 1 + len(_phonetic_key(spoken)) + (2 if word.endswith(tuple(",.;:!?")) else 0)


def _explain(difference: Difference) -> str:
    expected, heard = (
        ("" if units and is_unspaced(units[0][0]) else " ").join(units)
        for units in (difference.expected, difference.heard)
    )
    if expected and heard:
        return f"heard “{heard}” for “{expected}”"
    return f"“{expected}” is missing" if expected else f"“{heard}” was added"


def _is_respelling(difference: Difference, respelled: Collection[str]) -> bool:
    """Whether no mistake is left once a few heard words are taken to be the respelled ones."""
    others, heard = tuple(k for k in difference.expected if k not in respelled), difference.heard
    if not (n_respelled := len(difference.expected) - len(others)):
        return False
    rests = (
        heard[:start] + heard[end:]
        for start in range(len(heard))
        for end in range(start + 1, min(len(heard), start + n_respelled + 2) + 1)
    )
    return any(
        rest == others or not _is_mistake(replace(difference, expected=others, heard=rest))
        for rest in rests
    )


def _is_mistake(difference: Difference) -> bool:
    expected, heard = difference.expected, difference.heard
    both = "".join(expected + heard)
    if expected and heard and any(char.isdigit() for char in both):
        # Outside English, one side may have digits where the other has words.
        in_digits = ["".join(filter(str.isdigit, "".join(side))) for side in (expected, heard)]
        return all(in_digits) and in_digits[0] != in_digits[1]
    if any(map(is_unspaced, both)):
        # ASR writes homophones, and kana for kanji, so only a change of length or a long mismatch
        # counts.
        slack = 2 if expected and heard else 0
        return abs(len(expected) - len(heard)) > slack or min(len(expected), len(heard)) > 4
    if not expected or not heard:
        return len(expected + heard) > 1 or both not in _FUNCTION_WORDS
    wanted, found = _phonetic_key(expected), _phonetic_key(heard)
    distance, longer = Levenshtein.distance(wanted, found), max(len(wanted), len(found))
    lost_words = len(expected) != len(heard) and abs(len(wanted) - len(found)) > 2
    return lost_words or (distance > 2 and distance > longer / 2)


def _phonetic_key(words: tuple[str, ...]) -> str:
    for pattern, sound in _PHONETIC_RULES:
        words = tuple(re.sub(pattern, sound, word) for word in words)
    return re.sub(r"(.)\1+", r"\1", "".join(words))
