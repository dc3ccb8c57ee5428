"""Turning audio and video files into transcripts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from studio.audio.clip import Audio
from studio.audio.decode import probe_seconds
from studio.audio.window import LevelProfile, Span
from studio.context import Notice
from studio.engines.base import Progress
from studio.engines.protocols.asr import (
    Source,
    SpeechFinder,
    Transcriber,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.jobs import OnProgress, ignore_progress
from studio.models.built_in import DETECTOR
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.listen.speakers import Diarisation
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript, chinese
from studio.workers.wire import Priority

# Recognition's share of the progress bar when diarisation follows it.
_WORDS_SHARE = 0.8


def _source(content: Path | Audio, name: str | None, track: int | None = None) -> Source:
    if isinstance(content, Audio):
        return Source(content, seconds=content.seconds)
    return Source(content.absolute(), name, probe_seconds(content, name, track), track)


class Transcription:
    """One file being transcribed. Iterate it for segments as they come; `cancel` from anywhere.

    With diarisation, segments come only once it has finished. Speakers are matched against the
    `known` voices, or else against the library's.
    """

    def __init__(
        self,
        studio: Studio,
        source: Path | Audio,
        options: ListenOptions | None = None,
        *,
        words: bool = False,
        name: str | None = None,
        priority: Priority = "main",
        known: Mapping[str, Audio] | None = None,
    ) -> None:
        options = options or ListenOptions()
        self._source = _source(source, name, options.track)
        self.setup = set_up(studio, "transcribe", options, words or options.speakers is not None)
        self.transcript = Transcript((), self.setup.hints.language)
        self.notices = list(self.setup.notices)
        card, speakers = self.setup.card, options.speakers
        if self.setup.hints.translate and card.rough_translation:
            self.notices.append(
                f"{card.name} is too small to translate well, so check the result against the "
                "speech. Whisper small makes far fewer errors."
            )
        self._search = None if speakers is None else Diarisation(studio, speakers, known)
        request = TranscribeRequest(self._source, self.setup.hints, words or bool(self._search))
        self._stream = studio.models.call(card, Transcriber.transcribe, request, priority)

    @property
    def voice_matches(self) -> dict[str, str]:
        """The name of the known voice that each speaker sounds like, if any."""
        return self._search.voice_matches if self._search else {}

    def __iter__(self) -> Iterator[Segment | Progress]:
        if self._search is None:
            yield from self._words()
            return
        for output in self._words():
            if isinstance(output, Progress):
                yield replace(output, fraction=_WORDS_SHARE * output.fraction)
        for step in self._search.run(self._source, self.transcript):
            yield replace(step, fraction=_WORDS_SHARE + (1 - _WORDS_SHARE) * step.fraction)
        self.transcript = self._search.transcript
        self.notices += self._search.notices
        yield from self.transcript.segments

    def _words(self) -> Iterator[Segment | Progress]:
        segments: list[Segment] = []
        for output in self._stream:
            if isinstance(output, TranscriptionInfo):
                language = output.language or self.setup.hints.language
                self.transcript = Transcript((), language, round(output.seconds, 3))
            elif isinstance(output, Notice):
                self.notices.append(output.message)
            elif isinstance(output, Segment):
                if self.setup.is_chinese(output.language or self.transcript.language):
                    output = chinese.convert_segment(output, self.setup.characters)
                segments.append(output)
                yield output
            else:
                yield output
        self.transcript = replace(self.transcript, segments=tuple(segments))

    def collect(self, on_progress: OnProgress = ignore_progress) -> Transcript:
        with self:
            for output in self:
                if isinstance(output, Progress):
                    on_progress(output.fraction, output.message)
        return self.transcript

    def cancel(self) -> None:
        self._stream.cancel()
        if self._search:
            self._search.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


def transcribe(
    studio: Studio,
    source: Path | Audio,
    *,
    model: str = "auto",
    language: str = "",
    prompt: str = "",
    words: bool = False,
    name: str | None = None,
    priority: Priority = "main",
    on_progress: OnProgress = ignore_progress,
) -> Transcript:
    """The whole transcript of a file or a clip, with word times if asked. Nothing is stored."""
    options = ListenOptions(model=model, language=language, prompt=prompt)
    work = Transcription(studio, source, options, words=words, name=name, priority=priority)
    return work.collect(on_progress)


def find_speech(
    studio: Studio, path: Path, name: str, on_progress: OnProgress = ignore_progress
) -> tuple[list[Span], LevelProfile]:
    """When each stretch of speech starts and ends, and how loud the file is throughout."""
    source = _source(path, name)
    regions: list[Span] = []
    profiles: list[LevelProfile] = []
    with studio.models.call(DETECTOR, SpeechFinder.regions, source) as outputs:
        for output in outputs:
            if isinstance(output, tuple):
                regions.append(output)
            elif isinstance(output, LevelProfile):
                profiles.append(output)
            elif isinstance(output, Progress):
                on_progress(output.fraction, "Finding the speech")
    return regions, profiles[0]
