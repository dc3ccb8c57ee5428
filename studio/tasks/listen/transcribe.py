"""Turning audio and video files into transcripts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from studio.actions import Action
from studio.audio.clip import Audio
from studio.audio.decode import probe_seconds
from studio.audio.window import LevelProfile, Span
from studio.context import Context, Notice
from studio.engines.base import Progress
from studio.engines.protocols.asr import (
    Source,
    SpeechFinder,
    Transcriber,
    TranscribeRequest,
    TranscriptionInfo,
)
from studio.errors import ModelUnavailable
from studio.models.built_in import DETECTOR
from studio.models.facade import Models
from studio.tasks.listen.options import ListenOptions, ListenPlan, set_up
from studio.tasks.listen.speakers import Diarisation, prepare_diarisation, unlabelled_notice
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript, chinese
from studio.text.transcript.fillers import FillerFilter
from studio.workers.wire import Priority

# Recognition's share of the progress bar when diarisation follows it.
_WORDS_SHARE = 0.8


def source_of(content: Path | Audio, name: str | None, track: int | None = None) -> Source:
    if isinstance(content, Audio):
        return Source(content, seconds=content.seconds)
    return Source(content.absolute(), name, probe_seconds(content, name, track), track)


class Transcription:
    """One file being transcribed. Iterate it once for segments as they come, or `collect` it.

    The plan must be prepared. With diarisation, segments come only once that has finished.
    """

    def __init__(
        self,
        models: Models,
        source: Source,
        plan: ListenPlan,
        context: Context,
        *,
        words: bool = False,
        priority: Priority = "main",
        diarisation: Diarisation | None = None,
    ) -> None:
        self.plan, self.context = plan, context
        self.transcript = Transcript((), plan.hints.language)
        # The name of the known voice that each speaker sounds like, if any.
        self.voice_matches: dict[str, str] = {}
        self._source, self._diarisation = source, diarisation
        self._fillers = FillerFilter(plan.verbatim)
        self._timed = words or diarisation is not None
        if plan.hints.translate and plan.card.rough_translation:
            message = (
                f"{plan.card.name} is too small to translate well, so check the result against the "
                "speech. Whisper small makes far fewer errors."
            )
            context.notify(
                Notice("rough_translation", message, Action("download", "whisper-small"))
            )
        request = TranscribeRequest(source, plan.hints, self._timed)
        self._stream = models.call(plan.card, Transcriber.transcribe, request, priority, context)

    def __iter__(self) -> Iterator[Segment]:
        if self._diarisation is None:
            yield from self._recognise(self.context)
            return
        list(self._recognise(self.context.child(0.0, _WORDS_SHARE)))
        found = self._diarisation.run(
            self._source, self.transcript, self.context.child(_WORDS_SHARE)
        )
        self.transcript, self.voice_matches = found.transcript, found.voice_matches
        yield from self.transcript.segments

    def collect(self) -> Transcript:
        list(self)
        return self.transcript

    def _recognise(self, context: Context) -> Iterator[Segment]:
        segments: list[Segment] = []
        with self._stream:
            for output in self._stream:
                if isinstance(output, TranscriptionInfo):
                    language = output.language or self.plan.hints.language
                    self.transcript = Transcript((), language, round(output.seconds, 3))
                elif isinstance(output, Segment):
                    if segment := self._as_written(output):
                        segments.append(segment)
                        yield segment
                else:
                    context.report(output.fraction, output.message or self._doing)
        self.transcript = replace(self.transcript, segments=tuple(segments))

    def _as_written(self, segment: Segment) -> Segment | None:
        """None for a line of hidden fillers, unless their times are wanted."""
        plan, heard = self.plan, segment.language or self.transcript.language
        if plan.is_chinese(heard):
            segment = chinese.convert_segment(segment, plan.characters)
        written = self._fillers.line(segment, plan.written_language(heard))
        if self._timed:
            return written
        return replace(written, words=segment.words) if written.text else None

    @property
    def _doing(self) -> str:
        content = self._source.content
        name = self._source.name or (content.name if isinstance(content, Path) else "")
        return f"{'Translating' if self.plan.hints.translate else 'Transcribing'} {name}".strip()


def start_transcription(
    studio: Studio,
    content: Path | Audio,
    options: ListenOptions | None = None,
    context: Context | None = None,
    *,
    words: bool = False,
    name: str | None = None,
    priority: Priority = "main",
    known: Mapping[str, Audio] | None = None,
) -> Transcription:
    """Plan, prepare and start. Speakers are matched against `known`, or else the user's voices."""
    options, context = options or ListenOptions(), context or Context()
    source = source_of(content, name, options.track)
    plan = set_up(studio, "transcribe", options, context, words)
    diarisation = None
    if plan.speakers is not None:
        try:
            diarisation = prepare_diarisation(studio, plan.speakers, context, known)
        except ModelUnavailable as error:
            context.notify(unlabelled_notice(error))
    return Transcription(
        studio.models,
        source,
        plan,
        context,
        words=words,
        priority=priority,
        diarisation=diarisation,
    )


def transcribe(
    studio: Studio,
    source: Path | Audio,
    *,
    model: str = "auto",
    language: str = "",
    prompt: str = "",
    words: bool = False,
    verbatim: bool = False,
    name: str | None = None,
    priority: Priority = "main",
    context: Context | None = None,
) -> Transcript:
    """The whole transcript of a file or a clip, with word times if asked. Nothing is stored."""
    options = ListenOptions(model=model, language=language, prompt=prompt, verbatim=verbatim)
    work = start_transcription(
        studio, source, options, context, words=words, name=name, priority=priority
    )
    return work.collect()


def find_speech(
    models: Models, path: Path, name: str, context: Context
) -> tuple[list[Span], LevelProfile]:
    """When each stretch of speech starts and ends, and how loud the file is throughout."""
    source = source_of(path, name)
    regions: list[Span] = []
    profiles: list[LevelProfile] = []
    with models.call(DETECTOR, SpeechFinder.regions, source, context=context) as outputs:
        for output in outputs:
            if isinstance(output, tuple):
                regions.append(output)
            elif isinstance(output, LevelProfile):
                profiles.append(output)
            elif isinstance(output, Progress):
                context.report(output.fraction, "Finding the speech")
    return regions, profiles[0]
