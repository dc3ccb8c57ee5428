"""Which voice each speaker has, worked out without loading any model."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import cycle, zip_longest
from pathlib import Path

from studio.catalog.cards import Card
from studio.context import Context
from studio.documents import Reading, read_document, read_text
from studio.documents.script import Script
from studio.documents.structure import Part
from studio.errors import BadInput, NotFound
from studio.library.projects import Voices
from studio.models.facade import Models
from studio.tasks.speak.enrol import result_for
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.plan import plan_speech
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language

NARRATOR = ""
_DEFAULT_MAX_CHARS = 300


@dataclass(frozen=True)
class Role:
    """How one speaker sounds. Roles with the same `voice_key` share their takes."""

    options: SpeechOptions
    card: Card | None
    # The id of the voice that speaks, which is the model's default if `options` names none.
    voice: str
    language: str
    voice_key: str

    @property
    def max_chars(self) -> int:
        return self.card.max_chars if self.card else _DEFAULT_MAX_CHARS

    def take_key(self, spoken: str) -> str:
        """The cache key of a take. It is stored, so the way that it is made must never change."""
        return digest(self.voice_key, spoken)


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


def role(studio: Studio, voices: Voices, speaker: str) -> Role:
    options = SpeechOptions(**voices.get(speaker, voices[NARRATOR]))
    try:
        plan = plan_speech(studio, options)
    except NotFound:
        # The takes of a model that has since left the catalog can still be exported.
        plan = None
    card, stock = (plan.card, plan.voice.stock) if plan else (None, None)
    own = studio.library.voices.find(options.voice) if options.voice else None
    # If this stays empty, the script's language is detected from its text.
    language = options.language
    if not language and options.voice and not (card and card.detects_language):
        language = own.language if own else stock.language if stock else ""
    heard = replace(
        options,
        model=options.model or (card.id if card else ""),
        voice=own.id if own else options.voice,
        speed=options.speed or 1.0,
        normalise=None,
    )
    voice = (plan.options.voice if plan else "") or heard.voice
    # Each extended result of a clone has its own takes. The quick result's key has no extra part.
    result = result_for(own, card) if own and card else ""
    return Role(options, card, voice, language, digest(heard.to_dict(), *filter(None, [result])))


def stored_options(studio: Studio, options: SpeechOptions) -> dict[str, object]:
    """Options as a project stores them: with the preset applied, and the user's voice by its id.

    So neither editing the preset nor renaming the voice changes the project.
    """
    options = with_preset(studio, options)
    own = studio.library.voices.find(options.voice) if options.voice else None
    model = "" if options.model in ("", "auto") else studio.models.card(options.model).id
    voice = own.id if own else options.voice
    return replace(options, preset="", proof=None, model=model, voice=voice).to_dict()


def narrator_voice(studio: Studio, options: SpeechOptions, script: Script) -> Voices:
    """A cast of only the narrator, who speaks the script's language unless the options name one."""
    text = " ".join(line.written for line in script.lines)
    plan = plan_speech(studio, options, text, stated_language=script.language)
    return {NARRATOR: stored_options(studio, plan.requested)}


def cast_voices(
    studio: Studio, voices: Voices, speakers: Sequence[str], chosen: Mapping[str, str] | None = None
) -> Voices:
    """Give every speaker a voice.

    In order of preference, that is the one in `chosen`, the one in `voices`, the user's own voice
    of the same name, or an unused stock voice.
    """
    by_name = {name.casefold(): voice for name, voice in (chosen or {}).items()}
    if unknown := set(by_name) - {speaker.casefold() for speaker in speakers}:
        raise BadInput(f"No line of the text starts with '{min(unknown)}:'. Check the name.")
    narrator = role(studio, voices, NARRATOR)
    shared = SpeechOptions(speed=narrator.options.speed, normalise=narrator.options.normalise)
    shared = replace(shared, language=narrator.options.language, seed=narrator.options.seed)
    result = {name: voices[name] for name in (NARRATOR, *speakers) if name in voices}
    taken = {options.get("voice") for options in result.values()} | set(by_name.values())
    card, offered = cast_candidates(studio.models, narrator)
    if not narrator.options.voice:
        taken |= set(offered[:1])
    spare = cycle([voice for voice in offered if voice not in taken] or offered or [""])
    for speaker in speakers:
        if voice := by_name.get(speaker.casefold()):
            result[speaker] = stored_options(studio, replace(shared, voice=voice))
        elif speaker in result or speaker.casefold() == "narrator":
            continue
        elif studio.library.voices.find(speaker):
            result[speaker] = stored_options(studio, replace(shared, voice=speaker))
        elif card and (voice := next(spare)):
            result[speaker] = stored_options(studio, replace(shared, model=card.id, voice=voice))
    return result


def read_script(
    studio: Studio,
    source: Path | str,
    voices: Voices,
    speakers: Collection[str] = (),
    name: str = "",
    include: Collection[Part] = (),
    context: Context | None = None,
) -> Script:
    """Read a file or a pasted text, and split it into sentences.

    The language is the one in the narrator's options, or else the text's own, or else the voice's.
    """
    narrator = role(studio, voices, NARRATOR)
    how = Reading(language=narrator.options.language, usual_language=narrator.language)
    how |= Reading(speakers=speakers, include=include, context=context or Context())
    if isinstance(source, Path):
        return read_document(source, name=name, **how)
    return read_text(source, **how)


def cast_candidates(models: Models, narrator: Role) -> tuple[Card | None, list[str]]:
    """A model and its stock voices in the narrator's language, alternately female and male."""
    card = narrator.card
    if card is None or not card.voices:
        card = models.select("speak").card
    voices = models.stock_voices(card)
    wanted = base_language(narrator.language or "en")
    voices = [voice for voice in voices if base_language(voice.language) == wanted] or voices
    women = [voice.id for voice in voices if voice.gender == "female"]
    others = [voice.id for voice in voices if voice.id not in women]
    return card, [voice for pair in zip_longest(women, others) for voice in pair if voice]
