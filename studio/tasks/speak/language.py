"""Matching the voice to the language of a text, and saying so where they do not match."""

from dataclasses import replace

from studio.catalog.cards import Card, StockVoice
from studio.engines.base import SpeakRequest
from studio.errors import BadInput
from studio.tasks.speak.language_support import able, advice, cloners, language_name, speaks
from studio.tasks.speak.mixes import redirected
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.voice_choice import SpeechSetup, likely_card, voice_id
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.language.scripts import base_language, script_languages, unreadable_script


def follow_text(
    studio: Studio, given: SpeechOptions, text: str, stated: str = "", live: bool = False
) -> SpeechOptions:
    """Options under which the text is read in its own language, if the choice was left open.

    It is open with no voice, with one of OpenAI's names, and with a clone. `stated` is the language
    that a document gives for itself. Options that serve already come back as they were given.
    """
    options = with_preset(studio, redirected(studio, given))
    name = "" if options.voice.strip().casefold() == "default" else options.voice.strip()
    card = likely_card(studio, options.model or "auto", name, live)
    own = studio.library.voices.find(name) if name else None
    if card is None or (own and own.blend):
        return given
    alias = next((voice for voice in card.voices if name.casefold() in voice.aliases), None)
    if name and not (own or alias):
        return given
    usual = own or alias or next(iter(card.voices), None)
    spoken = "" if card.detects_language or usual is None else base_language(usual.language)
    language = options.language or detect(text, stated or spoken) or stated
    if not language or (speaks(card, language) and spoken in ("", base_language(language))):
        return given
    if own:
        others = options.model in ("", "auto") and cloners(studio, language, live)
        return replace(given, language=language) if speaks(card, language) or others else given
    if not speaks(card, language):
        if options.model not in ("", "auto") or not (others := able(studio, language)):
            return given
        card = others[0]
    if alias is None:
        return replace(given, language=language)
    return replace(
        given, language=language, model=card.id, voice=_like(studio, card, alias, language)
    )


def _like(studio: Studio, card: Card, model: StockVoice, language: str) -> str:
    """A voice of the language, a woman's for a woman's if there is one."""
    wanted, female = base_language(language), "female" in model.description
    voices = [v for v in studio.models.stock_voices(card) if base_language(v.language) == wanted]
    voices.sort(key=lambda voice: ("female" in voice.description) != female)
    return voices[0].id if voices else ""


def check_language(studio: Studio, setup: SpeechSetup, text: str) -> list[str]:
    """Tell of a language that the voice does not speak, and refuse writing that it cannot read."""
    card, request = setup.card, setup.request
    voice = max(request.blend, key=request.blend.__getitem__) if request.blend else request.voice
    stock = next((v for v in card.voices if v.id == voice and not card.detects_language), None)
    spoken = stock.language if stock else request.language
    who = f"The voice {stock.name} of {card.name}" if stock else f"This voice of {card.name}"
    own = None if stock else studio.library.voices.find(setup.options.voice)
    cloned = own is not None and not own.blend
    if script := unreadable_script(text, [spoken] if spoken else card.languages):
        foreign = "".join(letter for letter in set(text) if not letter.isascii())
        language = detect(text) if script_languages(text) else detect(foreign)
        way = advice(studio, language, cloned) if language else "No model of the studio can."
        raise BadInput(f"{who} cannot read {script} text. {way}")
    asked = base_language(request.language) != base_language(spoken)
    language = request.language if asked else detect(text, spoken)
    if not language or (base_language(spoken) == language if spoken else speaks(card, language)):
        return []
    reads = f"reads it as {language_name(spoken)}" if spoken else "does not speak it"
    way = advice(studio, language, cloned)
    return [f"The text is in {language_name(language)}. {who} {reads}. {way}"]


def foresee(studio: Studio, given: SpeechOptions, text: str, stated: str = "") -> list[str]:
    """What `check_language` would say, with no model downloaded or loaded."""
    options = with_preset(studio, redirected(studio, follow_text(studio, given, text, stated)))
    if (card := likely_card(studio, options.model or "auto", options.voice)) is None:
        return []
    voice = voice_id(studio, card, options.voice, options.language)
    usual = studio.library.voices.find(voice) or next(
        (v for v in card.voices if v.id == voice), None
    )
    language = options.language or (usual.language if usual and not card.detects_language else "")
    try:
        request = SpeakRequest("", voice, language=language)
        return check_language(studio, SpeechSetup(card, options, request), text)
    except BadInput as refusal:
        return [str(refusal)]
