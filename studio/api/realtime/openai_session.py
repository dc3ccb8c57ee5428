"""The settings of a transcription session, as OpenAI's Realtime API nests them."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from studio.api.common import unused_fields
from studio.api.listening import vocabulary
from studio.api.realtime.events import Event, audio_bytes
from studio.audio.clip import Audio
from studio.audio.raw import decode_raw
from studio.context import Notice
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.turns import Endpointing

LOGPROBS = "item.input_audio_transcription.logprobs"
# For these models OpenAI has no server VAD by default: the client commits each turn.
_WITHOUT_VAD = ("gpt-live-transcribe", "gpt-realtime-whisper")
_G711 = {"audio/pcmu": "ULAW", "audio/pcma": "ALAW"}
_DELAYS_S = {"minimal": 0.24, "low": 0.48, "medium": 0.96, "high": 1.6, "xhigh": 2.4}
_SILENCE_BY_EAGERNESS_S = {"high": 0.5, "auto": 1.0, "medium": 1.0, "low": 2.0}


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    def unused(self) -> Iterator[str]:
        yield from (name for name, value in (self.model_extra or {}).items() if value)
        for _, value in self:
            if isinstance(value, _Part):
                yield from value.unused()


class Format(_Part):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int = Field(default=24000, ge=8000, le=192_000)

    def decode(self, event: Event) -> Audio:
        if self.type not in _G711:
            return Audio.from_pcm16(audio_bytes(event), self.rate)
        return decode_raw(audio_bytes(event, 1), _G711[self.type], 8000)


class Transcription(_Part):
    model: str | None = None
    language: str | None = None
    languages: list[str] | None = None
    prompt: str | None = None
    keywords: list[str] | None = None
    delay: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    preset: str | None = None
    verbatim: bool | None = None


class TurnDetection(_Part):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    threshold: float = Field(default=0.5, ge=0, le=1)
    prefix_padding_ms: int = Field(default=300, ge=0, le=10_000)
    silence_duration_ms: int = Field(default=500, ge=0, le=20_000)
    eagerness: Literal["low", "medium", "high", "auto"] | None = None

    def endpointing(self) -> Endpointing:
        silence_s = self.silence_duration_ms / 1000
        if self.type == "semantic_vad":
            silence_s = _SILENCE_BY_EAGERNESS_S[self.eagerness or "auto"]
        return Endpointing(silence_s, self.prefix_padding_ms / 1000, self.threshold)


class Input(_Part):
    format: Format = Format()
    transcription: Transcription = Transcription()
    turn_detection: TurnDetection | None = TurnDetection()


class AudioSettings(_Part):
    input: Input = Input()


class Session(_Part):
    type: Literal["transcription"] = "transcription"
    audio: AudioSettings = AudioSettings()
    include: list[Literal["item.input_audio_transcription.logprobs"]] | None = None
    store: bool = False

    def updated(self, given: dict[str, Any]) -> Self:
        """A copy with the given fields changed. Omitted fields keep their values."""
        # A client may send back the session that it was given.
        given = {key: value for key, value in given.items() if key not in ("id", "object")}
        asked = self.model_validate(_merged({}, given)).audio.input
        new = self.model_validate(_merged(self.model_dump(), given))
        audio_input, transcription = new.audio.input, asked.transcription
        detection_left_out = "turn_detection" not in asked.model_fields_set
        if detection_left_out and (transcription.model or "").startswith(_WITHOUT_VAD):
            audio_input.turn_detection = None
        if transcription.language or transcription.languages:
            audio_input.transcription.language = transcription.language
            audio_input.transcription.languages = transcription.languages
        return new

    def options(self, model: str | None) -> ListenOptions:
        transcription = self.audio.input.transcription
        return ListenOptions(
            transcription.preset,
            model,
            transcription.language,
            vocabulary(transcription.prompt, transcription.keywords or []),
            delay_s=_DELAYS_S.get(transcription.delay or ""),
            languages=transcription.languages,
            verbatim=transcription.verbatim,
        )

    def notices(self) -> list[Notice]:
        notices, detection = unused_fields(self.unused()), self.audio.input.turn_detection
        if detection and detection.type == "semantic_vad":
            silence_s = detection.endpointing().silence_s
            message = f"semantic_vad is unsupported. A {silence_s:g} s silence ends a turn."
            notices.append(Notice("option_unused", message))
        return notices

    def shown(self) -> dict[str, Any]:
        shown = self.model_dump(exclude_none=True)
        audio_input = shown["audio"]["input"]
        audio_input.setdefault("turn_detection", None)
        if audio_input["format"]["type"] in _G711:
            del audio_input["format"]["rate"]
        return shown


def _merged(old: Any, new: Any, depth: int = 4) -> Any:
    """Merge nested settings. Null restores a default, except that it disables `turn_detection`."""
    if not (isinstance(new, dict) and depth):
        return new
    old = old if isinstance(old, dict) else {}
    merged = old | {key: _merged(old.get(key), value, depth - 1) for key, value in new.items()}
    return {k: v for k, v in merged.items() if v is not None or k == "turn_detection"}
