"""Preparing a speech plan: downloading and checking its model, and enrolling its clone."""

from dataclasses import dataclass

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Context
from studio.engines.base import SpeakRequest
from studio.errors import ModelUnavailable
from studio.models.facade import Models
from studio.tasks.speak.enrol import await_enrolment, result_for
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import SpeechPlan, plan_speech, with_model
from studio.tasks.studio import Studio


@dataclass(frozen=True)
class SpeechSetup:
    """A plan that is ready to run. `request` is what the engine gets, except for the text."""

    plan: SpeechPlan
    request: SpeakRequest

    @property
    def card(self) -> Card:
        return self.plan.card

    @property
    def options(self) -> SpeechOptions:
        return self.plan.options


def set_up(studio: Studio, options: SpeechOptions, context: Context | None = None) -> SpeechSetup:
    """Plan and prepare a voice, for callers that do not yet have a text."""
    return prepare(studio, plan_speech(studio, options), context or Context())


def prepare(studio: Studio, plan: SpeechPlan, context: Context) -> SpeechSetup:
    """The plan changes only if `auto`'s model fails its checks, and a notice then says so."""
    plan.check()
    models = studio.models
    prepared = models.prepare(plan.voice.selection, context)
    if prepared.card != plan.card:
        plan = with_model(studio, plan, prepared.card)
        plan.check()
    card, voice, options = plan.card, plan.voice, plan.options
    reference = None
    context.notify(*plan.notices)
    _require_voice_files(models, plan)
    if voice.clone:
        await_enrolment(studio, voice.clone, card, context)
        result = result_for(voice.clone, card)
        reference = studio.library.voices.reference(voice.clone, card.id, result)
    # A stock voice is read by the rules of its own language, whatever the request says.
    models.require_dictionary(card, options.language if voice.clone else voice.language, context)
    request = SpeakRequest(
        "",
        voice=voice.stock.id if voice.stock else "",
        blend=voice.own.blend if voice.own else {},
        reference=reference,
        language=options.language,
        speed=(options.speed or 1.0) if card.native_speed else 1.0,
        seed=options.seed,
        instructions=options.instructions,
        options=options.options,
    )
    return SpeechSetup(plan, request)


def _require_voice_files(models: Models, plan: SpeechPlan) -> None:
    card, own = plan.card, plan.voice.own
    used = own.blend if own else [plan.voice.id]
    for voice in card.voices:
        if voice.file and voice.id in used and voice not in models.stock_voices(card):
            raise ModelUnavailable(
                f"The voice '{voice.id}' needs the file {voice.file}, which has not been "
                "downloaded. Some mirrors lack it.",
                Action("download", card.id),
            )
