"""From what a user asked for (preset, model, voice, controls) to one model and one request."""

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from studio.catalog.cards import Card, StockVoice
from studio.catalog.presets import MAX_SPEED, MIN_SPEED, Preset
from studio.engines.base import SpeakRequest
from studio.errors import BadInput, ModelUnavailable
from studio.library.voices import Voice
from studio.models.installed import Choice
from studio.paths import COMMAND
from studio.tasks.speak.enrol import ensure_enrolled
from studio.tasks.studio import Studio
from studio.text.scripts import base_language, unreadable_script

MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class SpeechOptions:
    """What is left empty comes from the preset, and failing that from the model."""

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
        """Only what is set, so that `SpeechOptions(**it)` is equal."""
        return {key: value for key, value in asdict(self).items() if value not in (None, "", {})}


@dataclass(frozen=True)
class Voicing:
    """`options` has every gap filled. `request` lacks only its text."""

    card: Card
    options: SpeechOptions
    request: SpeakRequest
    notices: tuple[str, ...] = ()


def stock_voices(studio: Studio, card: Card) -> list[StockVoice]:
    """The card's voices, less those whose optional file is not here."""
    folder = studio.models.weights.folder(card)
    return [v for v in card.voices if not v.file or (folder and (folder / v.file).is_file())]


def likely_card(studio: Studio, model: str, voice: str) -> Card | None:
    """The model that would speak, found without downloading, checking or loading any."""
    models = studio.models
    if model != "auto":
        return models.card(model)
    own = studio.library.voices.find(voice) if voice else None
    if voice and not own:
        return _best_holder(studio, voice)
    cards = models.candidates("clone" if own and not own.blend else "speak")
    cards = [card for card in cards if card.blends or not (own and own.blend)]
    return next((c for c in cards if not (c.first_load_check and models.first_load.known(c))), None)


def with_preset(studio: Studio, given: SpeechOptions) -> SpeechOptions:
    """Fill the gaps from the preset, and check what can be checked without a model."""
    options = given
    if given.preset:
        values = _preset_values(studio.catalog.presets.get(given.preset, "speak"), given)
        controls = {**values.get("options", {}), **given.options}
        options = SpeechOptions(**{**values, **given.to_dict(), "options": controls})
    if options.speed is not None and not MIN_SPEED <= options.speed <= MAX_SPEED:
        raise BadInput(f"Speed must be from {MIN_SPEED} to {MAX_SPEED:g}, not {options.speed:g}.")
    if options.seed is not None and not 0 <= options.seed <= MAX_SEED:
        raise BadInput(f"The seed must be a whole number from 0 to {MAX_SEED}.")
    return options


def _preset_values(preset: Preset, given: SpeechOptions) -> dict[str, Any]:
    values = preset.model_dump(include=set(asdict(given)))
    # Another voice or model replaces the preset's pair, and whatever suits only that pair.
    other_voice = given.voice not in ("", preset.voice)
    if other_voice or given.model not in ("", preset.model):
        values |= {"model": "", "options": {}, "instructions": ""}
        values |= {"language": ""} if other_voice or preset.model == "auto" else {"voice": ""}
    return values


def resolve(studio: Studio, given: SpeechOptions) -> Voicing:
    """Choose the model and the voice. A clone is enrolled here if this model has not met it."""
    options = with_preset(studio, given)
    name = "" if options.voice.strip().casefold() == "default" else options.voice.strip()
    model = options.model or "auto"
    own = studio.library.voices.find(name) if name else None
    if own:
        choice, request = _own_voice(studio, own, model)
        name = own.name
    else:
        choice, request = _stock_voice(studio, name, model, options.language)
        name = request.voice
    card, notices = choice.card, list(choice.notices)
    language = _language(studio, card, options.language) or request.language
    instructions = options.instructions.encode(errors="ignore").decode().strip()
    if card.instructions == "required" and not instructions:
        raise BadInput(f"{card.name} needs instructions: describe the voice that you want.")
    if card.instructions == "no" and instructions:
        notices.append(f"{card.name} takes no instructions, so they were not used.")
        instructions = ""
    speed, controls = options.speed or 1.0, _controls(card, options.options)
    filled = replace(
        options,
        model=card.id,
        voice=name,
        language=language,
        speed=speed,
        instructions=instructions,
        normalise=options.normalise is not False,
        proof=card.proof_by_default if options.proof is None else options.proof,
        options=controls,
    )
    request = replace(
        request,
        language=language,
        speed=speed if card.native_speed else 1.0,
        seed=options.seed,
        instructions=instructions,
        options=controls,
    )
    return Voicing(card, filled, request, tuple(notices))


def check_readable(studio: Studio, voicing: Voicing, text: str) -> None:
    """Refuse writing that this voice would only garble, naming the models that can read it."""
    card, language = voicing.card, voicing.request.language
    script = unreadable_script(text, [language] if language else card.languages)
    if script is None:
        return
    speakers = [other for other in studio.models.all("speak") if other.languages]
    able = [other.id for other in speakers if not unreadable_script(text, other.languages)]
    advice = (
        f"These models have a voice or a language for it: {', '.join(able)}."
        if able
        else f"No model that `{COMMAND} models` lists can read it."
    )
    raise BadInput(f"This voice of {card.name} cannot read {script} text. {advice}")


def _own_voice(studio: Studio, voice: Voice, model: str) -> tuple[Choice, SpeakRequest]:
    if voice.blend:
        blenders = [card.id for card in studio.models.all("speak") if card.blends]
        choice = studio.models.choose("speak", blenders[0] if model == "auto" else model)
        if not choice.card.blends:
            raise BadInput(f"'{voice.name}' is a blend, which needs: {', '.join(blenders)}.")
        return choice, SpeakRequest("", blend=voice.blend, language=voice.language)
    choice = studio.models.choose("clone", model)
    card = choice.card
    ensure_enrolled(studio, voice, card, studio.models.on_wait)
    reference = studio.library.voices.reference(voice, card.id)
    language = voice.language if _speaks(card, voice.language) else "en"
    language = "" if card.detects_language else language
    return choice, SpeakRequest("", reference=reference, language=language)


def _stock_voice(
    studio: Studio, name: str, model: str, language: str
) -> tuple[Choice, SpeakRequest]:
    models = studio.models
    if model == "auto" and name:
        model = _holder(studio, name).id
    elif model == "auto" and language:
        usable = [card for card in models.ready("speak") if _speaks(card, language)]
        model = usable[0].id if usable and usable != models.ready("speak") else model
    if model != "auto" and "speak" not in (jobs := models.card(model).jobs):
        if "design" in jobs:
            return models.choose("design", model), SpeakRequest("")
        if "clone" in jobs:
            raise BadInput(f"{model} speaks only in cloned voices. Choose one of your own voices.")
    choice = models.choose("speak", model)
    card = choice.card
    if not card.voices and not name:
        return choice, SpeakRequest("")
    voice = _named(studio, card, name) if name else _default(studio, card, language)
    return choice, SpeakRequest(
        "", voice.id, language="" if card.detects_language else voice.language
    )


def _match(card: Card, name: str) -> StockVoice | None:
    wanted = name.casefold()
    exact = (v for v in card.voices if wanted == v.id.casefold() or wanted in v.aliases)
    return next(exact, None) or next((v for v in card.voices if v.name.casefold() == wanted), None)


def _best_holder(studio: Studio, name: str) -> Card | None:
    """The best model that has a stock voice of this name."""
    models = studio.models
    holders = [card for card in models.all("speak") if _match(card, name)]
    if len(holders) > 1:
        holders = [card for card in models.ranked("speak") if card in holders] + holders
    return max(holders, key=models.is_usable, default=None)


def _holder(studio: Studio, name: str) -> Card:
    if card := _best_holder(studio, name):
        return card
    known = [voice.name for voice in studio.library.voices.all()]
    known += [voice.id for card in studio.models.all() for voice in card.voices]
    close = difflib.get_close_matches(name, known, 1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    raise BadInput(f"There is no voice '{name[:80]}'.{hint} `{COMMAND} voices` lists them all.")


def _named(studio: Studio, card: Card, name: str) -> StockVoice:
    if (voice := _match(card, name)) is None:
        holder = _holder(studio, name)
        raise BadInput(f"{card.name} has no voice '{name}'; {holder.id} has. Choose that model.")
    if voice not in stock_voices(studio, card):
        raise ModelUnavailable(
            f"The voice '{name}' needs the file {voice.file}, which has not been downloaded. "
            f"Run `{COMMAND} models pull {card.id}`; some mirrors of the hub lack it."
        )
    return voice


def _default(studio: Studio, card: Card, language: str) -> StockVoice:
    voices = stock_voices(studio, card)
    if not voices:
        return _named(studio, card, card.voices[0].id)
    exact = [v for v in voices if v.language.casefold() == language.casefold()]
    related = [v for v in voices if base_language(v.language) == base_language(language)]
    return (exact or related or voices)[0]


def _speaks(card: Card, language: str) -> bool:
    return not card.languages or base_language(language) in map(base_language, card.languages)


def _language(studio: Studio, card: Card, language: str) -> str:
    if language.casefold() in ("", "auto"):
        return ""
    if not _speaks(card, language):
        able = [c.id for c in studio.models.all("speak") if c.languages and _speaks(c, language)]
        raise BadInput(
            f"{card.name} does not speak '{language}'; it has {', '.join(card.languages)}."
            + (f" These models do: {', '.join(able)}." if able else "")
        )
    return language


def _controls(card: Card, values: Mapping[str, float]) -> dict[str, float]:
    for key, value in values.items():
        if (control := card.controls.get(key)) is None:
            known = ", ".join(card.controls) or "none"
            raise BadInput(f"{card.name} has no control '{key}'. Its controls are: {known}.")
        if not control.minimum <= value <= control.maximum:
            raise BadInput(f"{key} must be from {control.minimum:g} to {control.maximum:g}.")
    return {key: values.get(key, control.default) for key, control in card.controls.items()}
