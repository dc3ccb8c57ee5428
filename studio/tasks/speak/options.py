"""What a user can ask of speech, and how a preset fills the gaps."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from studio.catalog.presets import MAX_SPEED, MIN_SPEED, Preset
from studio.errors import BadInput
from studio.library.voices import Voices
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES

MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class SpeechOptions:
    """Empty fields come from the preset, or else the model. `proof` is verification by ASR."""

    preset: str = ""
    model: str = ""
    voice: str = ""
    language: str = ""
    speed: float | None = None
    instructions: str = ""
    seed: int | None = None
    normalise: bool | None = None
    proof: bool | None = None
    # Values for the model's controls, such as temperature.
    options: Mapping[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """The fields that are set. `SpeechOptions(**result)` gives equal options."""
        return {key: value for key, value in asdict(self).items() if value not in (None, "", {})}


def with_preset(studio: Studio, given: SpeechOptions) -> SpeechOptions:
    """Fill the gaps from the preset, and check what can be checked without a model."""
    options = given
    if given.preset:
        values = _preset_values(
            studio.library.voices, studio.catalog.presets.get(given.preset, "speak"), given
        )
        controls = {**values.get("options", {}), **given.options}
        options = SpeechOptions(**{**values, **given.to_dict(), "options": controls})
    if options.speed is not None and not MIN_SPEED <= options.speed <= MAX_SPEED:
        raise BadInput(f"Speed must be from {MIN_SPEED} to {MAX_SPEED:g}, not {options.speed:g}.")
    if options.seed is not None and not 0 <= options.seed <= MAX_SEED:
        raise BadInput(f"The seed must be a whole number from 0 to {MAX_SEED}.")
    return replace(options, language=_language_tag(options.language))


def _language_tag(text: str) -> str:
    """Turn a language's name into its code, and `auto` into "". A tag such as en-GB is kept."""
    codes = {name.casefold(): code for code, name in NAMES.items()} | {"mandarin": "zh", "auto": ""}
    return codes.get(text.strip().casefold(), text)


def _preset_values(voices: Voices, preset: Preset, given: SpeechOptions) -> dict[str, Any]:
    values = preset.model_dump(include=set(asdict(given)))
    # Overriding the voice or the model also drops the preset's values that depend on them.
    own = voices.find(given.voice)
    same_own = own is not None and own == voices.find(preset.voice)
    other_voice = given.voice not in ("", preset.voice) and not same_own
    if other_voice or given.model not in ("", preset.model):
        values |= {"model": "", "options": {}, "instructions": ""}
        values |= {"language": ""} if other_voice or preset.model == "auto" else {"voice": ""}
    return values
