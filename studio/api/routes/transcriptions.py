"""OpenAI's transcription and translation routes."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from studio.api.common import TheStudio, notice_fields, notice_header, unused_fields
from studio.api.compat.diarized import diarized_segments, known_speakers
from studio.api.compat.model_names import own_model
from studio.api.listening import detected, logprobs, vocabulary
from studio.api.streaming import event_stream, while_connected
from studio.context import Notice
from studio.errors import BadInput
from studio.request_context import context_of
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import Transcription, start_transcription
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES
from studio.text.transcript import Segment, Transcript, subtitles
from studio.text.transcript.chinese import Characters
from studio.uploads import accepts_uploads, saved

router = APIRouter(tags=["Listening"])

Granularities = list[Literal["word", "segment"]]
# Values that mean the default and so need no notice, such as a `temperature` of 0.
_DEFAULTS = ("", "0", "0.0", "auto")


class TranscriptionForm(BaseModel):
    model_config = ConfigDict(extra="allow")

    file: UploadFile = Field(description="Audio or video, in any common format.")
    model: str = Field("", description="A model id, `auto`, or one of OpenAI's names.")
    language: str | None = Field(None, description="A code such as `de`. Detected if left out.")
    prompt: str | None = Field(None, description="Names and terms to expect.")
    languages: list[str] = Field([], description="The codes that detection may choose from.")
    keywords: list[str] = Field([], description="Names and terms to expect, as a list.")
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    timestamp_granularities: Granularities = Field([], description="`word` adds word times.")
    # OpenAI's clients spell a list's name with brackets; curl users often do not.
    bracketed: Granularities = Field([], alias="timestamp_granularities[]")
    bracketed_languages: list[str] = Field([], alias="languages[]")
    bracketed_keywords: list[str] = Field([], alias="keywords[]")
    stream: bool = Field(False, description="Send each sentence as an event when it is ready.")
    preset: str | None = Field(None, description="Fills in the fields that are left out.")
    verbatim: bool | None = Field(None, description="Keep fillers such as um in the text.")
    chinese: Characters | None = Field(None, description="Simplified unless set.")
    track: int | None = Field(None, description="Another audio track, counted from 1.")
    speakers: str | None = Field(None, description="`auto`, or how many people speak.")
    known_speaker_names: list[str] = Field([], description="Labels for `diarized_json`.")
    known_speaker_references: list[str] = Field(
        [], description="A voice sample of each, as a data URL."
    )
    include: list[str] = Field([], description="`logprobs` adds word log probabilities to json.")
    bracketed_names: list[str] = Field([], alias="known_speaker_names[]")
    bracketed_references: list[str] = Field([], alias="known_speaker_references[]")
    bracketed_include: list[str] = Field([], alias="include[]")

    @property
    def diarized(self) -> bool:
        return self.response_format == "diarized_json"

    @property
    def names(self) -> list[str]:
        return self.known_speaker_names + self.bracketed_names

    @property
    def wants_logprobs(self) -> bool:
        return "logprobs" in self.include + self.bracketed_include

    @property
    def wants_words(self) -> bool:
        return "word" in self.timestamp_granularities + self.bracketed

    def options(self, model: str | None, translate: bool | None) -> ListenOptions:
        return ListenOptions(
            model=model,
            translate=translate,
            prompt=vocabulary(self.prompt, self.keywords + self.bracketed_keywords),
            languages=self.languages + self.bracketed_languages,
            speakers=self.speakers or ("auto" if self.diarized else None),
            **self.model_dump(include={"preset", "language", "chinese", "track", "verbatim"}),
        )

    def notices(self) -> list[Notice]:
        extra = (self.model_extra or {}).items()
        unused = [name for name, value in extra if str(value).lower() not in _DEFAULTS]
        if self.names and not self.diarized:
            unused.append("known_speaker_names")
        if self.wants_logprobs and self.response_format != "json":
            unused.append("include")
        notices = unused_fields(unused)
        labelled = self.diarized or (self.speakers and self.response_format != "json")
        if (self.speakers or self.model.endswith("-diarize")) and not labelled:
            message = "For speakers, set `response_format` to diarized_json."
            notices.append(Notice("option_unused", message))
        return notices


def _cleanup() -> Iterator[ExitStack]:
    """Closed once the response has been sent, streamed or not."""
    with ExitStack() as stack:
        yield stack


TheForm = Annotated[TranscriptionForm, Form(media_type="multipart/form-data")]
Cleanup = Annotated[ExitStack, Depends(_cleanup)]


@router.post("/v1/audio/transcriptions", summary="Transcribe a file")
@accepts_uploads()
async def transcribe(
    form: TheForm, request: Request, studio: TheStudio, temporary: Cleanup
) -> Response:
    return await _answer(form, request, studio, temporary, translate=None)


@router.post("/v1/audio/translations", summary="Translate a file's speech into English text")
@accepts_uploads()
async def translate(
    form: TheForm, request: Request, studio: TheStudio, temporary: Cleanup
) -> Response:
    return await _answer(form, request, studio, temporary, translate=True)


async def _answer(
    form: TranscriptionForm,
    request: Request,
    studio: Studio,
    temporary: ExitStack,
    translate: bool | None,
) -> Response:
    format, context = form.response_format, context_of(request)
    timed = format not in ("json", "text", "diarized_json")
    model = await run_in_threadpool(own_model, studio.models, form.model, "transcribe", context)
    if form.stream and timed:
        why = f"Only json, diarized_json and text can be streamed, not {format}."
        # OpenAI's own whisper-1 ignores the flag.
        if form.model != "whisper-1":
            raise BadInput(f"{why} Leave out `stream`.")
        context.notify(Notice("option_unused", why))
    if form.wants_words and format != "verbose_json":
        raise BadInput("Word times need `response_format` set to verbose_json.")
    options = form.options(model, translate)
    path, name = await run_in_threadpool(temporary.enter_context, saved(studio, form.file))
    samples = form.known_speaker_references + form.bracketed_references
    known = await run_in_threadpool(known_speakers, studio.scratch, form.names, samples)
    words = timed or form.wants_logprobs
    work = await run_in_threadpool(
        start_transcription, studio, path, options, context, words=words, name=name, known=known
    )
    context.notify(*form.notices())
    if form.stream and not timed:
        return event_stream(_events(work, form), context)
    await while_connected(request, work.collect, context)
    _note_missing_logprobs(work, form)
    response = _formatted(work, form)
    response.headers["X-Studio-Model"] = quote(work.plan.card.id)
    response.headers.update(notice_header(context.notices))
    return response


def _formatted(work: Transcription, form: TranscriptionForm) -> Response:
    transcript, translated, format = (
        work.transcript,
        work.plan.hints.translate,
        form.response_format,
    )
    if format == "text":
        text = subtitles.render(transcript, "txt") if form.speakers else transcript.text + "\n"
        return PlainTextResponse(text)
    if format in ("srt", "vtt"):
        media_type = "text/vtt" if format == "vtt" else "text/plain"
        return Response(subtitles.render(transcript, format), media_type=media_type)
    usage = {"type": "duration", "seconds": math.ceil(transcript.seconds)}
    body: dict[str, Any] = {"text": transcript.text, "usage": usage}
    if format == "json" and not translated:
        body["languages"] = _languages(transcript)
    if format == "json" and form.wants_logprobs:
        body["logprobs"] = _logprobs(transcript.segments)
    if form.diarized:
        body |= {"task": "transcribe", "duration": transcript.seconds}
        body["segments"] = diarized_segments(work, form.names)
    if format == "verbose_json":
        language = "en" if translated else transcript.language
        body["task"] = "translate" if translated else "transcribe"
        body["language"] = NAMES.get(language, language).lower()
        body["duration"] = transcript.seconds
        lines = (segment for segment in transcript.segments if segment.text)
        body["segments"] = [_segment(*numbered) for numbered in enumerate(lines)]
    if form.wants_words:
        words = (word for segment in transcript.segments for word in segment.words)
        body["words"] = [
            {"word": w.text.strip(), "start": w.start_s, "end": w.end_s}
            | ({} if w.probability is None else {"probability": w.probability})
            | ({"filler": True} if w.filler else {})
            for w in words
        ]
    return JSONResponse(body)


def _languages(transcript: Transcript) -> list[dict[str, str]]:
    """The main language comes first."""
    heard = [segment.language for segment in transcript.segments]
    return detected([transcript.language, *heard] if heard else [])


def _segment(number: int, segment: Segment) -> dict[str, Any]:
    text = segment.text.encode()
    return {
        "id": number,
        "start": segment.start_s,
        "end": segment.end_s,
        "text": segment.text,
        "compression_ratio": round(len(text) / len(zlib.compress(text)), 3),
        # Clients require these fields, and filter segments by them. If the model gives no value,
        # the default passes every such filter.
        "seek": 0,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": segment.avg_logprob or 0.0,
        "no_speech_prob": segment.no_speech_prob or 0.0,
    } | {key: value for key in ("language", "speaker") if (value := getattr(segment, key))}


def _logprobs(segments: Iterable[Segment]) -> list[dict[str, Any]]:
    return logprobs(word for segment in segments for word in segment.words)


def _note_missing_logprobs(work: Transcription, form: TranscriptionForm) -> None:
    heard = work.transcript
    if form.wants_logprobs and heard.text and not _logprobs(heard.segments):
        work.context.notify(Notice("no_logprobs", f"{work.plan.card.name} gives no logprobs."))


def _events(work: Transcription, form: TranscriptionForm) -> Iterator[dict[str, Any]]:
    started = False
    for segment in work:
        if segment.text and not form.diarized:
            delta, started = segment.text if started else segment.text.lstrip(), True
            scores = {"logprobs": _logprobs([segment])} if form.wants_logprobs else {}
            yield {"type": "transcript.text.delta", "delta": delta, **scores}
    _note_missing_logprobs(work, form)
    for number, one in enumerate(diarized_segments(work, form.names) if form.diarized else ()):
        delta = one["text"] if number else one["text"].lstrip()
        yield {"type": "transcript.text.delta", "delta": delta, "segment_id": one["id"]}
        yield one
    yield {
        "type": "transcript.text.done",
        "text": work.transcript.text,
        "languages": _languages(work.transcript),
        **notice_fields(work.context.notices),
    } | ({"logprobs": _logprobs(work.transcript.segments)} if form.wants_logprobs else {})
