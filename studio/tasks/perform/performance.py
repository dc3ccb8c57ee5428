"""Having a voice deliver a clip, on the clip's own clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from studio.audio.clip import Audio
from studio.audio.encode import format_of, write_audio
from studio.catalog.cards import Card
from studio.context import Notice
from studio.engines.base import Performer, PerformRequest, Phrase, Progress
from studio.errors import BadInput
from studio.files import spare_source
from studio.jobs import OnProgress, ignore_progress
from studio.library.store import new_id
from studio.tasks.perform.clip import Clip, check_words, hear
from studio.tasks.perform.phrases import phrases
from studio.tasks.speak.language import follow_text
from studio.tasks.speak.language_support import language_name, speaks
from studio.tasks.speak.mixes import mix_weights, redirected
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.voice_choice import SpeechSetup, likely_card, resolve, voice_id
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.language.scripts import base_language
from studio.text.lines import clean
from studio.text.overrides import strip_overrides
from studio.text.pauses import split_pauses
from studio.text.pieces import Normaliser
from studio.text.transcript import Segment
from studio.text.transcript.segments import corrected

# The one family whose decoder can be given a timing and a melody.
_ENGINE = "kokoro"
_WHOLE_CHARS = 10_000


@dataclass(frozen=True)
class Performance:
    """`audio` is as long as the clip, and `cues` tell when each phrase and word is said."""

    audio: Audio
    text: str
    cues: list[Segment]
    setup: SpeechSetup
    notices: list[str]


def performer(studio: Studio, given: SpeechOptions) -> SpeechOptions:
    """The options with their model settled, or a refusal of the voice. No model is loaded."""
    options = with_preset(studio, redirected(studio, given))
    name = "" if options.voice.strip().casefold() == "default" else options.voice.strip()
    card = next(card for card in studio.models.all("speak") if card.engine == _ENGINE)
    if options.model not in ("", "auto"):
        card = studio.models.card(options.model)
    elif name and not (studio.library.voices.find(name) or mix_weights(name)):
        known = voice_id(studio, card, name) in (voice.id for voice in card.voices)
        card = card if known else likely_card(studio, "auto", name) or card
    if card.engine != _ENGINE:
        raise BadInput(
            f"{card.name} cannot follow a performance. Choose one of Kokoro's voices, a blend, "
            "or a clone that Kokoro speaks."
        )
    return SpeechOptions(model=card.id, voice=name, normalise=options.normalise)


def perform(
    studio: Studio,
    clip: Clip,
    options: SpeechOptions,
    text: str = "",
    on_progress: OnProgress = ignore_progress,
    on_cancel: Callable[[Callable[[], None]], None] = lambda stop: None,
) -> Performance:
    """`text` stands in for the words heard. `on_cancel` is handed a way to stop the model."""
    # The clip has the only say on pauses.
    stretches = split_pauses(clean(text.encode(errors="ignore").decode()))
    text = " ".join(word for stretch, _ in stretches for word in stretch.split())
    notices = [*clip.notices, *(check_words(clip, text) if text else [])]
    text, language = text or clip.heard.text, clip.heard.language
    options = performer(studio, options)
    card = studio.models.card(options.model)
    if not options.voice and speaks(card, language):
        options = follow_text(studio, replace(options, language=language), text)
    on_progress(0.0, "Getting the voice ready")
    setup = resolve(studio, options)
    notices += [*setup.notices, *_accent(card, language)]
    studio.models.require_dictionary(card, language)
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
    with studio.models.call(card, Performer.perform, request) as stream:
        on_cancel(stream.cancel)
        for output in stream:
            if isinstance(output, Progress):
                on_progress(output.fraction, output.message)
            elif isinstance(output, Notice):
                notices.append(output.message)
            else:
                span = samples[round(next(starts) * rate) :][: len(output.samples)]
                span[:] = output.samples[: len(span)]
    cues = [corrected(cue, strip_overrides(cue.text)) for cue in cues]
    return Performance(Audio(samples, rate), text, cues, setup, notices)


def perform_source(
    studio: Studio,
    source: Path | Audio,
    options: SpeechOptions,
    text: str = "",
    on_progress: OnProgress = ignore_progress,
    name: str | None = None,
) -> Performance:
    """Hear a clip and perform it. Its language is that of `options`, of `text`, or as heard."""
    # A voice that cannot be had fails now, and not once a long clip has been heard.
    early = resolve(studio, performer(studio, options)).notices
    language = with_preset(studio, options).language or detect(text)
    clip = hear(studio, source, language, name, on_progress)
    done = perform(studio, clip, options, text, on_progress)
    return replace(done, notices=list(dict.fromkeys([*early, *done.notices])))


def perform_file(
    studio: Studio,
    source: Path,
    out: Path,
    options: SpeechOptions,
    text: str = "",
    on_progress: OnProgress = ignore_progress,
) -> Performance:
    format = format_of(out)
    spare_source(source, source.name, out)
    done = perform_source(studio, source, options, text, on_progress)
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


def _accent(card: Card, language: str) -> list[str]:
    if not language or speaks(card, language):
        return []
    return [
        f"The clip seems to be in {language_name(language)}, which {card.name} does not speak. "
        "It uses the nearest sounds that it has."
    ]
