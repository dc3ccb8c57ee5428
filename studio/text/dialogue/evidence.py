"""The candidates for each turn's speaker, and the evidence for each as named features."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate

from studio.text.dialogue.gender import NOUNS, Gender
from studio.text.dialogue.names import Name
from studio.text.dialogue.story import Story, Turn
from studio.text.dialogue.tags import FIRST_PERSON, Mention

Features = dict[str, float]

_MAX_CANDIDATES = 10
# In characters: how far to look for candidates, and how fast a mention's weight falls.
_REACH, _NEAR, _FAR = 12_000, 500, 3000
_GOES_ON = re.compile(r"continue|add|went on|goes on|resume|pursue|proceed")
_ANSWERS = re.compile(r"repl|answer|retort|rejoin|return|respond")


@dataclass(frozen=True)
class Evidence:
    candidates: dict[Name, Features]
    # What the turn follows, which decides how likely its speaker is to be one of the last two.
    setting: tuple[str, ...]
    # The speaker, if a tag names one.
    named: Name | None


@dataclass(frozen=True)
class _Event:
    at: int
    who: Name
    kind: str


class Collector:
    def __init__(self, story: Story, chapter_starts: Collection[int]) -> None:
        self._story, self._turns = story, story.turns
        self._chapter_starts = sorted(chapter_starts)
        self._offsets = [0, *accumulate(len(text) + 1 for text in story.paragraphs)]
        self._n_tags = Counter(filter(None, map(self._tagged, self._turns)))
        self._events = sorted(self._all_events(), key=lambda event: event.at)
        self._places = [event.at for event in self._events]

    def evidence(self, index: int) -> Evidence:
        turn, tag = self._turns[index], self._turns[index].tag
        kind = tag.speaker.kind if tag else "none"
        named = self._tagged(turn) if kind == "name" else None
        found = self._nearby(turn)
        local: dict[Name, Features] = defaultdict(dict)
        for name, feature in (*self._in_narration(index), *self._in_speech(index)):
            if self._is_candidate(who := self._story.who(name)):
                local[who][feature] = 1.0
        ranked = sorted(found, key=lambda who: -sum(found[who].values()))[:_MAX_CANDIDATES]
        own = self._tagged(turn)
        candidates = {}
        gender, beat = tag.speaker.gender if tag else "", self._acting_gender(index)
        latest = self._latest(turn, gender or beat)
        for who in dict.fromkeys([*ranked, *local, *filter(None, [own])]):
            features = {key: math.log1p(4 * value) for key, value in found.get(who, {}).items()}
            features |= local.get(who, {})
            features["tags"] = math.log1p(self._n_tags[who])
            features["never tagged"] = float(not self._n_tags[who])
            features["description"] = float(who.title == "the")
            if who in latest:
                features[f"latest {latest.index(who)}"] = 1.0
            theirs = self._story.characters[who].gender
            if who == own and kind == "description":
                features["own noun" if who.words[0] in NOUNS else "own rare noun"] = 1.0
            elif who == FIRST_PERSON and kind != "none" and not named:
                continue
            elif gender:
                features["other gender"] = float(theirs not in (gender, ""))
                features["unknown gender"] = float(not theirs)
            if beat:
                features["other gender acts"] = float(theirs != beat)
            shared = {key: value for key, value in features.items() if value}
            candidates[who] = shared | {f"{kind}: {key}": value for key, value in shared.items()}
        return Evidence(candidates, self._setting(index, kind), named)

    def _tagged(self, turn: Turn) -> Name | None:
        name = turn.tag.speaker.name if turn.tag else None
        return self._story.who(name) if name else None

    def _is_candidate(self, who: Name) -> bool:
        """Places and things have names too, so one that never speaks must look like a person."""
        if who.title == "the" or who == FIRST_PERSON:
            return self._n_tags[who] > 0
        return bool(self._n_tags[who] or who.title or self._story.characters[who].gender)

    def _span(self, turn: Turn) -> tuple[int, int]:
        first, last = turn.quotes[0], turn.quotes[-1]
        return self._offsets[first.paragraph] + first.start, self._offsets[
            last.paragraph
        ] + last.end

    def _all_events(self) -> Iterator[_Event]:
        tags = {id(turn.tag.speaker) for turn in self._turns if turn.tag}
        seen = [
            (offset + one.start, one.name, "tag" if id(one) in tags else _role(one))
            for offset, mentions in zip(self._offsets, self._story.mentions, strict=False)
            for one in mentions
            if one.name
        ]
        for turn in self._turns:
            start, _ = self._span(turn)
            seen += [(start, name, "called") for name in turn.called]
            seen += [(start, name, "spoken of") for name in turn.spoken_of]
        for at, name, kind in seen:
            if self._is_candidate(who := self._story.who(name)):
                yield _Event(at, who, kind)

    def _nearby(self, turn: Turn) -> dict[Name, Features]:
        """Each kind of mention before and after the turn, weighted by its distance."""
        start, end = self._span(turn)
        low, high = self._chapter_span(turn)
        first = bisect_left(self._places, start - _REACH)
        last = bisect_right(self._places, end + _REACH // 2)
        own = turn.tag.speaker if turn.tag else None
        own_at = {self._offsets[q.paragraph] + own.start for q in turn.quotes} if own else set()
        found: dict[Name, Features] = defaultdict(lambda: defaultdict(float))
        for event in self._events[first:last]:
            if event.at in own_at and event.kind == "tag":
                continue
            side = "before" if event.at < start else "after"
            distance = max(start - event.at, event.at - end, 0)
            weight = 1.0 if low <= event.at < high else 0.1
            features = found[event.who]
            features[f"{event.kind} far"] += weight * math.exp(-distance / _FAR) / 4
            if distance < 5 * _NEAR:
                features[f"{event.kind} {side}"] += weight * math.exp(-distance / _NEAR)
        return found

    def _chapter_span(self, turn: Turn) -> tuple[int, int]:
        at = bisect_right(self._chapter_starts, turn.quotes[0].paragraph)
        first, last = [0, *self._chapter_starts, len(self._story.paragraphs)][at : at + 2]
        return self._offsets[first], self._offsets[last]

    def _latest(self, turn: Turn, gender: Gender) -> list[Name]:
        """The last two subjects of the narration that a pronoun of this gender could mean."""
        last, latest = bisect_left(self._places, self._span(turn)[0]), []
        for event in reversed(self._events[max(0, last - 200) : last]):
            suits = not gender or self._story.characters[event.who].gender == gender
            if suits and event.kind in ("tag", "subject") and event.who not in latest:
                latest.append(event.who)
        return latest[:2]

    def _around(self, index: int) -> dict[str, list[Mention]]:
        """The mentions in the narration on each side of a turn, up to the neighbouring turns."""
        turn, mentions = self._turns[index], self._story.mentions
        first, last = turn.quotes[0], turn.quotes[-1]
        before = self._turns[index - 1].quotes[-1] if index else None
        after = self._turns[index + 1].quotes[0] if index + 1 < len(self._turns) else None
        tags = [x.tag.speaker for x in self._turns[max(0, index - 1) : index + 2] if x.tag]

        def within(paragraph: int, start: int = 0, end: float = math.inf) -> list[Mention]:
            if before and before.paragraph == paragraph:
                start = max(start, before.end)
            if after and after.paragraph == paragraph:
                end = min(end, after.start)
            found = mentions[paragraph] if 0 <= paragraph < len(mentions) else []
            return [x for x in found if start <= x.start < end and not any(x is t for t in tags)]

        around = {
            "ahead": within(first.paragraph, end=first.start),
            "behind": within(first.paragraph, first.end) if first is not last else [],
        }
        around["behind"] = around["behind"] or within(last.paragraph, last.end)
        if not before or before.paragraph < first.paragraph:
            spoke = before is not None and before.paragraph == first.paragraph - 1
            around["last turn" if spoke else "above"] = within(first.paragraph - 1)
        if not after or after.paragraph > last.paragraph:
            speaks = after is not None and after.paragraph == last.paragraph + 1
            around["next turn" if speaks else "below"] = within(last.paragraph + 1)
        return around

    def _in_narration(self, index: int) -> Iterator[tuple[Name, str]]:
        for place, mentions in self._around(index).items():
            subjects = [x for x in mentions if x.subject and (x.kind != "description" or x.gender)]
            for one in mentions:
                if one.name:
                    yield one.name, f"{_role(one)} {place}"
            for order, ends in ("first", subjects[:1]), ("last", subjects[-1:]):
                yield from ((x.name, f"{order} subject {place}") for x in ends if x.name)
            if names := [x.name for x in subjects if x.name and x.kind == "name"]:
                yield names[-1], f"last name {place}"

    def _acting_gender(self, index: int) -> Gender:
        """The gender of a pronoun that acts in the turn's own paragraph, as in "She smiled"."""
        around = self._around(index)
        ahead, behind = ([x for x in around[side] if x.subject] for side in ("ahead", "behind"))
        acting = (x for x in (*ahead[::-1], *behind) if x.kind != "description" or x.gender)
        return next((x.gender for x in acting), "")

    def _in_speech(self, index: int) -> Iterator[tuple[Name, str]]:
        for step in range(-3, 4):
            if not 0 <= index + step < len(self._turns):
                continue
            turn = self._turns[index + step]
            near, far = sorted((turn.quotes[0].paragraph, self._turns[index].quotes[0].paragraph))
            if far - near > abs(step) + 2:
                continue
            yield from ((name, f"called {step:+}") for name in turn.called)
            if abs(step) < 2:
                yield from ((name, f"spoken of {step:+}") for name in turn.spoken_of)
            if step and turn.tag and turn.tag.speaker.name:
                yield turn.tag.speaker.name, f"tag {step:+}"

    def _setting(self, index: int, kind: str) -> tuple[str, ...]:
        turn, paragraphs = self._turns[index], self._story.paragraphs
        if not index or self._span(self._turns[index - 1])[0] < self._chapter_span(turn)[0]:
            return ("new chapter",)
        before = self._turns[index - 1]
        first, last = turn.quotes[0], before.quotes[-1]
        between = sum(map(len, paragraphs[last.paragraph + 1 : first.paragraph]))
        if first.paragraph == last.paragraph:
            gap = "same paragraph" if first.start - last.end > 3 else "back to back"
        elif between:
            gap = "short gap" if between < 200 else "gap" if between < 1000 else "long gap"
        elif first.start:
            gap = "after narration"
        else:
            gap = "reply" if len(paragraphs[last.paragraph]) - last.end < 80 else "late reply"
        setting = [gap, f"{kind}: {gap}"]
        ending = paragraphs[last.paragraph][last.start : last.end].rstrip("\"'”’ ")[-1:]
        setting += ["after a question"] if ending == "?" else []
        verb = turn.tag.verb if turn.tag else ""
        setting += ["goes on"] if _GOES_ON.match(verb) else []
        setting += ["answers"] if _ANSWERS.match(verb) else []
        return tuple(setting)


def _role(mention: Mention) -> str:
    return "owner" if mention.possessive else "subject" if mention.subject else "object"
