"""The voice library: listing, naming, blending and previews."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zlib import crc32

from studio.audio.encode import write_audio
from studio.errors import BadInput
from studio.files import safe_name
from studio.library.voices import Voice, Voices
from studio.tasks.speak.enrol import result_for
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.speech import speak
from studio.tasks.speak.voice_names import stock_name
from studio.tasks.studio import Studio
from studio.tasks.voices.recording import duration_text
from studio.text.language.codes import language_code
from studio.text.language.scripts import base_language

PREVIEW_TEXT = {
    "en": "Hello! This is how I sound when I read something aloud for you.",
    "es": "¡Hola! Así sueno cuando leo algo en voz alta para ti.",
    "fr": "Bonjour ! Voici ma voix quand je vous lis quelque chose.",
    "de": "Hallo! So klinge ich, wenn ich dir etwas vorlese.",
    "it": "Ciao! Questa è la mia voce quando leggo qualcosa per te.",
    "pt": "Olá! É assim que eu soo quando leio algo para você.",
    "hi": "नमस्ते! जब मैं आपके लिए कुछ पढ़ूँ, तो मेरी आवाज़ ऐसी सुनाई देती है।",
    "zh": "你好！这就是我为你朗读时的声音。",
    "ja": "こんにちは。これが読み上げるときの私の声です。",
    "ko": "안녕하세요. 제가 글을 읽을 때의 목소리입니다.",
    "ru": "Здравствуйте! Так звучит мой голос, когда я читаю вслух.",
    "pl": "Dzień dobry! Tak brzmi mój głos, kiedy czytam na głos.",
    "nl": "Hallo! Zo klink ik als ik iets voorlees.",
    "ar": "مرحبا! هكذا يبدو صوتي عندما أقرأ لك.",
    "he": "שלום! כך נשמע הקול שלי בקריאה.",
    "uk": "Вітаю! Так звучить мій голос, коли я читаю вголос.",
}
# The preview for other languages, since every voice can read digits.
_COUNTING = "1, 2, 3, 4, 5, 6, 7."


@dataclass(frozen=True)
class Listed:
    """`name` is what `--voice` takes. A clone has no `model`, as every cloning model takes it."""

    name: str
    kind: Literal["clone", "blend", "stock"]
    language: str
    description: str
    model: str = ""


def list_voices(studio: Studio, language: str = "") -> list[Listed]:
    """Users' own voices, then the stock voices of the models that can be used now."""
    voices = studio.library.voices
    own = [
        Listed(
            voice.name, "blend" if voice.blend else "clone", voice.language, describe(voices, voice)
        )
        for voice in voices.all()
    ]
    stock = [
        Listed(
            stock_name(voices, card, voice),
            "stock",
            voice.language,
            f"{voice.name}. {voice.description}",
            card.id,
        )
        for card in studio.models.all("speak")
        if studio.models.is_usable(card)
        for voice in studio.models.stock_voices(card)
    ]
    wanted = language_code(language)
    return [voice for voice in own + stock if wanted in ("", base_language(voice.language))]


def describe(voices: Voices, voice: Voice) -> str:
    if voice.blend:
        return " + ".join(f"{share:.0%} {name}" for name, share in voice.blend.items())
    if voice.result:
        seconds = voices.results.get(voice.id, voice.result).seconds
        return f"Extended, from {duration_text(seconds)} of speech"
    return f"From {voice.seconds:.1f} s of speech"


def free_name(studio: Studio, name: str, renaming: Voice | None = None) -> str:
    """Validate a new voice name. It must be unused, and must not take a stock voice from anything.

    A stock voice whose id is a plain name, such as john, can give it up: see `stock_name`.
    """
    name = studio.library.voices.free_name(name, renaming)
    stock = {voice.id.casefold() for card in studio.models.all() for voice in card.voices}
    if name.casefold() == "default" or ("_" in name and name.casefold() in stock):
        raise BadInput(f"'{name}' already means a stock voice. Choose another name.")
    if name.casefold() in stock and not studio.library.voices.find(name):
        presets = studio.catalog.presets.all("speak")
        users = [preset.name for preset in presets if preset.voice.casefold() == name.casefold()]
        if users := users + studio.library.voices.projects_using(name):
            raise BadInput(f"“{users[0]}” uses the stock voice '{name}'. Choose another name.")
    return name


def rename(studio: Studio, name: str, new_name: str) -> Voice:
    """Rename a voice. Presets that refer to it by name are switched to its id first."""
    voices, presets = studio.library.voices, studio.catalog.presets
    voice = voices.get(name)
    new_name = free_name(studio, new_name, voice)
    for preset in filter(presets.is_own, presets.all("speak")):
        if preset.voice != voice.id and voices.find(preset.voice) == voice:
            presets.set_voice(preset, voice.id)
    return voices.rename(voice, new_name)


def blendable(studio: Studio) -> dict[str, str]:
    """The language of each stock voice that can go into a blend."""
    cards = (card for card in studio.models.all("speak") if card.blends)
    return {
        voice.id: voice.language for card in cards for voice in studio.models.stock_voices(card)
    }


def blend(studio: Studio, name: str, weights: Mapping[str, float]) -> Voice:
    return studio.library.voices.add(new_blend(studio, name, weights))


def new_blend(studio: Studio, name: str, weights: Mapping[str, float]) -> Voice:
    """A mix of stock voices, not yet stored. The heaviest of them gives its language."""
    name, known = free_name(studio, name), blendable(studio)
    if unknown := [voice for voice in weights if voice not in known]:
        raise BadInput(f"'{unknown[0][:80]}' cannot be blended. These can: {', '.join(known)}.")
    total = sum(weights.values())
    if len(weights) < 2 or min(weights.values()) <= 0 or not math.isfinite(total):
        raise BadInput("A blend needs two or more different voices, each with a weight above 0.")
    shares = {voice: weight / total for voice, weight in weights.items()}
    language = known[max(shares, key=shares.__getitem__)]
    return Voice(name, language, blend=shares)


def preview(studio: Studio, name: str, model: str = "") -> Path:
    """A cached sample of a voice."""
    setup = set_up(studio, SpeechOptions(voice=name, model=model))
    text = PREVIEW_TEXT.get(base_language(setup.options.language) or "en", _COUNTING)
    if own := studio.library.voices.find(name):
        result = result_for(own, setup.card)
        path = studio.library.voices.cache_dir(own, setup.card.id, result) / "preview.wav"
    else:
        folder = studio.settings.cache_dir / "models" / setup.card.id / "previews"
        path = folder / f"{safe_name(setup.options.voice)}-{crc32(text.encode()):08x}.wav"
    if not path.exists():
        speech = speak(studio, setup.options, text)
        write_audio(path, speech, "wav", speech.rate)
    return path
