"""Speaker diarisation of a transcript, and extracting a sample of one speaker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE, Source
from studio.engines.protocols.diarisation import Diarised, Diariser, DiariseRequest
from studio.errors import BadInput, ModelUnavailable, NotFound, StorageError
from studio.library.voices import Voices
from studio.models.facade import Models
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.segments import ends_sentence, timed_words
from studio.text.transcript.speakers import by_speaker, numbered_speaker, speakers_of

MAX_SPEAKERS = 20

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
    known: Mapping[str, Audio]

    def run(self, source: Source, transcript: Transcript, context: Context) -> Speakers:
        words = [word for segment in transcript.segments for word in timed_words(segment)]
        if not words:
            return Speakers(transcript, {})
        request = DiariseRequest(
            source,
            np.array([(word.start_s, word.end_s) for word in words]),
            np.array([True, *(ends_sentence(word.text) for word in words[:-1])]),
            self.count,
            tuple(resample(audio, RATE) for audio in self.known.values()),
        )
        with self.models.call(self.card, Diariser.diarise, request, context=context) as stream:
            for output in stream:
                if isinstance(output, Diarised):
                    found = output
                else:
                    context.report(output.fraction, "Finding the speakers")
        lines = tuple(by_speaker(transcript.segments, map(numbered_speaker, found.speakers)))
        if self.count and (n_found := len(speakers_of(lines))) < self.count:
            message = f"Of {self.count} speakers, only {n_found} could be told apart."
            context.notify(Notice("fewer_speakers", message))
        names = list(self.known)
        matches = {numbered_speaker(n): names[at] for n, at in found.matches.items()}
        return Speakers(replace(transcript, segments=lines), matches)


def prepare_diarisation(
    studio: Studio, speakers: int | str, context: Context, known: Mapping[str, Audio] | None = None
) -> Diarisation:
    """Download the model if needed. `known` defaults to the user's cloned voices."""
    models, count = studio.models, speaker_count(speakers)
    try:
        card = models.prepare(models.select("diarise", model="campplus"), context).card
    except ModelUnavailable as error:
        message = f"The model that tells speakers apart is not available. {error.message}"
        raise ModelUnavailable(message, error.action) from error
    known = dict(_own_voices(studio.library.voices)) if known is None else known
    return Diarisation(models, card, count, known)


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
