"""Looking up a voice by name: the user's own, a stock voice, a mix, or an alias in the settings."""

import difflib
import re
from dataclasses import replace
from itertools import chain

from studio.catalog import piper_index
from studio.catalog.cards import Card, StockVoice
from studio.errors import BadInput
from studio.library.voices import LIST_VOICES, Voice, Voices
from studio.models.facade import Models
from studio.models.selection import NO_NEEDS, Needs
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language

_PART = re.compile(r"\s*(?P<name>\w+)\s*(?:\(\s*(?P<weight>\d{1,9}\.?\d*|\.\d+)\s*\))?\s*")


def mix_weights(name: str) -> list[tuple[str, float]]:
    """The parts of `af_bella(2)+af_nova`. Empty if the name is not a mix."""
    if "+" not in name and not name.endswith(")"):
        return []
    parts = [_PART.fullmatch(part) for part in name.split("+")]
    weights = [(part["name"], float(part["weight"] or 1)) for part in parts if part]
    if len(weights) < len(parts) and "+" not in name:
        return []
    if len(weights) < len(parts) or not all(weight for _, weight in weights):
        raise BadInput(
            f"Cannot read the mix '{name[:80]}'. Join stock voices with +, each with any weight "
            "above 0, as in af_bella(2)+af_nova. A voice cannot be subtracted."
        )
    return weights


def follow_alias(studio: Studio, given: SpeechOptions) -> SpeechOptions:
    """Apply `voice_aliases`. A target is the user's voice, else a preset, else a stock voice."""
    aliases = {name.casefold(): to for name, to in studio.settings.voice_aliases.items()}
    if (target := aliases.get(given.voice.strip().casefold())) is None:
        return given
    if studio.catalog.presets.find(target, "speak") and not studio.library.voices.find(target):
        # Many clients send a speed of 1 with every request, which must not override the preset's.
        speed = None if given.speed == 1 else given.speed
        return replace(given, preset=target, voice="", model="", speed=speed)
    return replace(given, voice=target, model="")


def stock_name(voices: Voices, card: Card, voice: StockVoice) -> str:
    """What to ask for a stock voice by: its id, or MODEL/ID if one of the user's has that name."""
    return f"{card.id}/{voice.id}" if voices.find(voice.id) else voice.id


class VoiceNames:
    def __init__(self, models: Models, voices: Voices) -> None:
        self._models, self._voices = models, voices

    def own(self, name: str) -> Voice | None:
        """A voice in the library, or a mix, which is an unstored blend whose id is its name."""
        if voice := self._voices.find(name):
            return voice
        if not (parts := mix_weights(name)):
            return None
        card = self._models.select("speak", Needs(blending=True)).card
        weights: dict[str, float] = {}
        for part, weight in parts:
            if not _match(card, part) and (self._voices.find(part) or self.model_of(part)):
                raise BadInput(f"'{part}' cannot be mixed. Only {card.name}'s stock voices can.")
            voice_id = self.stock(card, part).id
            weights[voice_id] = weights.get(voice_id, 0) + weight
        heaviest = self.stock(card, max(weights, key=weights.__getitem__))
        return Voice(name, heaviest.language, blend=weights, id=name)

    def stock(self, card: Card, name: str) -> StockVoice:
        if voice := _match(card, name):
            return voice
        if (other := self.model_of(name)) == card:
            raise BadInput(f"{card.name} has no voice '{name[:80]}'. Try '{card.voices[0].id}'.")
        raise BadInput(f"{card.name} has no voice '{name}'; {other.name} has. Choose that model.")

    def name_of(self, card: Card, voice: StockVoice) -> str:
        return stock_name(self._voices, card, voice)

    def default(self, card: Card, language: str) -> StockVoice:
        """The card's first voice in the language, or else its first voice."""
        voices = self._models.stock_voices(card) or card.voices
        exact = [v for v in voices if v.language.casefold() == language.casefold()]
        related = [v for v in voices if base_language(v.language) == base_language(language)]
        return (exact or related or voices)[0]

    def counterpart(self, card: Card, voice: StockVoice, language: str) -> str:
        """The id of a voice in another language, of the same gender if possible. Empty if none."""
        wanted = base_language(language)
        voices = [v for v in self._models.stock_voices(card) if base_language(v.language) == wanted]
        voices.sort(key=lambda other: other.gender != voice.gender)
        return voices[0].id if voices else ""

    def model_of(self, name: str, needs: Needs = NO_NEEDS) -> Card:
        """The best model that has a stock voice of this name."""
        models = self._models
        cards = [card for card in models.all("speak") if _match(card, name)]
        if len(cards) > 1:
            cards = [card for card in models.ranked("speak") if card in cards] + cards
        best = max(cards, key=lambda c: (needs.met_by(c), models.is_usable(c)), default=None)
        if card := best or piper_index.find(name):
            return card
        if re.fullmatch("[0-9a-f]{32}", name):
            raise BadInput("That voice has been deleted. Choose another.")
        known = [voice.name for voice in self._voices.all()]
        known += [voice.id for card in models.all() for voice in card.voices]
        close = difflib.get_close_matches(name, known, 1)
        hint = f" Did you mean '{close[0]}'?" if close else ""
        raise BadInput(f"There is no voice '{name[:80]}'.{hint}", LIST_VOICES)


def _match(card: Card, name: str) -> StockVoice | None:
    wanted = name.casefold().removeprefix(f"{card.id.casefold()}/")
    by_id = (v for v in card.voices if wanted == v.id.casefold() or wanted in v.aliases)
    by_name = (v for v in card.voices if v.name.casefold() == wanted)
    # The name of a multi-speaker Piper model means its first speaker.
    by_model = card.voices[:1] if card.id.casefold() == piper_index.PREFIX + wanted else []
    return next(chain(by_id, by_name, by_model), None)
