"""Phrase boosting: a trie of the tokens of the user's terms, which greedy decoding walks along."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A token that starts or continues a term has a bonus added to its logit. Many words begin as some
# term does, so the bonus starts small and grows with each character of the term already written.
_START_BONUS = 0.5
_BONUS_PER_CHARACTER = 1.25
_MAX_BONUS = 8.0


@dataclass(frozen=True, eq=False)
class Trie:
    """As arrays, so that a GPU can walk it too. State 0 is the root, outside any term.

    From any state, a token leads to `starts[token]`, unless it is among `tokens[state]`: then it
    leads to the matching entry of `targets[state]`. Those rows are padded with the blank token.
    """

    starts: NDArray[np.int64]
    tokens: NDArray[np.int64]
    targets: NDArray[np.int64]
    # For each state, the bonus of the token that leads to it.
    bonuses: NDArray[np.float32]

    def choose(self, state: int, logits: NDArray[np.float32]) -> tuple[int, int]:
        """The best token other than blank, with the bonuses added, and the state after it."""
        targets = self.starts.copy()
        targets[self.tokens[state]] = self.targets[state]
        token = int((logits + self.bonuses[targets])[:-1].argmax())
        return token, int(targets[token])


def casings(term: str) -> set[str]:
    """As written, and as the model might write it in a sentence, at its start or as a name."""
    term = " ".join(term.split())
    name = " ".join(word.capitalize() for word in term.split())
    return {term, term.lower(), term.upper(), term[:1].upper() + term[1:], name}


def build_trie(phrases: Iterable[Sequence[int]], texts: Sequence[str]) -> Trie:
    """`texts` has the text of each token but blank, which is the last."""
    children: list[dict[int, int]] = [{}]
    bonuses, blank = [0.0], len(texts)
    for phrase in phrases:
        state = written = 0
        for token in phrase:
            state = children[state].setdefault(token, len(children))
            if state == len(children):
                children.append({})
                bonuses.append(min(_MAX_BONUS, _START_BONUS + _BONUS_PER_CHARACTER * written))
            written += len(texts[token].strip())

    # As in Aho-Corasick, a state also has the arcs of its longest suffix that begins another term.
    # So "New York Times" is still followed after "New York" has been read as part of "in New York".
    root = children[0]
    arcs: list[dict[int, int]] = [{} for _ in children]
    queue = [(state, 0) for state in root.values()]
    for state, suffix in queue:
        arcs[state] = arcs[suffix] | children[state]
        for token, child in children[state].items():
            queue.append((child, arcs[suffix].get(token, root.get(token, 0))))

    tokens = np.full((len(arcs), max(1, *map(len, arcs))), blank, np.int64)
    targets, starts = np.zeros_like(tokens), np.zeros(blank + 1, np.int64)
    for state, row in enumerate(arcs):
        tokens[state, : len(row)], targets[state, : len(row)] = list(row), list(row.values())
    starts[list(root)] = list(root.values())
    return Trie(starts, tokens, targets, np.array(bonuses, np.float32))
