"""Kokoro-FastAPI's route for speech with the time of each word."""

import base64
import json
from collections.abc import Generator
from itertools import chain
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from studio.api.common import TheStudio
from studio.api.speech_request import Answer, SpeechRequest
from studio.api.streaming import LiveResponse, while_connected
from studio.audio.encode import FORMATS
from studio.context import Notice
from studio.request_context import TheContext
from studio.text.transcript.segments import timed_words

router = APIRouter(tags=["Speech"])

_ESTIMATED = Notice(
    "word_times_estimated",
    "This model gives no word times, so they are estimated within each sentence.",
)


class CaptionedRequest(SpeechRequest):
    return_timestamps: bool = True


@router.post("/dev/captioned_speech", summary="Speak a text, with the time of each word")
async def captioned_speech(
    body: CaptionedRequest, request: Request, studio: TheStudio, context: TheContext
) -> Response:
    """Lines of JSON with `audio` in base64 and `timestamps`; with `stream` false, one object."""
    answer = await run_in_threadpool(Answer.to, body, studio, body.stream is False, context)
    speech = answer.speech
    speech.timed = True
    if body.stream is not False:
        return LiveResponse(_lines(answer), context, "application/json", lambda: _headers(answer))

    def whole() -> dict[str, Any]:
        with studio.scratch.file() as path:
            answer.write(path)
            return _part(answer, path.read_bytes(), 0)

    return JSONResponse(await while_connected(request, whole, context), 200, _headers(answer))


def _headers(answer: Answer) -> dict[str, str]:
    if not all(cue.words for cue in answer.speech.cues_from(0)):
        answer.speech.context.notify(_ESTIMATED)
    return answer.headers()


def _lines(answer: Answer) -> Generator[bytes]:
    """A sentence's word times are sent once all of its audio has been generated."""
    n_sent = 0
    for audio in chain(answer.encoded(), [b""]):
        if audio or n_sent < len(answer.speech.cues):
            part, n_sent = _part(answer, audio, n_sent), len(answer.speech.cues)
            yield f"{json.dumps(part)}\n".encode()


def _part(answer: Answer, audio: bytes, first: int) -> dict[str, Any]:
    times = [
        {"word": word.text.strip(), "start_time": word.start_s, "end_time": word.end_s}
        for cue in answer.speech.cues[first:]
        for word in timed_words(cue)
    ]
    return {
        "audio": base64.b64encode(audio).decode(),
        "audio_format": FORMATS[answer.body.response_format].media_type,
        "timestamps": times if getattr(answer.body, "return_timestamps", True) else None,
    }
