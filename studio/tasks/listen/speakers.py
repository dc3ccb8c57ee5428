"""Speaker diarisation of a transcript, and extracting a sample of one speaker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.audio.resample import resample
from studio.audio.window import Span
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE, Source
from studio.engines.protocols.diarisation import Diarised, Diariser, DiariseRequest
from studio.errors import BadInput, ModelUnavailable, NotFound, StorageError, StudioError
from studio.library.voices import Voices
from studio.models.facade import Models
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.segments import ends_sentence, punctuated_words
from studio.text.transcript.speakers import by_speaker, numbered_speaker, speakers_of

MAX_SPEAKERS = 20
# The label of whoever speaks most into the microphone during a call.
YOU = "You"

# A sample's total length, the most that it takes from one turn, and the gap between turns.
_SAMPLE_S, _TURN_S, _BETWEEN_S = 90.0, 30.0, 0.5
# Padding around a turn, since final consonants often last 0.25 s past Whisper's end time; and the
# distance kept from other speakers.
_PADDING_S, _CLEARANCE_S = 0.4, 0.1


def speaker_count(speakers: int | str) -> int | None:
    """Parse a number of speakers. `auto` gives None."""
    if (text := str(speakers).strip().lower()) == "auto":
        return None
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_SPEAKERS):
        raise BadInput(
            f"Speakers must be auto, or a number from 1 to {MAX_SPEAKERS}, not {text[:20]!r}."
        )
    return int(text)


@dataclass(frozen=True)
class Speakers:
    """The result of diarisation: the same words, in segments of one speaker each."""

    transcript: Transcript
    # Maps a speaker's label to the name of the known voice that matches it.
    voice_matches: dict[str, str]


@dataclass(frozen=True)
class Diarisation:
    """A diarisation that is ready to run. Speakers are matched against the `known` voices."""

    models: Models
    card: Card
    count: int | None
    known: Sequence[tuple[str, Audio | Samples]]

    def run(
        self,
        source: Source,
        transcript: Transcript,
        context: Context,
        own_turns: Sequence[Span] = (),
    ) -> Speakers:
        """With `own_turns`, the two ends of a call are diarised apart, and the user is `YOU`."""
        spans, opens = word_times(transcript.segments)
        if not len(spans):
            return Speakers(transcript, {})
        ends = self._ends(within(spans, own_turns))
        # The speakers of all ends are numbered in one series.
        numbers, first, done = np.zeros(len(spans), int), 0, 0.0
        matched: dict[str, int] = {}
        for words, count in ends:
            part = context.child(done, done := min(1.0, done + float(words.mean())))
            found = self.diarise(source, spans[words], opens[words], count, part)
            numbers[words] = np.add(found.speakers, first)
            for speaker, at in found.matches.items():
                matched.setdefault(self.known[at][0], first + speaker)
            first += max(found.speakers) + 1
        user = int(np.bincount(numbers[ends[0][0]]).argmax()) if len(ends) > 1 else -1
        others = (number for number in dict.fromkeys(numbers.tolist()) if number != user)
        names = {number: numbered_speaker(at) for at, number in enumerate(others)} | {user: YOU}
        lines = tuple(by_speaker(transcript.segments, map(names.__getitem__, numbers.tolist())))
        if self.count and (n_found := len(speakers_of(lines))) < self.count:
            message = f"Of {self.count} speakers, only {n_found} could be told apart."
            context.notify(Notice("fewer_speakers", message))
        matches = {names[number]: name for name, number in matched.items()}
        return Speakers(replace(transcript, segments=lines), matches)

    def diarise(
        self,
        source: Source,
        spans: NDArray[np.float64],
        opens: NDArray[np.bool_],
        count: int | None,
        context: Context,
    ) -> Diarised:
        known = (resample(v, RATE) if isinstance(v, Audio) else v for _, v in self.known)
        request = DiariseRequest(source, spans, opens, count, tuple(known))
        with self.models.call(self.card, Diariser.diarise, request, context=context) as stream:
            for output in stream:
                if isinstance(output, Diarised):
                    found = output
                else:
                    context.report(output.fraction, "Finding the speakers")
        return found

    def _ends(self, own: NDArray[np.bool_]) -> list[tuple[NDArray[np.bool_], int | None]]:
        """The words and the number of speakers at each end, the user's first.

        If only one end spoke, as when all are in one room, nothing shows who the user is.
        """
        if own.all() or not own.any() or self.count == 1:
            return [(np.ones(len(own), bool), self.count)]
        return [(own, 1), (~own, self.count - 1)] if self.count else [(own, None), (~own, None)]


def word_times(segments: Sequence[Segment]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each word's start and end, and whether it begins a sentence."""
    words = [word for segment in segments for word in punctuated_words(segment)]
    spans = np.array([(word.start_s, word.end_s) for word in words]).reshape(-1, 2)
    return spans, np.array([True, *(ends_sentence(word.text) for word in words)])[:-1]


def within(spans: NDArray[np.float64], turns: Sequence[Span]) -> NDArray[np.bool_]:
    """Whether the middle of each span is in one of the turns, which are in time order."""
    starts_s, ends_s = np.array([(-1.0, -1.0), *turns]).T
    middles_s = spans.mean(axis=1)
    return np.asarray(middles_s <= ends_s[np.searchsorted(starts_s, middles_s, "right") - 1])


def unlabelled_notice(error: StudioError) -> Notice:
    message = f"The speakers were not labelled. {error.message}"
    return Notice("speakers_unknown", message, error.action)


def prepare_diarisation(
    studio: Studio, speakers: int | str, context: Context, known: Mapping[str, Audio] | None = None
) -> Diarisation:
    """Download the model if needed. `known` defaults to the remembered speakers and the clones."""
    models, count = studio.models, speaker_count(speakers)
    try:
        card = models.prepare(models.select("diarise", model="campplus"), context).card
    except ModelUnavailable as error:
        message = f"The model that tells speakers apart is not available. {error.message}"
        raise ModelUnavailable(message, error.action) from error
    if known is not None:
        return Diarisation(models, card, count, list(known.items()))
    remembered = studio.library.remembered_speakers.embeddings()
    return Diarisation(models, card, count, [*remembered, *_own_voices(studio.library.voices)])


def _own_voices(voices: Voices) -> Iterator[tuple[str, Audio]]:
    for voice in voices.all():
        # Skip blends, which have no recording, and damaged clones, which are reported when used.
        with suppress(StorageError):
            yield voice.name, voices.reference(voice, "").audio


def turns_of(segments: Sequence[Segment], speaker: str) -> list[tuple[float, float]]:
    """The start and end of a speaker's longest turns, in time order."""
    runs = (list(run) for name, run in groupby(segments, lambda s: s.speaker) if name == speaker)
    spans = [(run[0].start_s, min(run[-1].end_s, run[0].start_s + _TURN_S)) for run in runs]
    spans.sort(key=lambda span: span[0] - span[1])
    before_s = np.cumsum([0, *(end_s - start_s for start_s, end_s in spans)])
    return sorted(spans[: np.searchsorted(before_s, _SAMPLE_S)])


def sample(recording: Path, segments: Sequence[Segment], speaker: str) -> Audio:
    """Audio of one speaker only, cut from a stored recording."""
    parts = []
    try:
        with soundfile.SoundFile(recording) as sound:
            rate = sound.samplerate
            for start_s, end_s in turns_of(segments, speaker):
                others = [one for one in segments if one.speaker != speaker]
                # Pad the turn, but stop short of other speakers.
                before_s = max((s.end_s for s in others if s.start_s < start_s), default=-np.inf)
                after_s = min((s.start_s for s in others if s.start_s > start_s), default=np.inf)
                start_s = max(0.0, start_s - _PADDING_S, before_s + _CLEARANCE_S)
                seconds = max(0.0, min(end_s + _PADDING_S, after_s - _CLEARANCE_S) - start_s)
                sound.seek(min(sound.frames, round(start_s * rate)))
                said = Audio(sound.read(round(seconds * rate), "float32"), rate)
                parts += [said, Audio.silence(_BETWEEN_S, rate)]
    except soundfile.SoundFileError as error:
        raise NotFound("The recording of that transcript is missing or damaged.") from error
    if not parts:
        raise NotFound(f"{speaker} no longer speaks in that transcript. Reload the page.")
    return Audio.join(parts)
