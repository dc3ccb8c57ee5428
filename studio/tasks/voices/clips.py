"""Cutting recordings into transcribed clips of one speaker, for an extended clone.

A recording is streamed three times: to find its speech, its speakers, and the chosen clips. Only
its cleanest stretches get past the first pass, so memory does not grow with its length.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np

from studio.actions import Action
from studio.audio import quality, stretches
from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.window import MARGIN_S, MAX_S, Span
from studio.context import Context, Notice
from studio.engines.base import MAX_TRAINING_S
from studio.errors import BadInput
from studio.library.voice_results import Clip, Result, wav_bytes
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio
from studio.tasks.voices.recording import RATE, Recording, duration_text, read_recording
from studio.tasks.voices.speakers import Speakers, find_speakers
from studio.text.compare.alignment import units
from studio.text.transcript import Word

# The reference is learnt from too, so it has its share of the engine's limit.
MAX_SPEECH_S = MAX_TRAINING_S - MAX_S
MAX_CLIP_CHARS = 1000
SHORTEST_S = 1.0

_LONGEST_S = 12.0
# How much of a recording's speech is examined. The excess allows for what will be dropped.
_EXAMINED_S = 2 * MAX_TRAINING_S
# Clips are transcribed together, about this much at a time, with a gap between them.
_BATCH_S, _GAP_S = 90.0, 1.0
# A segment is noisy if its SNR is under _NOISY_DB, or if it is both under _DOUBTFUL_DB and more
# than _WORSE_DB below the recording's median.
_NOISY_DB, _DOUBTFUL_DB, _WORSE_DB = 14, 25, 10
_CLIPPED = 0.01
# Words are unclear below this mean confidence, or at an implausible number of words a second.
_CONFIDENCE, _WORDS_PER_S = 0.6, (0.6, 9.0)
# The distance kept from another speaker, since the change is found only roughly.
_CLEARANCE_S = 0.2


@dataclass(frozen=True)
class Source:
    """A file to learn from. The last two fields are as in `library.voice_results.Upload`."""

    path: Path
    name: str
    speaker: int | None = None
    reference_at_s: float | None = None


def sources_of(paths: Sequence[Path], speaker: int | None = None) -> list[Source]:
    """`speaker` is whom to learn from in the first file."""
    return [Source(path, path.name, None if at else speaker) for at, path in enumerate(paths)]


class SpeakerUnknown(BadInput):
    """Nobody in a recording sounds like the voice. `speakers` describes those to choose from."""

    speakers: tuple[str, ...] = ()


class ClipCutter:
    """Adds clips to those of `base`. It stores nothing: `wavs` has the files of the new clips."""

    def __init__(self, studio: Studio, reference: Audio, language: str, base: Result) -> None:
        self._studio, self._reference, self._language = studio, reference, language
        self._clips = {clip.id: clip for clip in base.clips}
        self._notices: list[Notice] = []
        self._dropped_s: Counter[str] = Counter()
        self._n_usable = 0
        self.wavs: dict[Clip, bytes] = {}

    @property
    def room_s(self) -> float:
        return MAX_SPEECH_S - sum(clip.seconds for clip in self._clips.values())

    @property
    def is_full(self) -> bool:
        return self.room_s < _LONGEST_S

    def cut(self, sources: Sequence[Source], context: Context) -> Result:
        """A recording that cannot be used is left out with a notice, unless none can be used."""
        errors = []
        for number, source in enumerate(sources):
            step = context.child(number / len(sources), (number + 1) / len(sources))
            if self.is_full:
                message = f"{source.name} was not used, since the voice has its ten minutes."
                self._notices.append(Notice("recording_left_out", message))
                continue
            try:
                self._add(source, step)
            except BadInput as error:
                errors.append(error)
                message = f"{source.name} was not used. {error.message}"
                self._notices.append(Notice("recording_left_out", message))
        if errors and not self._n_usable:
            raise errors[0]
        notices = dict.fromkeys([*self._notices, *self._dropped()])
        context.notify(*notices)
        notes = tuple(notice.message for notice in notices)
        return Result(clips=tuple(self._clips.values()), notes=notes)

    def _add(self, source: Source, context: Context) -> None:
        recording = read_recording(self._studio, source.path, source.name, context.child(0, 0.1))
        regions = self._to_examine(recording, source.reference_at_s)
        step = context.child(0.1, 0.3)
        speakers = find_speakers(self._studio.models, recording, regions, step, self._reference)
        speaker = self._choose(source, speakers)
        self._notices += speakers.unchecked()
        others = [turn[:2] for turn in speakers.turns if turn.speaker != speaker]
        self._drop("that is someone else's", stretches.duration(others))
        spans = self._quiet(recording, list(_spans(recording, speakers, speaker)))
        n_before, left_s = self._n_usable, stretches.duration(spans)
        wanted_s, read_s = min(left_s, self.room_s), 0.0
        audio = stretches.read(decode_stream(source.path, RATE, name=source.name), spans)
        for batch in _batches(audio):
            done = min(1.0, read_s / wanted_s)
            context.report(0.3 + 0.7 * done, f"Transcribing {source.name}")
            self._add_clips(batch, Context(parent=context))
            read_s += sum(part.seconds for part in batch)
            if self.is_full:
                break
        unexamined_s = recording.speech_s - stretches.duration(regions)
        self._drop("beyond the limit of ten minutes", unexamined_s + left_s - read_s)
        if self._n_usable == n_before:
            raise BadInput(
                f"{source.name} has no clear stretch of speech to learn from. "
                "Record whole sentences in a quieter room."
            )

    def _to_examine(self, recording: Recording, reference_at_s: float | None) -> list[Span]:
        regions = list(stretches.split(recording.profile, recording.regions, _LONGEST_S))
        chosen = set(stretches.cleanest(recording.profile, regions, _EXAMINED_S))
        if (at_s := reference_at_s) is not None:
            chosen |= {(a, b) for a, b in regions if b > at_s and a < at_s + MAX_S}
        return sorted(chosen)

    def _choose(self, source: Source, speakers: Speakers) -> int:
        if source.reference_at_s is not None:
            speaker, why = speakers.at(source.reference_at_s + 1), "who speaks the reference"
        elif source.speaker is not None:
            speaker, why = speakers.require(source.speaker, source.name), "whom you chose"
            if speaker != speakers.match:
                message = (
                    f"Speaker {speaker} of {source.name} does not sound like this voice's "
                    "reference. If they are two people, the result is a mix of both."
                )
                self._notices.append(Notice("speaker_differs", message))
        elif speakers.match:
            speaker, why = speakers.match, "who sounds like this voice"
        else:
            error = SpeakerUnknown(
                f"Nobody in {source.name} sounds like this voice. If it is the same person, "
                f"choose the speaker. {'. '.join(speakers.describe())}.",
                Action("hint", "To choose, put that file first and add `--speaker N`."),
            )
            error.speakers = tuple(speakers.describe())
            raise error
        if len(speakers.numbers) > 1:
            message = f"{speakers.summary(source.name)} Only speaker {speaker}, {why}, was used."
            self._notices.append(Notice("several_speakers", message))
        return speaker

    def _quiet(self, recording: Recording, spans: Sequence[Span]) -> list[Span]:
        ratios_db = [stretches.signal_to_noise_db(recording.profile, span) for span in spans]
        least_db = max(_NOISY_DB, min(_DOUBTFUL_DB, median(ratios_db or [0]) - _WORSE_DB))
        kept = [span for span, db in zip(spans, ratios_db, strict=True) if db >= least_db]
        self._drop("that is noisy", stretches.duration(spans) - stretches.duration(kept))
        return kept

    def _add_clips(self, batch: Sequence[Audio], context: Context) -> None:
        cleaned = [quality.preprocess(raw) for raw in batch]
        for raw, audio, words in zip(batch, cleaned, self._words(cleaned, context), strict=True):
            text = " ".join("".join(word.text for word in words).split())
            if quality.clipped_share(raw) > _CLIPPED:
                self._drop("that is distorted", audio.seconds)
            elif not _is_clear(text, words, audio.seconds):
                self._drop("whose words are unclear", audio.seconds)
            elif audio.seconds > self.room_s:
                self._drop("beyond the limit of ten minutes", audio.seconds)
            else:
                self._n_usable += 1
                clip = Clip.of(wav := wav_bytes(audio), text, audio.seconds)
                if clip.id not in self._clips:
                    self._clips[clip.id], self.wavs[clip] = clip, wav

    def _words(self, batch: Sequence[Audio], context: Context) -> list[list[Word]]:
        """The words of each clip, fillers included. Each belongs to the clip nearest its end."""
        gap = Audio.silence(_GAP_S, RATE)
        joined = Audio.join(part for audio in batch for part in (audio, gap))
        heard = transcribe(
            self._studio,
            joined,
            language=self._language,
            words=True,
            verbatim=True,
            context=context,
        )
        edges_s = np.cumsum([audio.seconds + _GAP_S for audio in batch])[:-1] - _GAP_S / 2
        words: list[list[Word]] = [[] for _ in batch]
        for segment in heard.segments:
            for word in segment.words:
                words[np.searchsorted(edges_s, word.end_s)].append(word)
        return words

    def _drop(self, reason: str, seconds: float) -> None:
        self._dropped_s[reason] += round(max(0.0, seconds))

    def _dropped(self) -> list[Notice]:
        parts = [f"{duration_text(s)} {why}" for why, s in self._dropped_s.most_common() if s]
        return [Notice("speech_left_out", f"Speech left out: {'; '.join(parts)}.")] if parts else []


def _spans(recording: Recording, speakers: Speakers, speaker: int) -> Iterator[Span]:
    """The speaker's stretches, with a margin where they border on a pause."""
    pause_edges_s = {edge_s for region in recording.regions for edge_s in region}
    changes_s = {s for turn in speakers.turns if turn.speaker != speaker for s in turn[:2]}

    def margin_s(edge_s: float) -> float:
        if edge_s in changes_s:
            return -_CLEARANCE_S
        return MARGIN_S if edge_s in pause_edges_s else 0.0

    for run in speakers.runs(speaker):
        for start_s, end_s in stretches.join(run, _LONGEST_S):
            if end_s - start_s >= SHORTEST_S + 2 * _CLEARANCE_S:
                yield max(0.0, start_s - margin_s(start_s)), end_s + margin_s(end_s)


def _batches(clips: Iterable[Audio]) -> Iterator[list[Audio]]:
    batch: list[Audio] = []
    for clip in clips:
        if clip.seconds >= SHORTEST_S:
            batch.append(clip)
        if sum(one.seconds for one in batch) >= _BATCH_S:
            yield batch
            batch = []
    if batch:
        yield batch


def _is_clear(text: str, words: Sequence[Word], seconds: float) -> bool:
    slowest, fastest = _WORDS_PER_S
    confidences = [word.probability for word in words if word.probability is not None]
    return (
        slowest <= len(units(text)) / seconds <= fastest
        and len(text) <= MAX_CLIP_CHARS
        and fmean(confidences or [1]) >= _CONFIDENCE
    )
