"""Which voice each speaker has, worked out without loading any model."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import zip_longest
from pathlib import Path

from studio.actions import Action
from studio.catalog.cards import Card, StockVoice
from studio.context import Context, Notice
from studio.documents import Reading, read_document, read_text
from studio.documents.script import FIRST_PERSON, Script
from studio.documents.structure import Part
from studio.errors import BadInput, NotFound
from studio.library.projects import Voices
from studio.models.facade import Models
from studio.tasks.projects.voice_choice import choose_voices
from studio.tasks.speak.enrol import result_for
from studio.tasks.speak.language_support import downloads, language_name, speaking_models
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.plan import plan_speech
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language

NARRATOR = ""
_DEFAULT_MAX_CHARS = 300
_FEW_VOICES = 4
_LISTED_SPEAKERS = 30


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
    studio: Studio,
    voices: Voices,
    speakers: Sequence[str],
    chosen: Mapping[str, str] | None = None,
    *,
    script: Script | None = None,
) -> Voices:
    """Give every speaker a voice.

    In order of preference, that is the one in `chosen`, the one in `voices`, the user's own voice
    of the same name, or a stock voice. `script` shows who talks together, and how much.
    """
    by_name = {name.casefold(): voice for name, voice in (chosen or {}).items()}
    if unknown := set(by_name) - {speaker.casefold() for speaker in speakers}:
        listed = ", ".join(speakers[:_LISTED_SPEAKERS]) or "only the narrator"
        more = " and others" if len(speakers) > _LISTED_SPEAKERS else ""
        raise BadInput(f"The text has no speaker '{min(unknown)}'. It has {listed}{more}.")
    narrator = role(studio, voices, NARRATOR)
    shared = SpeechOptions(speed=narrator.options.speed, normalise=narrator.options.normalise)
    shared = replace(shared, language=narrator.options.language, seed=narrator.options.seed)
    result = {name: voices[name] for name in (NARRATOR, *speakers) if name in voices}
    waiting = []
    for speaker in speakers:
        if voice := by_name.get(speaker.casefold()):
            result[speaker] = stored_options(studio, replace(shared, voice=voice))
        elif speaker in result or speaker.casefold() == "narrator":
            continue
        elif speaker == FIRST_PERSON:
            result[speaker] = voices[NARRATOR]
        elif studio.library.voices.find(speaker):
            result[speaker] = stored_options(studio, replace(shared, voice=speaker))
        else:
            waiting.append(speaker)
    if waiting:
        offered = _stock_voices(studio.models, narrator)
        genders = {voice_id: voice.gender for voice_id, (_, voice) in offered.items()}
        given = {name: role(studio, result, name).voice for name in result}
        for speaker, voice in choose_voices(waiting, genders, given, script).items():
            options = replace(shared, model=offered[voice][0].id, voice=voice)
            result[speaker] = stored_options(studio, options)
    return {name: result[name] for name in (NARRATOR, *speakers) if name in result}


def casting_notices(studio: Studio, voices: Voices) -> list[Notice]:
    """A notice if every speaker has one voice because the language has no other here."""
    narrator = role(studio, voices, NARRATOR)
    if len(voices) < 2 or any(role(studio, voices, x).voice != narrator.voice for x in voices):
        return []
    if len(_stock_voices(studio.models, narrator)) != 1:
        return []
    language = narrator.language or "en"
    message = f"All the speakers share the only {language_name(language)} voice on this computer."
    for card in downloads(studio.models, language)[:1]:
        advice = f"{message} Download {card.name}, and choose it for a speaker."
        return [Notice("voices_shared", advice, Action("download", card.id))]
    return [Notice("voices_shared", f"{message} Clone a voice to have another.")]


def _stock_voices(models: Models, narrator: Role) -> dict[str, tuple[Card, StockVoice]]:
    """By id, the voices to cast from. If the narrator's model has few, other models add theirs."""
    card, ids = cast_candidates(models, narrator)
    by_id = {voice.id: (card, voice) for voice in card.voices} if card else {}
    offered = {voice_id: by_id[voice_id] for voice_id in ids}
    wanted = base_language(narrator.language or "en")
    if len(offered) < _FEW_VOICES and wanted != "en":
        for other in filter(models.is_usable, speaking_models(models, wanted)):
            for voice in models.stock_voices(other):
                if base_language(voice.language) == wanted:
                    offered.setdefault(voice.id, (other, voice))
    return offered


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
