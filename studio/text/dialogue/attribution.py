"""Give each quotation a speaker, from speech tags, pronouns and turn-taking.

A tag that has a name decides. Other turns are scored by a log-linear model of the evidence, which
also knows the last two speakers. The forward-backward algorithm then gives each candidate's
probability, so a later tag corrects the turns before it. `benchmarks/dialogue.py` fits the weights.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from studio.paths import ASSETS
from studio.text.dialogue.evidence import Collector, Evidence
from studio.text.dialogue.names import Name
from studio.text.dialogue.quotes import Quote, find_quotes
from studio.text.dialogue.story import Character, Story
from studio.text.language.scripts import base_language

WEIGHTS = ASSETS / "english" / "dialogue.json"
# The speaker of dialogue that cannot be attributed.
UNKNOWN = Character("Dialogue", "", ())

_SURE = 0.8
_MAX_STATES = 24

# The last speaker, and the last one who was someone else.
State = tuple[Name | None, Name | None]
Key = TypeVar("Key")


@dataclass(frozen=True)
class Speech:
    quote: Quote
    speaker: Character
    unsure: bool = False


def attribute(
    paragraphs: Sequence[str],
    language: str,
    chapter_starts: Collection[int] = (),
    check: Callable[[], None] = lambda: None,
) -> list[Speech]:
    """Outside English, all speech goes to `UNKNOWN`. `chapter_starts` index `paragraphs`."""
    quotes = find_quotes(paragraphs)
    if base_language(language) != "en":
        return [Speech(quote, UNKNOWN) for quote in quotes]
    story = Story(paragraphs, quotes, check)
    collector, evidence = Collector(story, chapter_starts), []
    for index in range(len(story.turns)):
        check()
        evidence.append(collector.evidence(index))
    found = []
    for turn, chances in zip(story.turns, probabilities(evidence, _weights()), strict=True):
        who, chance = chances.most_common(1)[0]
        speaker = story.characters[who] if who else UNKNOWN
        found += [Speech(quote, speaker, not who or chance < _SURE) for quote in turn.quotes]
    return found


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_text("utf-8"))
    return weights


def following(state: State, who: Name | None) -> State:
    return state if who == state[0] else (who, state[0])


def turn_taking(evidence: Evidence) -> tuple[list[str], list[str]]:
    """The features of a candidate who is the first of a `State`, and of one who is the second."""
    return [f"again, {x}" for x in evidence.setting], [f"in turn, {x}" for x in evidence.setting]


def probabilities(
    turns: Sequence[Evidence], weights: Mapping[str, float]
) -> list[Counter[Name | None]]:
    """For each turn, each candidate's probability. A turn with no candidates has only None."""
    forward: dict[State, float] = {(None, None): 1.0}
    steps = []
    for evidence in turns:
        moves = list(_moves(evidence, forward, weights))
        reached: dict[State, float] = defaultdict(float)
        for state, who, chance in moves:
            reached[following(state, who)] += forward[state] * chance
        steps.append((forward, moves))
        forward = _normalised(dict(Counter(reached).most_common(_MAX_STATES)))
    backward, found = dict.fromkeys(forward, 1.0), []
    for forward, moves in reversed(steps):
        earlier: dict[State, float] = defaultdict(float)
        chances: dict[Name | None, float] = defaultdict(float)
        for state, who, chance in moves:
            onward = chance * backward.get(following(state, who), 0.0)
            earlier[state] += onward
            chances[who] += forward[state] * onward
        found.append(Counter(_normalised(chances)))
        backward = _normalised(earlier)
    return found[::-1]


def _moves(
    evidence: Evidence, states: Collection[State], weights: Mapping[str, float]
) -> Iterator[tuple[State, Name | None, float]]:
    """From each state, the probability of each speaker that the turn's tag allows."""
    odds: dict[Name | None, float] = {
        who: math.exp(sum(weights.get(key, 0.0) * value for key, value in features.items()))
        for who, features in evidence.candidates.items()
    } or {None: 1.0}
    boosts = [
        math.exp(sum(weights.get(key, 0.0) for key in keys)) for keys in turn_taking(evidence)
    ]
    for state in states:
        own = odds | {
            x: odds[x] * boost for x, boost in zip(state, boosts, strict=True) if x in odds
        }
        total = sum(own.values())
        for who in [evidence.named] if evidence.named else own:
            yield state, who, own[who] / total


def _normalised(values: Mapping[Key, float]) -> dict[Key, float]:
    total = sum(values.values())
    return {key: value / total for key, value in values.items()}
