"""Making a voice from a reference."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.jobs import Job
from studio.library.store import now
from studio.library.voices import Voice
from studio.models.facade import Models
from studio.models.selection import Needs
from studio.paths import COMMAND
from studio.tasks.speak.enrol import LEARNING, enrol, in_background
from studio.tasks.speak.language_support import cloning_advice
from studio.tasks.studio import Studio
from studio.tasks.voices import reference
from studio.tasks.voices.collection import forget_previews, free_name
from studio.tasks.voices.reference import MAX_TRANSCRIPT_CHARS, Draft
from studio.text.compare.alignment import units
from studio.text.language.codes import NAMES, language_code

CONSENT = "This is my own voice, or its owner has agreed to its being cloned."
MAX_CONSENT_CHARS = 500


def check_request(studio: Studio, name: str, consent: str) -> str:
    """Validate the name and the consent before any audio is read. Returns the cleaned name."""
    if not consent.strip():
        raise BadInput(
            "Cloning needs consent. Confirm that the voice is your own, or that its owner has "
            "agreed.",
            Action("hint", f"In a terminal, use `{COMMAND} clone --consent`."),
        )
    if len(consent) > MAX_CONSENT_CHARS:
        raise BadInput(f"The consent record is over {MAX_CONSENT_CHARS} characters. Shorten it.")
    return free_name(studio, name)


def clone_file(
    studio: Studio,
    path: Path,
    name: str,
    consent: str,
    *,
    called: str | None = None,
    start_s: float | None = None,
    text: str = "",
    language: str = "",
    model: str = "auto",
    on_draft: Callable[[Draft], None] = lambda draft: None,
    context: Context | None = None,
) -> Voice:
    """Clone a voice from a recording. `called` is the file's name in messages."""
    check_request(studio, name, consent)
    context = context or Context()
    recording = reference.read_recording(studio, path, called, context)
    draft = reference.pick(studio, recording, start_s, language_code(language), context)
    on_draft(draft := reference.with_text(draft, text))
    return clone(studio, draft, name, consent, model=model, context=context)


def clone(
    studio: Studio,
    draft: Draft,
    name: str,
    consent: str,
    *,
    model: str = "auto",
    context: Context | None = None,
) -> Voice:
    """Return a voice that is ready to speak. A failure or a cancellation leaves nothing."""
    context = context or Context()
    voice, card = keep(studio, draft, name, consent, context, model)
    try:
        enrol(studio.models, studio.library.voices, voice, card, context)
    except BaseException:
        studio.library.voices.delete(voice)
        raise
    return replace(voice, warnings=tuple(context.notices))


def keep(
    studio: Studio, draft: Draft, name: str, consent: str, context: Context, model: str = "auto"
) -> tuple[Voice, Card]:
    """Store a voice, with its warnings. Returns it with the model that should enrol it."""
    name = check_request(studio, name, consent)
    if not units(draft.transcript):
        raise BadInput("No words were recognised in the kept part. Type its transcript yourself.")
    if len(draft.transcript) > MAX_TRANSCRIPT_CHARS:
        raise BadInput("The transcript is too long for 8 s. Give only the words that were kept.")
    (warnings := context.child()).notify(*draft.warnings)
    choice = studio.models.prepare(studio.models.select("clone", model=model), warnings)
    warnings.notify(*_language_warning(studio.models, choice.card, draft))
    voice = Voice(
        name,
        draft.language,
        draft.transcript,
        consent=consent.strip(),
        consented_at=now(),
        warnings=tuple(warnings.notices),
    )
    return studio.library.voices.add(voice, draft.audio), choice.card


def start_learning(studio: Studio, voice: Voice) -> Job[None]:
    """Enrol a stored voice now, so that its first take does not wait. A failure keeps it."""

    models = studio.models

    def work(context: Context) -> None:
        if not voice.blend:
            # Enrol for the real-time model, so that conversation need not wait.
            card = models.prepare(models.select("clone", Needs(real_time=True)), context).card
            enrol(models, studio.library.voices, voice, card, context)

    return in_background(studio.jobs, voice, LEARNING, work)


def start_refining(studio: Studio, voice: Voice) -> Job[None]:
    return in_background(studio.jobs, voice, "Refining the voice", partial(refine, studio, voice))


def refine(studio: Studio, voice: Voice, context: Context) -> None:
    """Adapt for longer. The voice speaks as it did until this has finished."""
    if voice.blend:
        raise BadInput(f"'{voice.name}' is a blend, which has no recording to learn from.")
    adapting = [card for card in studio.models.ready("clone") if card.options.get("refines")]
    if not adapting:
        raise BadInput(
            "Refining adapts Kokoro, which is not downloaded.", Action("download", "kokoro")
        )
    enrol(studio.models, studio.library.voices, voice, adapting[0], context, refine=True)
    forget_previews(studio.library.voices, voice)


def _language_warning(models: Models, card: Card, draft: Draft) -> list[Notice]:
    if card.supports(draft.language):
        return []
    warning = (
        f"The recording is in {NAMES.get(draft.language, draft.language)}, which {card.name} does "
        "not speak. With that model the clone speaks English, and sounds less like the speaker."
    )
    advice, action = cloning_advice(models, draft.language) or ("", None)
    return [Notice("language_unsupported", f"{warning} {advice}".strip(), action)]
