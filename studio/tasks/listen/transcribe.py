"""Turning audio and video files into transcripts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

from studio.audio.clip import Audio
from studio.audio.decode import probe_seconds
from studio.audio.window import Span, Survey
from studio.engines.base import Notice, Progress
from studio.engines.listening import Heard, Source, SpeechFinder, Transcriber, TranscribeRequest
from studio.jobs import OnProgress, ignore_progress
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.studio import Studio
from studio.text import chinese
from studio.text.transcript import Segment, Transcript
from studio.workers.wire import Lane

# Only Whisper's worker holds the voice detector; this is the one that every studio has.
_DETECTOR = "whisper-base"


def _source(content: Path | Audio, name: str | None, track: int | None = None) -> Source:
    if isinstance(content, Audio):
        return Source(content, seconds=content.seconds)
    return Source(content.absolute(), name, probe_seconds(content, name, track), track)


class Transcription:
    """One file being transcribed. Iterate it for segments as they come; `cancel` from anywhere."""

    def __init__(
        self,
        studio: Studio,
        source: Path | Audio,
        options: ListenOptions | None = None,
        *,
        words: bool = False,
        name: str | None = None,
        lane: Lane = "main",
    ) -> None:
        options = options or ListenOptions()
        checked = _source(source, name, options.track)
        self.setup = set_up(studio, "transcribe", options)
        self.transcript = Transcript((), self.setup.hints.language)
        self.notices = list(self.setup.notices)
        request = TranscribeRequest(checked, self.setup.hints, words)
        self._stream = studio.workers.call(self.setup.card, Transcriber.transcribe, request, lane)

    def __iter__(self) -> Iterator[Segment | Progress]:
        segments: list[Segment] = []
        for output in self._stream:
            if isinstance(output, Heard):
                language = output.language or self.setup.hints.language
                self.transcript = Transcript((), language, round(output.seconds, 3))
            elif isinstance(output, Notice):
                self.notices.append(output.message)
            elif isinstance(output, Segment):
                if self.setup.is_chinese(self.transcript.language):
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
    lane: Lane = "main",
    on_progress: OnProgress = ignore_progress,
) -> Transcript:
    """The whole transcript of a file or a clip, with word times if asked. Nothing is stored."""
    options = ListenOptions(model=model, language=language, prompt=prompt)
    work = Transcription(studio, source, options, words=words, name=name, lane=lane)
    return work.collect(on_progress)


def find_speech(
    studio: Studio, path: Path, name: str, on_progress: OnProgress = ignore_progress
) -> tuple[list[Span], Survey]:
    """When each stretch of speech starts and ends, and how loud the file is throughout."""
    source = _source(path, name)
    card = studio.chooser.choose("transcribe", _DETECTOR).card
    regions: list[Span] = []
    surveys: list[Survey] = []
    with studio.workers.call(card, SpeechFinder.regions, source) as outputs:
        for output in outputs:
            if isinstance(output, tuple):
                regions.append(output)
            elif isinstance(output, Survey):
                surveys.append(output)
            elif isinstance(output, Progress):
                on_progress(output.fraction, "Finding the speech")
    return regions, surveys[0]
