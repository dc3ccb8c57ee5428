"""Making a voice from a reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.jobs import Job
from studio.library.store import now
from studio.library.voice_results import Refinement, Result
from studio.library.voices import Voice
from studio.models.facade import Models
from studio.models.selection import Needs
from studio.paths import COMMAND
from studio.tasks.speak.enrol import enrol, in_background
from studio.tasks.speak.language_support import cloning_advice
from studio.tasks.studio import Studio
from studio.tasks.voices import reference, refine
from studio.tasks.voices.clips import ClipCutter, Source
from studio.tasks.voices.collection import free_name
from studio.tasks.voices.recording import read_recording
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


@dataclass(frozen=True)
class CloneOptions:
    """`start_s`, `speaker` and `text` are about the recording that the reference is cut from."""

    start_s: float | None = None
    speaker: int | None = None
    text: str = ""
    language: str = ""
    model: str = "auto"
    extended: bool = False


@dataclass(frozen=True)
class Cloned:
    """`learnt_s` is how much speech the voice was learnt from."""

    voice: Voice
    draft: Draft
    learnt_s: float


def clone_files(
    studio: Studio,
    sources: Sequence[Source],
    name: str,
    consent: str,
    options: CloneOptions,
    context: Context,
    on_draft: Callable[[Draft], None] = lambda draft: None,
) -> Cloned:
    """Clone a voice. The reference comes from the first recording.

    If extended learning is interrupted, the voice stays as a quick clone and `refine` continues it.
    """
    check_request(studio, name, consent)
    if not sources or (len(sources) > 1 and not options.extended):
        raise BadInput(
            "A quick clone takes one recording, and an extended clone one or more.",
            Action("hint", "To learn from them all, add `--extended`."),
        )
    refine.check_sources(sources)
    first, *others = sources
    recording = read_recording(studio, first.path, first.name, context)
    speakers = reference.survey(studio.models, recording, context)
    language = language_code(options.language)
    draft = reference.pick(
        studio,
        recording,
        options.start_s,
        language,
        context,
        speakers=speakers,
        speaker=options.speaker,
    )
    on_draft(draft := reference.with_text(draft, options.text))
    context.notify(*draft.warnings, *speakers.unchecked())
    if not options.extended:
        voice = clone(studio, draft, name, consent, model=options.model, context=context)
        return Cloned(voice, draft, voice.seconds)
    # Cut first, so that recordings with nothing to learn from leave no voice.
    cutter = ClipCutter(studio, draft.audio, draft.language, Result())
    result = cutter.cut([replace(first, reference_at_s=draft.start_s), *others], context)
    voice, _ = keep(studio, draft, name, consent, context, options.model)
    results = studio.library.voices.results
    try:
        results.write_clips(voice.id, cutter.wavs)
        results.begin(voice.id, Refinement(result=result))
    except BaseException:
        studio.library.voices.delete(voice)
        raise
    refined = refine.finish(studio, voice, context)
    return Cloned(replace(voice, result=refined.result.id), draft, refined.result.seconds)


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
    return voice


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
    warnings.notify(*language_warning(studio.models, choice.card, draft))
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

    return in_background(studio.jobs, voice, work)


def language_warning(models: Models, card: Card, draft: Draft) -> list[Notice]:
    if card.supports(draft.language):
        return []
    warning = (
        f"The recording is in {NAMES.get(draft.language, draft.language)}, which {card.name} does "
        "not speak. With that model the clone speaks English, and sounds less like the speaker."
    )
    advice, action = cloning_advice(models, draft.language) or ("", None)
    return [Notice("language_unsupported", f"{warning} {advice}".strip(), action)]
