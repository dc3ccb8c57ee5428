"""OpenAI's speech route, with a few fields of our own."""

import base64
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema
from starlette.concurrency import run_in_threadpool

from studio.api.common import TheStudio
from studio.api.files import TemporaryFileResponse
from studio.api.streaming import LiveResponse, event_stream, while_connected
from studio.audio.encode import FORMATS, encode_stream, write_audio
from studio.errors import BadInput
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import Speech, speak

router = APIRouter(tags=["Speech"])

OPENAI_MODELS = ("tts-1", "tts-1-hd", "gpt-4o-mini-tts")
# Raw samples have no header to state a rate, so they always come at OpenAI's.
_PCM_RATE = 24000
# Their headers hold the length, so they are sent whole unless a stream is asked for.
_WHOLE_BY_DEFAULT = ("wav", "flac")
# A longer text streams even if it is proofed, since its caller might give up waiting.
_PROOFED_WHOLE_CHARS = 1000
_UNREPORTED = "Only `stream: false` or `stream_format: sse` can tell all that proofing finds."


class VoiceId(BaseModel):
    id: str


class SpeechRequest(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    input: str = Field(description="The text. `[pause 1.5s]` adds silence.")
    model: str = Field("", description="A model id, `auto`, or one of OpenAI's names.")
    voice: str | VoiceId = Field("", description="A stock voice, your own, or one of OpenAI's.")
    instructions: str | None = Field(None, max_length=4096, description="How to say it.")
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = Field(
        "mp3", description="`pcm` is 16-bit mono at 24 kHz."
    )
    speed: float | None = Field(None, description="From 0.25 to 4.")
    stream_format: Literal["audio", "sse"] | None = Field(
        None, description="Stream the file's bytes, or events that hold them."
    )
    stream: bool | None = Field(None, description="True streams any format; false, none.")
    preset: str = Field("", description="Fills in the fields that are left out.")
    language: str | None = Field(None, description="A code such as `de`.")
    seed: int | None = Field(None, description="Repeats a take of a model that samples.")
    normalise: bool | None = Field(None, description="Spell out numbers and dates. On by default.")
    proof: bool | None = Field(None, description="Listen to each sentence and redo bad ones.")
    options: dict[str, float] = Field({}, description="The model's controls, such as temperature.")
    store: bool = Field(False, description="Keep the take in the library.")

    # vLLM-Omni clones from this. Ignoring it would answer in the wrong voice.
    ref_audio: SkipJsonSchema[Any] = None

    def speech_options(self) -> SpeechOptions:
        if self.ref_audio is not None:
            raise BadInput(
                "ref_audio is not taken. Upload the clip once, with consent, to "
                "POST /v1/audio/voices, then give that name as `voice`."
            )
        return SpeechOptions(
            model="" if self.model.startswith(OPENAI_MODELS) else self.model,
            voice=self.voice if isinstance(self.voice, str) else self.voice.id,
            instructions=self.instructions or "",
            language=self.language or "",
            **self.model_dump(include={"preset", "speed", "seed", "normalise", "proof", "options"}),
        )


@router.post("/v1/audio/speech", summary="Speak a text")
async def create_speech(body: SpeechRequest, request: Request, studio: TheStudio) -> Response:
    """MP3, Opus, AAC and PCM stream as they are made; WAV, FLAC and proofed takes if asked."""
    options, format = body.speech_options(), body.response_format
    streams = format not in _WHOLE_BY_DEFAULT if body.stream is None else body.stream
    whole = not (streams or body.stream_format)
    speech = await run_in_threadpool(
        speak, studio, options, body.input, keep=body.store, whole=whole
    )
    # Headers leave before the sound, and what proofing finds has to be in them.
    if speech.setup.options.proof and len(body.input) <= _PROOFED_WHOLE_CHARS:
        whole = not (body.stream or body.stream_format)
    rate, media_type = _PCM_RATE if format == "pcm" else speech.rate, FORMATS[format].media_type
    if body.stream_format == "sse":
        return event_stream(_events(speech, format, rate), speech.cancel)
    if not whole:
        chunks = encode_stream(speech, format, rate)
        if speech.setup.options.proof:
            speech.notices.append(_UNREPORTED)
        return LiveResponse(chunks, speech.cancel, media_type, lambda: _headers(speech))
    path = studio.scratch.path()
    await while_connected(request, lambda: write_audio(path, speech, format, rate), speech.cancel)
    return TemporaryFileResponse(path, media_type=media_type, headers=_headers(speech))


def _headers(speech: Speech) -> dict[str, str]:
    headers = {"X-Studio-Model": quote(speech.setup.card.id)}
    if speech.notices:
        headers["X-Studio-Notice"] = quote(" ".join(speech.notices)[:1000], safe=" ,.:;'()`")
    if speech.take_id:
        headers["X-Studio-Take"] = speech.take_id
    return headers


def _events(speech: Speech, format: str, rate: int) -> Iterator[dict[str, Any]]:
    finished = 0
    for chunk in encode_stream(speech, format, rate):
        audio, cues = base64.b64encode(chunk).decode(), _cues(speech, finished)
        finished = len(speech.cues)
        yield {"type": "speech.audio.delta", "audio": audio, "cues": cues}
    # No model here bills by the token, so these count words and 80 ms frames.
    words = sum(len(piece.spoken.split()) for piece in speech.pieces)
    frames = round(speech.seconds / 0.08)
    yield {
        "type": "speech.audio.done",
        "usage": {"input_tokens": words, "output_tokens": frames, "total_tokens": words + frames},
        "model": speech.setup.card.id,
        "notices": speech.notices,
        "take": speech.take_id,
        "cues": _cues(speech, finished),
    }


def _cues(speech: Speech, first: int) -> list[dict[str, Any]]:
    """A sentence that is under way comes again, under the same index, with a later end."""
    return [
        {"index": index, "text": cue.text, "start": cue.start_s, "end": cue.end_s}
        for index, cue in enumerate(speech.cues_from(first), first)
    ]
