"""From tokens to words, and the trie that boosts terms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from benchmarks.parakeet.random_weights import TINY, write
from studio.engines.parakeet.boosting import _BONUS_PER_CHARACTER, _START_BONUS, build_trie, casings
from studio.engines.parakeet.tokens import Token, Vocabulary
from studio.text.transcript import Word


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("parakeet"), TINY, {})


@pytest.fixture(scope="module")
def vocabulary(folder):
    return Vocabulary(folder, TINY["blank"])


def test_words_keep_digits_and_punctuation_and_are_timed_by_what_is_spoken(folder, vocabulary):
    pieces = [
        *[(".", 0, 0, 0.1), ("▁aa", 1, 4, 0.9), ("b", 3, 4, 0.6), (",", 4, 1, 0.2)],
        *[("▁", 5, 0, 0.3), ("4", 5, 1, 0.8), ("<|nospeech|>", 6, 0, 0.1), ("2", 6, 0, 0.9)],
        *[("▁", 12, 0, 0.1), (".", 12, 1, 0.1), ("▁", 13, 1, 1), ("¿", 14, 1, 1), ("a", 15, 4, 1)],
    ]
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).get_vocab()
    assert vocabulary.words([Token(ids[piece], *rest) for piece, *rest in pieces], 1.25) == [
        Word(" aab,", 0.08, 0.4, 0.6),
        Word(" 42 .", 0.4, 0.56, 0.8),
        Word(" ¿a", 1.2, 1.25, 1),
    ]


def test_terms_that_cannot_be_written_are_not_boosted(vocabulary):
    assert vocabulary.trie([]) is vocabulary.trie(["", "  ", "東京"]) is None
    assert vocabulary.trie(["ab"]) is vocabulary.trie(("ab",)) is not None


def test_a_term_is_boosted_in_each_casing():
    wanted = {"van Gogh's", "van gogh's", "Van Gogh's", "VAN GOGH'S"}
    assert casings(" van  Gogh's") == wanted


# By the length of the match.
BONUSES = [0, *(_START_BONUS + n * _BONUS_PER_CHARACTER for n in range(4))]
phrases = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), min_size=1, max_size=4)


@given(phrases, st.lists(st.integers(0, 2), max_size=12))
def test_the_trie_follows_the_longest_match_wherever_it_began(phrases, written):
    trie, state = build_trie(phrases, "abc"), 0
    prefixes = [phrase[: n + 1] for phrase in phrases for n in range(len(phrase))]
    for end, token in enumerate(written, 1):
        chosen, state = trie.choose(state, 100 * np.eye(4, dtype=np.float32)[token])
        matched = max((len(p) for p in prefixes if written[:end][-len(p) :] == p), default=0)
        assert chosen == token and trie.bonuses[state] == pytest.approx(BONUSES[matched])
