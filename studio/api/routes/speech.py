"""OpenAI's speech route, with a few fields of our own."""

import base64
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from studio.api.common import TheStudio, notice_fields
from studio.api.speech_request import Answer, SpeechRequest
from studio.api.streaming import LiveResponse, event_stream, while_connected
from studio.api.temporary_files import TemporaryFileResponse
from studio.audio.encode import FORMATS
from studio.context import Notice
from studio.request_context import TheContext
from studio.tasks.speak.cues import shown_cue
from studio.tasks.speak.output import states_length
from studio.tasks.speak.speech import Speech

router = APIRouter(tags=["Speech"])

# A longer text streams even with verification on, since its client might time out.
_PROOFED_WHOLE_CHARS = 1000
_UNREPORTED = Notice(
    "verification_unreported",
    "Only `stream: false` or `stream_format: sse` reports every sentence that fails verification.",
)


@router.post("/v1/audio/speech", summary="Speak a text")
async def create_speech(
    body: SpeechRequest, request: Request, studio: TheStudio, context: TheContext
) -> Response:
    """WAV, FLAC and `proof` stream only on request. All else streams by default."""
    format = body.response_format
    streams = not states_length(format) if body.stream is None else body.stream
    whole = not (streams or body.stream_format)
    answer = await run_in_threadpool(Answer.to, body, studio, whole, context)
    speech, media_type = answer.speech, FORMATS[format].media_type
    # Verification's notices go in the headers, which are sent before any audio.
    if speech.setup.options.proof and len(body.input) <= _PROOFED_WHOLE_CHARS:
        whole = not (body.stream or body.stream_format)
    if body.stream_format == "sse":
        speech.timed = True
        return event_stream(_events(answer), context)
    if not whole:
        if speech.setup.options.proof:
            context.notify(_UNREPORTED)
        return LiveResponse(answer.encoded(), context, media_type, answer.headers)
    path = studio.scratch.path()
    await while_connected(request, lambda: answer.write(path), context)
    return TemporaryFileResponse(path, media_type=media_type, headers=answer.headers())


def _events(answer: Answer) -> Iterator[dict[str, Any]]:
    speech, finished = answer.speech, 0
    for chunk in answer.encoded():
        audio, cues = base64.b64encode(chunk).decode(), _cues(speech, finished)
        finished = len(speech.cues)
        yield {"type": "speech.audio.delta", "audio": audio, "cues": cues}
    # OpenAI's format requires token counts, so report words and 80 ms frames.
    words = sum(len(piece.spoken.split()) for piece in speech.pieces)
    frames = round(speech.seconds / 0.08)
    yield {
        "type": "speech.audio.done",
        "usage": {"input_tokens": words, "output_tokens": frames, "total_tokens": words + frames},
        "model": speech.setup.card.id,
        **notice_fields(speech.context.notices),
        "take": speech.take_id,
        "cues": _cues(speech, finished),
    }


def _cues(speech: Speech, first: int) -> list[dict[str, Any]]:
    """An unfinished sentence is sent again later, with the same index and a later end."""
    return [
        {"index": index, **shown_cue(cue)}
        for index, cue in enumerate(speech.cues_from(first), first)
    ]
