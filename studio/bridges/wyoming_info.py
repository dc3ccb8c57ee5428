"""The reply to Wyoming's `describe` event: the available voices and ASR models."""

from typing import Any

from wyoming.info import AsrModel, AsrProgram, Attribution, Info, TtsProgram, TtsVoice

from studio.tasks.studio import Studio
from studio.tasks.voices.collection import list_voices
from studio.text.language.codes import NAMES

_NAME = "Speech Studio"


def describe(studio: Studio) -> Info:
    voices = [
        TtsVoice(**_about(v.name, f"{v.name}: {v.description}"), languages=[v.language])
        for v in list_voices(studio)
    ]
    models = [
        AsrModel(**_about(card.id, card.name), languages=card.languages or list(NAMES))
        for card in studio.models.all("live")
        if studio.models.is_usable(card)
    ]
    program = _about(_NAME, "Speech and transcription on your own computer")
    return Info(
        asr=[AsrProgram(**program, models=models)],
        tts=[TtsProgram(**program, voices=voices, supports_synthesize_streaming=True)],
    )


def _about(name: str, description: str) -> dict[str, Any]:
    named = {"name": name, "description": description, "version": None}
    return named | {"attribution": Attribution(_NAME, ""), "installed": True}
