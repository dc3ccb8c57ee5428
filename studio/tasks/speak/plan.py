"""The speech plan: the one place that chooses a request's model, voice and language.

Planning loads, downloads and enrols nothing, so a preview can show the very plan that will run.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from studio.catalog.cards import Card, StockVoice
from studio.context import Notice
from studio.errors import BadInput, NotFound
from studio.library.voices import Voice, Voices
from studio.models.facade import Models
from studio.models.selection import NO_NEEDS, Needs, Selection
from studio.tasks.speak.language_support import (
    cloning_models,
    language_name,
    speaking_models,
    with_advice,
)
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.voice_names import VoiceNames, follow_alias
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.language.scripts import base_language, script_languages, unreadable_script


@dataclass(frozen=True)
class VoiceChoice:
    """A model and its voice. A model that designs voices, or has only one, needs neither kind."""

    selection: Selection
    stock: StockVoice | None = None
    # A clone, a stored blend, or a mix such as `af_bella+af_nova`.
    own: Voice | None = None

    @property
    def card(self) -> Card:
        return self.selection.card

    @property
    def id(self) -> str:
        return self.own.id if self.own else self.stock.id if self.stock else ""

    @property
    def clone(self) -> Voice | None:
        return self.own if self.own and not self.own.blend else None

    @property
    def language(self) -> str:
        """What the voice speaks unless told otherwise. Empty if the model detects the language."""
        if self.own and self.own.blend:
            return self.own.language
        if self.card.detects_language:
            return ""
        if self.own:
            return self.own.language if self.card.supports(self.own.language) else "en"
        return self.stock.language if self.stock else ""


@dataclass(frozen=True)
class SpeechPlan:
    voice: VoiceChoice
    # Every gap is filled, and the model and the voice are given by id.
    options: SpeechOptions
    # What was asked for, with only the preset, any alias and the text's language applied.
    requested: SpeechOptions
    text: str = ""
    notices: tuple[Notice, ...] = ()
    # Why the plan cannot run. A preview shows this, and `check` raises it.
    refusal: Notice | None = None

    @property
    def card(self) -> Card:
        return self.voice.card

    @property
    def voice_is_named(self) -> bool:
        return bool(_voice_name(self.requested))

    @property
    def warnings(self) -> list[Notice]:
        return [self.refusal] if self.refusal else list(self.notices)

    def check(self) -> None:
        if self.refusal:
            raise BadInput(self.refusal.message, self.refusal.action)


def plan_speech(
    studio: Studio,
    given: SpeechOptions,
    text: str = "",
    needs: Needs = NO_NEEDS,
    stated_language: str = "",
) -> SpeechPlan:
    """With a `text`, choices that were left open follow its language.

    `stated_language` is the language that a document declares. Only an unknown model or preset, or
    a speed or seed out of range, raises. Any other fault becomes the plan's `refusal`.
    """
    options = with_preset(studio, follow_alias(studio, given))
    return _Planner(studio.models, studio.library.voices, needs).plan(
        options, text, stated_language
    )


def with_model(studio: Studio, plan: SpeechPlan, card: Card) -> SpeechPlan:
    """The same request, planned for the model that takes over from one that failed."""
    planner = _Planner(studio.models, studio.library.voices, plan.voice.selection.needs)
    return planner.plan(replace(plan.requested, model=card.id), plan.text, "")


def check_language(models: Models, plan: SpeechPlan, text: str) -> list[Notice]:
    """A notice if the voice does not speak the text's language. An unreadable script raises."""
    card, stock, own = plan.card, plan.voice.stock, plan.voice.own
    if own and own.blend:
        heaviest = max(own.blend, key=own.blend.__getitem__)
        stock = next((voice for voice in card.voices if voice.id == heaviest), None)
    stock = None if card.detects_language else stock
    spoken, cloned = stock.language if stock else plan.options.language, bool(plan.voice.clone)
    who = f"The voice {stock.name} of {card.name}" if stock else f"This voice of {card.name}"
    if script := unreadable_script(text, [spoken] if spoken else card.languages):
        foreign = "".join(letter for letter in set(text) if not letter.isascii())
        language = detect(text) if script_languages(text) else detect(foreign)
        problem = f"{who} cannot read {script} text."
        if not language:
            raise BadInput(f"{problem} No other model can either.")
        refusal = with_advice(models, problem, language, cloned)
        raise BadInput(refusal.message, refusal.action)
    overridden = base_language(plan.options.language) != base_language(spoken)
    language = plan.options.language if overridden else detect(text, spoken)
    if not language or (base_language(spoken) == language if spoken else card.supports(language)):
        return []
    reads = f"reads it as {language_name(spoken)}" if spoken else "does not speak it"
    problem = f"The text is in {language_name(language)}. {who} {reads}."
    return [with_advice(models, problem, language, cloned)]


class _Planner:
    def __init__(self, models: Models, voices: Voices, needs: Needs) -> None:
        self._models, self._needs, self._names = models, needs, VoiceNames(models, voices)

    def plan(self, options: SpeechOptions, text: str, stated_language: str) -> SpeechPlan:
        try:
            if text:
                options = self._follow_text(options, text, stated_language)
            voice = self._choose(options)
        except NotFound:
            raise
        except BadInput as error:
            # Forms and previews still need a model, for its controls and its limits.
            models, automatic = self._models, _is_auto(options)
            card = models.select("speak").card if automatic else models.card(options.model)
            voice = VoiceChoice(Selection("speak", self._needs, card, automatic))
            return SpeechPlan(
                voice, _filled(options, voice), options, text, refusal=Notice.of_error(error)
            )
        filled = _filled(options, voice)
        if voice.stock:
            filled = replace(filled, voice=self._names.name_of(voice.card, voice.stock))
        plan = SpeechPlan(voice, filled, options, text)
        try:
            return replace(plan, notices=tuple(self._validate(plan)))
        except BadInput as error:
            return replace(plan, refusal=Notice.of_error(error))

    def _follow_text(self, options: SpeechOptions, text: str, stated: str) -> SpeechOptions:
        """Switch to the text's language, if some voice speaks it and the user left that open.

        It is open with no voice, with a clone, and with one of OpenAI's voice names.
        """
        usual, name = self._choose(replace(options, language="")), _voice_name(options)
        card, stock = usual.card, usual.stock
        alias = stock if stock and name.casefold() in stock.aliases else None
        if name and not (usual.clone or alias):
            return options
        native = usual.clone or stock
        spoken = base_language(native.language) if native and not card.detects_language else ""
        language = options.language or detect(text, stated or spoken) or stated
        if not language or (card.supports(language) and spoken in ("", base_language(language))):
            return options
        if not card.supports(language):
            find = cloning_models if usual.clone else speaking_models
            if not (_is_auto(options) and (others := find(self._models, language, self._needs))):
                return options
            card = others[0]
        if alias is None:
            return replace(options, language=language)
        voice = self._names.counterpart(card, alias, language)
        return replace(options, language=language, model=card.id, voice=voice)

    def _choose(self, options: SpeechOptions) -> VoiceChoice:
        name, language = _voice_name(options), options.language
        if name and (own := self._names.own(name)):
            return VoiceChoice(self._select_for_own(own, options), own=own)
        selection = self._select_for_stock(name, options)
        card = selection.card
        if selection.job == "design" or not (name or card.voices):
            return VoiceChoice(selection)
        stock = self._names.stock(card, name) if name else self._names.default(card, language)
        return VoiceChoice(selection, stock)

    def _select_for_own(self, own: Voice, options: SpeechOptions) -> Selection:
        models, needs, language = self._models, self._needs, options.language
        if own.blend:
            return models.select("speak", replace(needs, blending=True), options.model)
        # If no model speaks the language, the usual one is kept, and `_validate` gives advice.
        if _is_auto(options) and language and cloning_models(models, language, needs):
            needs = replace(needs, languages=(language,))
        return models.select("clone", needs, options.model)

    def _select_for_stock(self, name: str, options: SpeechOptions) -> Selection:
        models, needs = self._models, self._needs
        if not _is_auto(options):
            card = models.card(options.model)
            if "speak" not in card.jobs and "design" in card.jobs:
                return models.select("design", needs, card.id)
            if "speak" not in card.jobs and "clone" in card.jobs:
                raise BadInput(f"{card.name} has no stock voices. Choose one of your clones.")
            return models.select("speak", needs, card.id)
        if name:
            return models.select("speak", needs, self._names.model_of(name, needs).id)
        usual = models.select("speak", needs)
        cards = speaking_models(models, options.language, needs) if options.language else []
        # It is selected by name because `auto` does not rank the voices of Piper's index.
        if cards and cards[0] != usual.card:
            return models.select("speak", needs, cards[0].id)
        return usual

    def _validate(self, plan: SpeechPlan) -> list[Notice]:
        """Raise if the model cannot do what was asked, and otherwise return any notices."""
        card, asked, notices = plan.card, plan.requested, []
        if asked.language and not card.supports(asked.language):
            problem = f"{card.name} does not speak {language_name(asked.language)}."
            refusal = with_advice(self._models, problem, asked.language, bool(plan.voice.clone))
            raise BadInput(refusal.message, refusal.action)
        if card.instructions == "required" and not plan.options.instructions:
            raise BadInput(f"{card.name} needs instructions: describe the voice that you want.")
        if card.instructions == "no" and asked.instructions.strip():
            message = f"{card.name} takes no instructions, so they were not used."
            notices.append(Notice("option_unused", message))
        _check_controls(card, asked.options)
        if plan.text:
            notices += check_language(self._models, plan, plan.text)
        return notices


def _is_auto(options: SpeechOptions) -> bool:
    return options.model in ("", "auto")


def _voice_name(options: SpeechOptions) -> str:
    name = options.voice.strip()
    return "" if name.casefold() == "default" else name


def _filled(options: SpeechOptions, voice: VoiceChoice) -> SpeechOptions:
    card, instructions = voice.card, options.instructions.encode(errors="ignore").decode().strip()
    return replace(
        options,
        model=card.id,
        voice=voice.id,
        language=options.language or voice.language,
        speed=options.speed or 1.0,
        instructions="" if card.instructions == "no" else instructions,
        normalise=options.normalise is not False,
        proof=card.proof_by_default if options.proof is None else options.proof,
        options={key: options.options.get(key, one.default) for key, one in card.controls.items()},
    )


def _check_controls(card: Card, values: Mapping[str, float]) -> None:
    for key, value in values.items():
        if (control := card.controls.get(key)) is None:
            known = ", ".join(card.controls) or "none"
            raise BadInput(f"{card.name} has no control '{key}'. Its controls are: {known}.")
        if not control.minimum <= value <= control.maximum:
            raise BadInput(f"{key} must be from {control.minimum:g} to {control.maximum:g}.")
