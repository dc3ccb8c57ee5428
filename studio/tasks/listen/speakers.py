"""Who said what: finding the speakers in a transcript, and a sample of one of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.engines.base import Call, Progress
from studio.engines.protocols.asr import RATE, Source
from studio.engines.protocols.diarisation import Diarised, Diariser, DiariseRequest
from studio.errors import BadInput, NotFound, StorageError
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.segments import ends_sentence, timed_words
from studio.text.transcript.speakers import by_speaker, numbered_speaker, speakers_of
from studio.workers.stream import Stream

MAX_SPEAKERS = 20

# A sample is taken from this much of a speaker's longest turns.
_SAMPLE_S, _TURN_S, _BETWEEN_S = 90.0, 30.0, 0.5
# A word's last consonants often sound for a quarter of a second after Whisper's time for its end.
_PADDING_S, _CLEARANCE_S = 0.4, 0.1


def speaker_count(speakers: int | str) -> int | None:
    """None for `auto`."""
    if (text := str(speakers).strip().lower()) == "auto":
        return None
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_SPEAKERS):
        raise BadInput(
            f"Speakers must be auto, or a number from 1 to {MAX_SPEAKERS}, not {text[:20]!r}."
        )
    return int(text)


class Diarisation:
    """The model is here once this is made. `known` takes the place of the library's voices."""

    def __init__(
        self, studio: Studio, speakers: int | str, known: Mapping[str, Audio] | None = None
    ) -> None:
        self._studio, self._count, self._known = studio, speaker_count(speakers), known
        self._card = studio.models.prepare(studio.models.select("diarise", model="campplus")).card
        self._stream: Stream[Progress | Diarised] | None = None
        self._call = Call()
        self.transcript = Transcript(())
        self.notices: list[str] = []
        # The name of the known voice that a speaker sounds like.
        self.voice_matches: dict[str, str] = {}

    def run(self, source: Source, transcript: Transcript) -> Iterator[Progress]:
        """Afterwards `transcript` has the same words, in lines of one speaker each."""
        self.transcript = transcript
        words = [word for segment in transcript.segments for word in timed_words(segment)]
        if not words:
            return
        known = dict(_own_voices(self._studio)) if self._known is None else self._known
        request = DiariseRequest(
            source,
            np.array([(word.start_s, word.end_s) for word in words]),
            np.array([True, *(ends_sentence(word.text) for word in words[:-1])]),
            self._count,
            tuple(resample(audio, RATE) for audio in known.values()),
        )
        with self._studio.models.call(self._card, Diariser.diarise, request) as self._stream:
            self._call.check()
            for output in self._stream:
                if isinstance(output, Progress):
                    yield replace(output, message="Finding the speakers")
                elif isinstance(output, Diarised):
                    self._apply(output, list(known))

    def cancel(self) -> None:
        self._call.cancel()
        if self._stream:
            self._stream.cancel()

    def _apply(self, found: Diarised, known: Sequence[str]) -> None:
        lines = tuple(by_speaker(self.transcript.segments, map(numbered_speaker, found.speakers)))
        self.transcript = replace(self.transcript, segments=lines)
        self.voice_matches = {numbered_speaker(n): known[at] for n, at in found.matches.items()}
        if self._count and (n_found := len(speakers_of(lines))) < self._count:
            self.notices.append(f"Of {self._count} speakers, only {n_found} could be told apart.")


def _own_voices(studio: Studio) -> Iterator[tuple[str, Audio]]:
    voices = studio.library.voices
    for voice in voices.all():
        # A blend has no recording, and a damaged one is told of when it is used.
        with suppress(StorageError):
            yield voice.name, voices.reference(voice, "").audio


def turns_of(segments: Sequence[Segment], speaker: str) -> list[tuple[float, float]]:
    """Where to take a sample of a speaker: the longest turns, in order of time."""
    runs = (list(run) for name, run in groupby(segments, lambda s: s.speaker) if name == speaker)
    spans = [(run[0].start_s, min(run[-1].end_s, run[0].start_s + _TURN_S)) for run in runs]
    spans.sort(key=lambda span: span[0] - span[1])
    before_s = np.cumsum([0, *(end_s - start_s for start_s, end_s in spans)])
    return sorted(spans[: np.searchsorted(before_s, _SAMPLE_S)])


def sample(recording: Path, segments: Sequence[Segment], speaker: str) -> Audio:
    """The speaker alone, from a stored recording."""
    parts = []
    try:
        with soundfile.SoundFile(recording) as sound:
            rate = sound.samplerate
            for start_s, end_s in turns_of(segments, speaker):
                others = [one for one in segments if one.speaker != speaker]
                # Room around the words, unless another speaker is as near as that.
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
