"""Synthesising a clip's words in another voice, with the clip's timing and pitch."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from studio.audio.clip import Audio
from studio.audio.encode import format_of, write_audio
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Performer, PerformRequest, Phrase, Progress
from studio.files import protect_source
from studio.library.store import new_id
from studio.models.selection import Needs
from studio.tasks.perform.clip import Clip, check_words, hear
from studio.tasks.perform.phrases import phrases
from studio.tasks.speak.language_support import language_name
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.plan import SpeechPlan, plan_speech
from studio.tasks.speak.prepare import SpeechSetup, prepare
from studio.tasks.speak.voice_names import follow_alias
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.language.scripts import base_language
from studio.text.lines import clean
from studio.text.overrides import strip_overrides
from studio.text.pauses import split_pauses
from studio.text.pieces import Normaliser
from studio.text.transcript import Segment
from studio.text.transcript.segments import corrected

_NEEDS = Needs(prosody_transfer=True)
_WHOLE_CHARS = 10_000


@dataclass(frozen=True)
class Performance:
    """`audio` is as long as the clip, and `cues` tell when each phrase and word is said."""

    audio: Audio
    text: str
    cues: list[Segment]
    setup: SpeechSetup


def plan_performance(studio: Studio, given: SpeechOptions, language: str = "") -> SpeechPlan:
    """Refuses a voice that cannot perform. With no voice, one of the clip's `language` is taken."""
    asked = with_preset(studio, follow_alias(studio, given))
    # The clip sets the speed and the delivery, so the other options do not apply.
    options = SpeechOptions(model=asked.model, voice=asked.voice, normalise=asked.normalise)
    plan = plan_speech(studio, options, needs=_NEEDS)
    plan.check()
    if language and not plan.voice_is_named and plan.card.supports(language):
        return plan_speech(studio, replace(options, language=language), needs=_NEEDS)
    return plan


def perform(
    studio: Studio,
    clip: Clip,
    options: SpeechOptions,
    text: str = "",
    context: Context | None = None,
) -> Performance:
    """`text` replaces the transcript."""
    context = context or Context()
    # Pause tags are dropped, since the timing comes from the clip.
    stretches = split_pauses(clean(text.encode(errors="ignore").decode()))
    text = " ".join(word for stretch, _ in stretches for word in stretch.split())
    context.notify(*clip.notices, *(check_words(clip, text) if text else []))
    text, language = text or clip.heard.text, clip.heard.language
    plan = plan_performance(studio, options, language)
    context.report(0.0, "Getting the voice ready")
    setup = prepare(studio, plan, context)
    card = setup.card
    context.notify(*_accent(card, language))
    studio.models.require_dictionary(card, language, context)
    reader = Normaliser(
        language, _WHOLE_CHARS, bool(setup.options.normalise), studio.library.dictionary.entries()
    )
    cues = phrases(clip.audio, clip.words, text)
    acted = tuple(
        Phrase(reader.say(cue.text.strip()), clip.audio.cut(cue.start_s, cue.end_s)) for cue in cues
    )
    if base_language(setup.request.language) == language:
        language = setup.request.language
    request = PerformRequest(replace(setup.request, language=language), acted)
    rate, starts = card.sample_rate, (cue.start_s for cue in cues)
    samples = np.zeros(round(clip.audio.seconds * rate), np.float32)
    with studio.models.call(card, Performer.perform, request, context=context) as stream:
        for output in stream:
            if isinstance(output, Progress):
                context.report(output.fraction, output.message)
            else:
                span = samples[round(next(starts) * rate) :][: len(output.samples)]
                span[:] = output.samples[: len(span)]
    cues = [corrected(cue, strip_overrides(cue.text)) for cue in cues]
    return Performance(Audio(samples, rate), text, cues, setup)


def perform_source(
    studio: Studio,
    source: Path | Audio,
    options: SpeechOptions,
    text: str = "",
    context: Context | None = None,
    name: str | None = None,
) -> Performance:
    """Transcribe and perform a clip. The language comes from `options`, `text` or the audio."""
    # Prepare the voice first, so that a bad one fails before a long clip is transcribed.
    prepare(studio, plan_performance(studio, options), context := context or Context())
    language = with_preset(studio, options).language or detect(text)
    clip = hear(studio, source, language, name, context)
    return perform(studio, clip, options, text, context)


def perform_file(
    studio: Studio,
    source: Path,
    out: Path,
    options: SpeechOptions,
    text: str = "",
    context: Context | None = None,
) -> Performance:
    format = format_of(out)
    protect_source(source, source.name, out)
    done = perform_source(studio, source, options, text, context)
    write_audio(out, [done.audio], format, done.audio.rate)
    return done


def keep(studio: Studio, done: Performance) -> str:
    """Store it among the library's takes, and return its id."""
    takes, take_id = studio.library.takes, new_id()
    settings = done.setup.options.to_dict() | {"performed": True}
    with studio.scratch.file(".flac") as path:
        write_audio(path, [done.audio], "flac", done.audio.rate)
        takes.add(take_id, path, done.text, done.audio.seconds, settings)
    takes.keep_cues(take_id, done.cues)
    return take_id


def _accent(card: Card, language: str) -> list[Notice]:
    if not language or card.supports(language):
        return []
    message = (
        f"The clip seems to be in {language_name(language)}, which {card.name} does not speak. "
        "It uses the nearest sounds that it has."
    )
    return [Notice("language_unsupported", message)]
