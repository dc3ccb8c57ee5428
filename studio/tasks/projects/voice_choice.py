"""Sharing out stock voices among the speakers of a script."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby

from studio.documents.script import Script
from studio.text.dialogue.gender import gender_of

# Speakers talk together if their turns are at most this far apart.
_NEAR_TURNS = 3
# With this many voices of a gender, it is better to share one than to cast against gender.
_ENOUGH_VOICES = 3


def choose_voices(
    speakers: Iterable[str],
    offered: Mapping[str, str],
    cast: Mapping[str, str],
    script: Script | None,
) -> dict[str, str]:
    """A voice for each of `speakers`. `offered` has the voices' genders, in order of preference.

    `cast` has the voices that are already given, and the narrator's under "". The largest parts
    choose first, so once the voices run out, it is minor parts that share.
    """
    sizes: Counter[str] = Counter()
    for line in script.lines if script else ():
        sizes[line.speaker] += len(line.written)
    together, given = _conversations(script), dict(cast)
    n_voices = Counter(offered.values())

    def cost(speaker: str, voice: str) -> tuple[int, ...]:
        gender = (script.genders.get(speaker) if script else "") or gender_of(speaker)
        unsuited = bool(gender and offered[voice]) and gender != offered[voice]
        holders = [name for name, theirs in given.items() if theirs == voice]
        clash = sum(together[speaker][name] for name in holders)
        # The narrator's voice is free if the script has no narration.
        narrates = "" in holders and (script is None or sizes[""] > 0)
        load = sum(1 + sizes[name] for name in holders)
        first = unsuited and n_voices[gender] >= _ENOUGH_VOICES
        return first, clash, narrates, unsuited, load

    chosen = {}
    for speaker in sorted(speakers, key=lambda name: -sizes[name]) if offered else ():
        chosen[speaker] = given[speaker] = min(offered, key=lambda voice: cost(speaker, voice))
    return chosen


def _conversations(script: Script | None) -> dict[str, Counter[str]]:
    """How often each two speakers talk together. Turns that are nearer count for more."""
    together: dict[str, Counter[str]] = defaultdict(Counter)
    for chapter in script.chapters if script else ():
        turns = [name for name, _ in groupby(x.speaker for x in chapter.lines if x.speaker)]
        for distance in range(1, _NEAR_TURNS + 1):
            for one, other in zip(turns, turns[distance:], strict=False):
                together[one][other] += _NEAR_TURNS + 1 - distance
                together[other][one] += _NEAR_TURNS + 1 - distance
    return together
