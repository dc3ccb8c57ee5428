"""Speakers in a transcript: their names, and lines that break where the speaker changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from studio.errors import BadInput
from studio.text.lines import clean
from studio.text.transcript import Segment
from studio.text.transcript.segments import continues_word, part_of, punctuated_words

MAX_NAME_CHARS = 32


def numbered_speaker(number: int) -> str:
    """The default label of a speaker. `number` counts from 0."""
    return f"Speaker {number + 1}"


def tidy_name(name: str) -> str:
    name = " ".join(clean(name.encode(errors="ignore").decode()).split())
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise BadInput(f"Give the speaker a name of 1 to {MAX_NAME_CHARS} characters.")
    return name


def speakers_of(segments: Iterable[Segment]) -> list[str]:
    """The speakers' names, in the order in which they first speak."""
    return list(dict.fromkeys(segment.speaker for segment in segments if segment.speaker))


def labelled(segment: Segment) -> str:
    text = segment.text.strip()
    return f"{segment.speaker}: {text}" if segment.speaker else text


def by_speaker(segments: Iterable[Segment], names: Iterable[str]) -> Iterator[Segment]:
    """Label segments, splitting them where the speaker changes. `names` has one name per word."""
    names, speaker = iter(names), ""
    for segment in segments:
        words = punctuated_words(segment)
        own = [next(names) for _ in words]
        # A hidden filler never breaks a line.
        speaking = next((own[at] for at, word in enumerate(words) if not word.hidden), None)
        for at, word in enumerate(words):
            if speaking and (word.hidden or (at and continues_word(word.text))):
                own[at] = speaking
            speaking = own[at]
        if len(set(own)) < 2:
            yield replace(segment, speaker=(speaker := own[0] if own else speaker))
            continue
        for speaker, run in groupby(zip(own, words, strict=True), lambda pair: pair[0]):
            yield replace(part_of(segment, [word for _, word in run]), speaker=speaker)


def main_speakers(segments: Sequence[Segment], spans: Iterable[tuple[float, float]]) -> list[str]:
    """The speaker who overlaps each span most, or else the nearest. Both inputs are sorted."""
    found, first = [], 0
    for start_s, end_s in spans:
        while first + 1 < len(segments) and segments[first + 1].start_s <= start_s:
            first += 1
        shares: dict[str, float] = defaultdict(float)
        for one in map(segments.__getitem__, range(first, len(segments))):
            overlap_s = min(end_s, one.end_s) - max(start_s, one.start_s)
            # The tiny score for distance matters only if no segment overlaps.
            shares[one.speaker] += overlap_s if overlap_s > 0 else 1e-6 / (1 - overlap_s)
            if one.start_s >= end_s:
                break
        found.append(max(shares, key=shares.__getitem__, default=""))
    return found
