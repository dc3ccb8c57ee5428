"""Parakeet's tokenizer: from decoded tokens to timed words, and from the user's terms to a trie."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from studio.engines.parakeet.boosting import Trie, build_trie, casings
from studio.engines.parakeet.checkpoint import FRAME_S
from studio.text.transcript import Word

# Control tokens are told by their form, since the digits lie among them in the vocabulary.
_CONTROL = re.compile(r"<.+>")
_SPOKEN = re.compile(r"[\w%$€£]")


class Token(NamedTuple):
    id: int
    frame: int
    # In frames, as the model predicted it. It may be 0.
    duration: int
    # Without any boost.
    probability: float


class Vocabulary:
    def __init__(self, folder: Path, blank: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        pieces = (self._tokenizer.id_to_token(token) or "" for token in range(blank))
        self._texts = ["" if _CONTROL.fullmatch(p) else p.replace("▁", " ") for p in pieces]
        self._cached_trie = lru_cache(4)(self._trie)

    def words(self, tokens: Iterable[Token], seconds: float) -> list[Word]:
        """The words of a window of this length. They are in order and do not overlap.

        A word's probability is that of its least likely token. Punctuation counts towards neither
        that nor its time, since the model may write it well after the word.
        """
        groups: list[list[Token]] = []
        for token in tokens:
            if not groups or self._texts[token.id].startswith(" "):
                groups.append([])
            groups[-1].append(token)
        words: list[Word] = []
        for group in groups:
            text = "".join(self._texts[token.id] for token in group).rstrip()
            spoken = [token for token in group if _SPOKEN.search(self._texts[token.id])]
            if not spoken:
                if words:
                    words[-1] = replace(words[-1], text=words[-1].text + text)
                continue
            start_s = min(seconds, round(spoken[0].frame * FRAME_S, 3))
            end = spoken[-1].frame + max(1, spoken[-1].duration)
            if words and words[-1].end_s > start_s:
                words[-1] = replace(words[-1], end_s=start_s)
            end_s = min(seconds, round(end * FRAME_S, 3))
            probability = min(token.probability for token in spoken)
            words.append(Word(f" {text.lstrip()}", start_s, end_s, probability))
        return words

    def trie(self, terms: Sequence[str]) -> Trie | None:
        """None if there is nothing to boost."""
        return self._cached_trie(tuple(terms))

    def _trie(self, terms: tuple[str, ...]) -> Trie | None:
        spellings = sorted({spelling for term in terms for spelling in casings(term)})
        encoded = (self._tokenizer.encode(text, add_special_tokens=False) for text in spellings)
        # The model cannot write a term that has a character outside its vocabulary.
        phrases = [ids for one in encoded if (ids := one.ids) and all(map(self._writes, ids))]
        return build_trie(phrases, self._texts) if phrases else None

    def _writes(self, token: int) -> bool:
        return token < len(self._texts) and bool(self._texts[token])
