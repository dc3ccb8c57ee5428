"""From what a user asked for (preset, model, voice, controls) to one model and one request."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

from studio.catalog import piper_index
from studio.catalog.cards import Card, StockVoice
from studio.engines.base import SpeakRequest
from studio.errors import BadInput, ModelUnavailable
from studio.library.voices import Voice
from studio.models.selection import Needs, Selection
from studio.paths import COMMAND
from studio.tasks.speak.enrol import await_enrolment
from studio.tasks.speak.language_support import (
    able,
    advice,
    cloners,
    language_name,
    speaks,
)
from studio.tasks.speak.mixes import mix_weights, redirected
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language


@dataclass(frozen=True)
class SpeechSetup:
    """`options` has every gap filled, and the voice by its id. `request` lacks only its text."""

    card: Card
    options: SpeechOptions
    request: SpeakRequest
    notices: tuple[str, ...] = ()


def likely_card(studio: Studio, model: str, voice: str, live: bool = False) -> Card | None:
    """The model that would speak, found without downloading, checking or loading any."""
    models = studio.models
    if model != "auto":
        return models.card(model)
    own = studio.library.voices.find(voice) if voice else None
    if voice and not own:
        return _best_holder(studio, voice)
    cards = studio.models.candidates(
        "clone" if own and not own.blend else "speak", Needs(real_time=live)
    )
    cards = [card for card in cards if card.blends or not (own and own.blend)]
    return next((c for c in cards if not studio.models.has_failed(c)), None)


def voice_id(studio: Studio, card: Card | None, name: str, language: str = "") -> str:
    """The id behind any name of a voice, or with no name, the usual one's. Unknown names stay."""
    if own := studio.library.voices.find(name):
        return own.id
    if card is None or not card.voices:
        return name
    usual = name.casefold() in ("", "default")
    stock = _default(studio, card, language) if usual else _match(card, name)
    return stock.id if stock else name


def resolve(studio: Studio, given: SpeechOptions, live: bool = False) -> SpeechSetup:
    """Choose the model and the voice. A clone is enrolled here if this model has not met it."""
    options = with_preset(studio, redirected(studio, given))
    name = "" if options.voice.strip().casefold() == "default" else options.voice.strip()
    model = options.model or "auto"
    own = (studio.library.voices.find(name) or _mix(studio, name)) if name else None
    if own:
        choice, request = _own_voice(studio, own, model, options.language, live)
        name = own.id
    else:
        choice, request = _stock_voice(studio, name, model, options.language)
        name = request.voice
    card, notices = choice.card, list(choice.notices)
    language = (
        _language(studio, card, options.language, bool(request.reference)) or request.language
    )
    studio.models.require_dictionary(card, language if request.reference else request.language)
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
    return SpeechSetup(card, filled, request, tuple(notices))


def _some(studio: Studio, cards: list[Card]) -> str:
    """The end of a sentence that names the handiest few, and a command that gives their ids."""
    cards = sorted(cards, key=lambda c: (not studio.models.is_usable(c), c.served, c.size_mb))[:3]
    ids = "|".join(card.id for card in cards)
    return f"{', '.join(card.name for card in cards)}. Choose with `{COMMAND} say --model {ids}`."


def _mix(studio: Studio, name: str) -> Voice | None:
    """A blend that is not stored. Its id is the way it was written."""
    if not (parts := mix_weights(name)):
        return None
    card = studio.models.prepare(studio.models.select("speak", Needs(blending=True))).card
    weights: dict[str, float] = {}
    for part, weight in parts:
        if not _match(card, part) and (studio.library.voices.find(part) or _holder(studio, part)):
            raise BadInput(f"'{part}' cannot be mixed. Only {card.name}'s stock voices can.")
        voice_id = _named(studio, card, part).id
        weights[voice_id] = weights.get(voice_id, 0) + weight
    heaviest = _named(studio, card, max(weights, key=weights.__getitem__))
    return Voice(name, heaviest.language, blend=weights, id=name)


def _own_voice(
    studio: Studio, voice: Voice, model: str, language: str, live: bool
) -> tuple[Selection, SpeakRequest]:
    if voice.blend:
        blenders = [card for card in studio.models.all("speak") if card.blends]
        choice = studio.models.prepare(
            studio.models.select("speak", model=blenders[0].id if model == "auto" else model)
        )
        if not choice.card.blends:
            raise BadInput(f"'{voice.name}' is a blend, which needs {_some(studio, blenders)}")
        return choice, SpeakRequest("", blend=voice.blend, language=voice.language)
    if model == "auto" and language:
        # The closest model may lack a language that another has.
        cards, usual = cloners(studio, language, live), likely_card(studio, model, voice.id, live)
        model = cards[0].id if cards and cards[0] != usual else model
    choice = studio.models.prepare(studio.models.select("clone", Needs(real_time=live), model))
    card = choice.card
    choice = replace(choice, notices=(*choice.notices, *await_enrolment(studio, voice, card)))
    reference = studio.library.voices.reference(voice, card.id)
    language = voice.language if speaks(card, voice.language) else "en"
    language = "" if card.detects_language else language
    return choice, SpeakRequest("", reference=reference, language=language)


def _stock_voice(
    studio: Studio, name: str, model: str, language: str
) -> tuple[Selection, SpeakRequest]:
    models = studio.models
    if model == "auto" and name:
        model = _holder(studio, name).id
    elif model == "auto" and language:
        cards, usual = able(studio, language), likely_card(studio, "auto", "")
        model = cards[0].id if cards and cards[0] != usual else model
    if model != "auto" and "speak" not in (jobs := models.card(model).jobs):
        if "design" in jobs:
            return studio.models.prepare(studio.models.select("design", model=model)), SpeakRequest(
                ""
            )
        if "clone" in jobs:
            raise BadInput(f"{models.card(model).name} speaks only in clones. Choose one of yours.")
    choice = studio.models.prepare(studio.models.select("speak", model=model))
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
    named = (v for v in card.voices if v.name.casefold() == wanted)
    # Piper's name for a model of several speakers means the first.
    whole = card.voices[:1] if card.id.casefold() == piper_index.PREFIX + wanted else []
    return next(chain(exact, named, whole), None)


def _best_holder(studio: Studio, name: str) -> Card | None:
    """The best model that has a stock voice of this name."""
    models = studio.models
    holders = [card for card in models.all("speak") if _match(card, name)]
    if len(holders) > 1:
        holders = [card for card in studio.models.ranked("speak") if card in holders] + holders
    return max(holders, key=models.is_usable, default=None) or piper_index.find(name)


def _holder(studio: Studio, name: str) -> Card:
    if card := _best_holder(studio, name):
        return card
    if re.fullmatch("[0-9a-f]{32}", name):
        raise BadInput("That voice has been deleted. Choose another.")
    known = [voice.name for voice in studio.library.voices.all()]
    known += [voice.id for card in studio.models.all() for voice in card.voices]
    close = difflib.get_close_matches(name, known, 1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    raise BadInput(f"There is no voice '{name[:80]}'.{hint} `{COMMAND} voices` lists them all.")


def _named(studio: Studio, card: Card, name: str) -> StockVoice:
    if (voice := _match(card, name)) is None:
        if (holder := _holder(studio, name)) == card:
            raise BadInput(f"{card.name} has no voice '{name[:80]}'. Try '{card.voices[0].id}'.")
        raise BadInput(f"{card.name} has no voice '{name}'; {holder.name} has. Choose that model.")
    if voice not in studio.models.stock_voices(card):
        raise ModelUnavailable(
            f"The voice '{name}' needs the file {voice.file}, which has not been downloaded. "
            f"Run `{COMMAND} models pull {card.id}`; some mirrors of the hub lack it."
        )
    return voice


def _default(studio: Studio, card: Card, language: str) -> StockVoice:
    voices = studio.models.stock_voices(card)
    if not voices:
        return _named(studio, card, card.voices[0].id)
    exact = [v for v in voices if v.language.casefold() == language.casefold()]
    related = [v for v in voices if base_language(v.language) == base_language(language)]
    return (exact or related or voices)[0]


def _language(studio: Studio, card: Card, language: str, cloned: bool) -> str:
    if language and not speaks(card, language):
        way = advice(studio, language, cloned)
        raise BadInput(f"{card.name} does not speak {language_name(language)}. {way}")
    return language


def _controls(card: Card, values: Mapping[str, float]) -> dict[str, float]:
    for key, value in values.items():
        if (control := card.controls.get(key)) is None:
            known = ", ".join(card.controls) or "none"
            raise BadInput(f"{card.name} has no control '{key}'. Its controls are: {known}.")
        if not control.minimum <= value <= control.maximum:
            raise BadInput(f"{key} must be from {control.minimum:g} to {control.maximum:g}.")
    return {key: values.get(key, control.default) for key, control in card.controls.items()}
