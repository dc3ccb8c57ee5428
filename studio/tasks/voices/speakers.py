"""Who speaks when in a recording, so that no clone is learnt from two people.

The speaker model does this if it can be had. Otherwise pitch does, which separates only a low voice
from a high one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from studio.actions import Action
from studio.audio import stretches
from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.pitch import median_pitch_hz
from studio.audio.resample import resample
from studio.audio.window import Span, speech_seconds
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Progress
from studio.engines.protocols.asr import RATE, Source
from studio.engines.protocols.diarisation import Diarised, Diariser, DiariseRequest
from studio.errors import BadInput, ModelUnavailable
from studio.models.facade import Models
from studio.tasks.voices.recording import Recording

_MODEL = "campplus"
_MESSAGE = "Checking who speaks"
# The speaker model labels slices of about a word's length.
_SLICE_S = 0.3
# Pitch is measured on phrases of up to this length. The shorter ones do not define a speaker.
_PHRASE_S, _SHORTEST_PHRASE_S = 4.0, 0.9
# By pitch, two groups of phrases are two people only if each has this much speech, their pitches
# differ by this ratio and by this many standard deviations, and the boundary lies between them.
_LEAST_S, _RATIO, _DEVIATIONS, _BOUNDARY_HZ = 1.5, 1.45, 4.0, 165


class Turn(NamedTuple):
    """Speech without a pause by one speaker. Speakers count from 1, in order of appearance."""

    start_s: float
    end_s: float
    speaker: int


@dataclass(frozen=True)
class Speakers:
    """The speakers in the parts of a recording that were examined."""

    turns: tuple[Turn, ...]
    by_pitch: bool
    # The speaker who sounds like the known voice, if any does.
    match: int | None = None

    @property
    def numbers(self) -> list[int]:
        return sorted({turn.speaker for turn in self.turns})

    @property
    def main(self) -> int:
        """Whoever speaks the most."""
        return max(self.numbers, key=lambda speaker: stretches.duration(self.regions(speaker)))

    def regions(self, speaker: int) -> list[Span]:
        return [(turn.start_s, turn.end_s) for turn in self.turns if turn.speaker == speaker]

    def runs(self, speaker: int) -> list[list[Span]]:
        """A speaker's regions, in groups that nobody else interrupts."""
        groups = groupby(self.turns, lambda turn: turn.speaker)
        return [[turn[:2] for turn in run] for who, run in groups if who == speaker]

    def first_run(self, from_s: float, least_s: float, speaker: int | None = None) -> list[Turn]:
        """The first uninterrupted turns with this much speech after `from_s`. Empty if none."""
        later = (turn for turn in self.turns if turn.end_s > from_s)
        for who, group in groupby(later, lambda turn: turn.speaker):
            run = list(group)
            seconds = speech_seconds((turn[:2] for turn in run), from_s, math.inf)
            if speaker in (None, who) and seconds >= least_s:
                return run
        return []

    def at(self, seconds: float) -> int:
        """Who speaks at this time, or else next."""
        return next((t for t in self.turns if t.end_s > seconds), self.turns[-1]).speaker

    def describe(self) -> list[str]:
        described = []
        for speaker in self.numbers:
            regions = self.regions(speaker)
            total, first = stretches.duration(regions), regions[0][0]
            described.append(f"Speaker {speaker}: {total:.0f} s of speech, first at {first:.1f} s")
        return described

    def require(self, speaker: int, name: str) -> int:
        if speaker not in self.numbers:
            raise BadInput(f"{name} has no speaker {speaker}. {'. '.join(self.describe())}.")
        return speaker

    def summary(self, name: str) -> str:
        speak = "seem to speak" if self.by_pitch else "speak"
        return f"{len(self.numbers)} people {speak} in {name}."

    def unchecked(self) -> list[Notice]:
        if not self.by_pitch:
            return []
        message = (
            "The speaker model, CAM++, is not downloaded, so speakers were compared by pitch "
            "alone. A second person with a similar pitch would not have been noticed."
        )
        return [Notice("speakers_by_pitch", message, Action("download", _MODEL))]


def find_speakers(
    models: Models,
    recording: Recording,
    regions: Sequence[Span],
    context: Context,
    known: Audio | None = None,
) -> Speakers:
    """Examine these regions of speech. `known` is a voice to look for among the speakers."""
    if card := speaker_model(models, context):
        return _by_model(models, card, recording, regions, known, context)
    phrases = list(stretches.split(recording.profile, regions, _PHRASE_S))
    pitches: list[float | None] = []
    for audio in stretches.read(decode_stream(recording.path, RATE, name=recording.name), phrases):
        context.report(len(pitches) / len(phrases), _MESSAGE)
        pitches.append(median_pitch_hz(audio))
    return by_pitch(phrases, pitches, median_pitch_hz(resample(known, RATE)) if known else None)


def speaker_model(models: Models, context: Context) -> Card | None:
    """The model, downloaded now if need be. A download that failed is not tried again unasked."""
    card = models.card(_MODEL)
    if not models.is_ready(card) and (job := models.pulling(card)) and job.state == "failed":
        return None
    try:
        return models.prepare(models.select("diarise", model=_MODEL), context).card
    except ModelUnavailable:
        return None


def _by_model(
    models: Models,
    card: Card,
    recording: Recording,
    regions: Sequence[Span],
    known: Audio | None,
    context: Context,
) -> Speakers:
    slices = [
        (number, span)
        for number, (start_s, end_s) in enumerate(regions)
        for span in pairwise(
            np.linspace(start_s, end_s, 1 + max(1, round((end_s - start_s) / _SLICE_S))).tolist()
        )
    ]
    request = DiariseRequest(
        Source(recording.path.absolute(), recording.name, recording.profile.seconds),
        np.array([span for _, span in slices]),
        np.diff([-1, *(number for number, _ in slices)]) > 0,
        known=(resample(known, RATE),) if known else (),
    )
    found = Diarised([], {})
    with models.call(card, Diariser.diarise, request, context=context) as outputs:
        for output in outputs:
            if isinstance(output, Progress):
                context.report(output.fraction, _MESSAGE)
            elif isinstance(output, Diarised):
                found = output
    turns = []
    labelled = zip(slices, found.speakers, strict=True)
    for (_, speaker), group in groupby(labelled, lambda pair: (pair[0][0], pair[1])):
        spans = [span for (_, span), _ in group]
        turns.append(Turn(spans[0][0], spans[-1][1], speaker + 1))
    return Speakers(tuple(turns), False, next((speaker + 1 for speaker in found.matches), None))


def by_pitch(
    phrases: Sequence[Span], pitches_hz: Sequence[float | None], known_hz: float | None = None
) -> Speakers:
    """Label phrases by their median pitch. One with no pitch goes with the phrase before it."""
    measured = [
        (math.log(hz), end_s - start_s)
        for (start_s, end_s), hz in zip(phrases, pitches_hz, strict=True)
        if hz and end_s - start_s >= _SHORTEST_PHRASE_S
    ]
    centres = _pitch_centres(sorted(measured))

    def nearest(hz: float) -> float:
        return min(centres, key=lambda centre: abs(math.log(centre / hz)))

    numbers: dict[float, int] = {}
    turns, speaker = [], 1
    for phrase, hz in zip(phrases, pitches_hz, strict=True):
        if hz and centres:
            speaker = numbers.setdefault(nearest(hz), len(numbers) + 1)
        turns.append(Turn(*phrase, speaker))
    if not (known_hz and centres):
        return Speakers(tuple(turns), True)
    closest = nearest(known_hz)
    match = None if _far_apart(*sorted((closest, known_hz))) else numbers[closest]
    return Speakers(tuple(turns), True, match)


def _pitch_centres(measured: Sequence[tuple[float, float]]) -> list[float]:
    """Each speaker's pitch in hertz, from sorted pairs of a log pitch and a duration."""
    if not measured:
        return []
    logs, lengths_s = np.array(measured).T
    splits = []
    for at in range(1, len(logs)):
        if min(lengths_s[:at].sum(), lengths_s[at:].sum()) >= _LEAST_S:
            low, high = (np.average(logs[s], weights=lengths_s[s]) for s in np.s_[:at, at:])
            errors = np.concatenate([logs[:at] - low, logs[at:] - high])
            splits.append((math.sqrt(np.average(errors**2, weights=lengths_s)), low, high))
    if splits:
        deviation, low, high = min(splits)
        if high - low >= _DEVIATIONS * deviation and _far_apart(math.exp(low), math.exp(high)):
            return [math.exp(low), math.exp(high)]
    return [math.exp(np.average(logs, weights=lengths_s))]


def _far_apart(low_hz: float, high_hz: float) -> bool:
    return high_hz >= _RATIO * low_hz and low_hz < _BOUNDARY_HZ < high_hz
