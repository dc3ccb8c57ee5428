"""Homograph disambiguation: choose the pronunciation of a word such as "close" or "read".

A linear classifier scores features of the surrounding words. Each reading has its own weights, and
shares others with all readings of the same role (part of speech). tools/homographs.py trains them.
"""

import csv
import gzip
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from studio.paths import ASSETS
from studio.text.language import lexicon

_READINGS = ASSETS / "english" / "homographs.tsv"
WEIGHTS = _READINGS.with_suffix(".json.gz")

TOKEN = re.compile(r"[^\W\d_]+|(?<=\w)['’](?:s|t|d|ll|re|ve|m)\b|\d+|[^\w\s]")
# More distant words add little, and ignoring them keeps long texts fast.
_CONTEXT_WORDS = 25
_ENDINGS = {"ly": "RB", "ing": "VBG", "ed": "VBN", "al": "JJ", "ic": "JJ", "ous": "JJ", "s": "NNS"}


class Reading(NamedTuple):
    word: str
    reading: str
    role: str
    american: str
    british: str


@cache
def readings() -> dict[str, list[Reading]]:
    by_word: dict[str, list[Reading]] = {}
    with _READINGS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            by_word.setdefault(row["word"], []).append(Reading(**row))
    return by_word


class Sentence:
    """Extracts a sentence's features. `tags` maps each word to its most common part of speech."""

    def __init__(self, text: str, tags: Mapping[str, str]) -> None:
        self.tokens = list(TOKEN.finditer(text))
        self.words = [token[0].lower().replace("’", "'") for token in self.tokens]
        self._all_caps = text.isupper()
        self._starts_sentence = [
            not before[0].isalnum() and before not in (",", "-", "'s", "&", "(")
            for before in [".", *self.words]
        ]
        self._tags = [self._tag(at, tags) for at in range(len(self.words))]

    def _capital(self, at: int) -> bool:
        return self.tokens[at][0][0].isupper() and not self._all_caps

    def _tag(self, at: int, tags: Mapping[str, str]) -> str:
        word = self.words[at]
        if not word[-1].isalpha():
            return "CD" if word.isdigit() else {"“": '"', "”": '"', "!": "."}.get(word, word)
        tag = tags.get(word)
        if self._capital(at) and word != "i" and not (tag and self._starts_sentence[at]):
            return "NNP"
        return tag or next((t for end, t in _ENDINGS.items() if word.endswith(end)), "NN")

    def grammar(self, at: int) -> list[str]:
        """Features that predict the part of speech at `at`. They do not include the word itself."""

        def near(items: Sequence[str], *steps: int) -> str:
            return " ".join(items[at + n] if 0 <= at + n < len(items) else "|" for n in steps)

        words, tags = self.words, self._tags
        shape = (
            "opens" if self._starts_sentence[at] else "capital" if self._capital(at) else "small"
        )
        earlier = range(at - 1, max(-1, at - _CONTEXT_WORDS), -1)
        head = next((words[n] for n in earlier if tags[n] != "RB"), "|")
        verbs = [tags[n] for n in earlier if tags[n].startswith(("VB", "MD"))]
        later = [tag for tag in tags[at + 1 : at + _CONTEXT_WORDS] if tag.startswith(("VB", "MD"))]
        verb, next_verb = (found[0] if found else "" for found in (verbs, later))
        spans = ((-1,), (1,), (-2,), (2,), (-2, -1), (1, 2), (-1, 1))
        return [
            shape,
            f"{shape} {self._capital(at)} {near(tags, 1)}",
            *(f"w{steps} {near(words, *steps)}" for steps in spans[:5]),
            *(f"t{steps} {near(tags, *steps)}" for steps in (*spans, (-3, -2, -1), (-1, 1, 2))),
            f"wt {near(words, -1)} {near(tags, 1)}",
            f"tw {near(tags, -1)} {near(words, 1)}",
            f"t-w {near(tags, -2)} {near(words, -1)}",
            f"head {head}",
            f"verb {verb} {near(tags, -1)}",
            f"verbs {bool(verb)} {next_verb} {near(tags, -1)}",
            f"tense {verb} {next_verb}",
        ]

    def topic(self, at: int) -> list[str]:
        """Features that predict the word's sense: the stems of the content words around it."""
        around = range(max(0, at - _CONTEXT_WORDS), min(len(self.words), at + _CONTEXT_WORDS))
        stems = {
            n: self.words[n].removesuffix("s")[:6]
            for n in around
            if n != at and self._tags[n].startswith(("NN", "JJ", "VB", "RB"))
        }
        close = {f"by {stem}" for n, stem in stems.items() if abs(n - at) <= 4}
        return ["any", *sorted({f"on {stem}" for stem in stems.values()} | close)]


class Homographs:
    """The classifier. `weights` is keyed by reading or role, and then by feature."""

    def __init__(self, tags: Mapping[str, str], weights: Mapping[str, Mapping[str, float]]) -> None:
        self._tags, self._weights = tags, weights

    def find(self, text: str) -> Iterator[tuple[re.Match[str], Reading]]:
        """Yield each homograph in the text with its highest-scoring reading."""
        sentence = Sentence(text, self._tags)
        for at, word in enumerate(sentence.words):
            if choices := readings().get(word):
                grammar = sentence.grammar(at)
                own = grammar + sentence.topic(at)
                scores = [self._sum(c.reading, own) + self._sum(c.role, grammar) for c in choices]
                yield sentence.tokens[at], choices[scores.index(max(scores))]

    def _sum(self, name: str, features: list[str]) -> float:
        weights = self._weights.get(name, {})
        return sum(weights.get(feature, 0) for feature in features)


@cache
def shipped() -> Homographs:
    """The classifier with the weights in assets/english."""
    return Homographs(lexicon.tags(), json.loads(gzip.decompress(WEIGHTS.read_bytes())))
