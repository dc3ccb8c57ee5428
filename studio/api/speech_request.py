"""A speech request, with OpenAI's fields and those of compatible servers."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from studio.api.common import notice_header, unused_fields
from studio.api.compat.model_names import own_model
from studio.audio.clip import Audio
from studio.audio.encode import FORMATS, encode_stream, nearest_rate, write_audio
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import Speech
from studio.tasks.speak.wordless import speak_or_pause
from studio.tasks.studio import Studio

AudioFormat = Literal[
    "mp3", "opus", "aac", "flac", "wav", "pcm", "mulaw", "alaw", "mulaw.wav", "alaw.wav"
]

# Raw samples have no header to state a rate, so the default is OpenAI's.
_PCM_RATE = 24000
_LANG_CODES = dict(
    zip("abefhijpz", ["en", "en-GB", "es", "fr", "hi", "it", "ja", "pt", "zh"], strict=True)
)


class VoiceId(BaseModel):
    id: str


class VoiceSettings(BaseModel):
    """The fields that a request shares with the configuration of a stream."""

    model_config = ConfigDict(allow_inf_nan=False, extra="allow")

    model: str = Field("", description="A model id, `auto`, or one of OpenAI's names.")
    voice: str | VoiceId = Field(
        "", description="A stock voice, your own, one of OpenAI's, or a mix: `af_bella(2)+af_nova`."
    )
    instructions: str | None = Field(None, max_length=4096, description="How to say it.")
    response_format: AudioFormat = Field(
        "mp3",
        description="`pcm` is 16-bit mono, at 24 kHz unless `sample_rate` is set. `mulaw` and "
        "`alaw` are G.711 at 8 kHz, raw or in WAV.",
    )
    sample_rate: int | None = Field(None, ge=8000, le=192_000, description="In hertz.")
    speed: float | None = Field(None, description="From 0.25 to 4.")
    preset: str = Field("", description="Fills in the fields that are left out.")
    language: str | None = Field(None, description="A code such as `de`.")
    seed: int | None = Field(None, description="Makes a sampling model repeatable.")
    normalise: bool | None = Field(None, description="Spell out numbers and dates. On by default.")
    proof: bool | None = Field(None, description="Verify each sentence by ASR, and redo failures.")
    options: dict[str, float] = Field({}, description="The model's controls, such as temperature.")

    # vLLM-Omni clones from this. It is refused, since ignoring it would give the wrong voice.
    ref_audio: SkipJsonSchema[Any] = None

    # Kokoro-FastAPI's fields.
    lang_code: SkipJsonSchema[str | None] = None
    volume_multiplier: SkipJsonSchema[float | None] = Field(None, ge=0, le=100)
    normalization_options: SkipJsonSchema[dict[str, bool] | None] = None

    def speech_options(self, model: str | None) -> SpeechOptions:
        if self.ref_audio is not None:
            raise BadInput(
                "ref_audio is not supported. Upload the clip once, with consent, to "
                "POST /v1/audio/voices, then give that name as `voice`."
            )
        normalise = (self.normalization_options or {}).get("normalize")
        return SpeechOptions(
            model=model or "",
            voice=self.voice if isinstance(self.voice, str) else self.voice.id,
            instructions=self.instructions or "",
            language=self.language or _LANG_CODES.get(self.lang_code or "", self.lang_code or ""),
            normalise=normalise if self.normalise is None else self.normalise,
            **self.model_dump(include={"preset", "speed", "seed", "proof", "options"}),
        )

    def unused(self) -> list[str]:
        rules = (self.normalization_options or {}).items()
        changed = [name for name, on in rules if name != "normalize" and not on]
        return changed + [name for name, value in (self.model_extra or {}).items() if value]

    def rate_for(self, speech_rate: int, context: Context) -> int:
        format = self.response_format
        wanted = self.sample_rate or (_PCM_RATE if format == "pcm" else speech_rate)
        rate = nearest_rate(FORMATS[format], wanted)
        if self.sample_rate not in (None, rate):
            message = f"{format} cannot be made at {wanted} Hz, so it is at {rate} Hz."
            context.notify(Notice("rate_changed", message))
        return rate


class _Input(BaseModel):
    input: str = Field(description="The text. `[pause 1.5s]` adds silence.")


# Listing `_Input` last puts its field first.
class SpeechRequest(VoiceSettings, _Input):
    stream_format: Literal["audio", "sse"] | None = Field(
        None, description="Stream raw bytes, or server-sent events."
    )
    stream: bool | None = Field(None, description="Turns streaming on or off for any format.")
    store: bool = Field(False, description="Keep the take in the library.")


@dataclass(frozen=True)
class Answer:
    """A request that has been accepted: its speech, and how that is to be sent."""

    body: VoiceSettings
    speech: Speech
    rate: int

    @classmethod
    def to(cls, body: SpeechRequest, studio: Studio, whole: bool, context: Context) -> Self:
        model = own_model(studio.models, body.model, "speak", context)
        options = body.speech_options(model)
        speech = speak_or_pause(studio, options, body.input, context, keep=body.store, whole=whole)
        rate = body.rate_for(speech.rate, context)
        context.notify(*unused_fields(body.unused()))
        return cls(body, speech, rate)

    def audio(self) -> Iterator[Audio]:
        gain = 1.0 if self.body.volume_multiplier is None else self.body.volume_multiplier
        return (Audio(chunk.samples * gain, chunk.rate) for chunk in self.speech)

    def encoded(self) -> Generator[bytes]:
        return encode_stream(self.audio(), self.body.response_format, self.rate)

    def write(self, path: Path) -> None:
        write_audio(path, self.audio(), self.body.response_format, self.rate)

    def headers(self) -> dict[str, str]:
        speech = self.speech
        take = {"X-Studio-Take": speech.take_id} if speech.take_id else {}
        return {
            "X-Studio-Model": quote(speech.setup.card.id),
            **notice_header(speech.context.notices),
            **take,
        }
