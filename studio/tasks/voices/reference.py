"""Choosing a reference from a recording: up to 8 s of its cleanest speech, with a transcript."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from studio.audio import quality, window
from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.resample import resample
from studio.context import Context, Notice
from studio.errors import BadInput, TooLarge
from studio.tasks.listen.transcribe import find_speech, transcribe
from studio.tasks.studio import Studio
from studio.tasks.voices.corrections import carry_edits
from studio.text.compare.alignment import units
from studio.text.compare.excerpt import matching_part

RATE = 24000
MIN_SPEECH_S = 1.5
MAX_TRANSCRIPT_CHARS = 400
MAX_TEXT_CHARS = 1_000_000

# Extra audio transcribed on each side of the window, to detect words that cross its edges.
_CONTEXT_S = 1.5
_LEAST_STEP_BACK_S = 1.2
_SHORT_S = 4.0
_NOISY_DB = 22
_CLIPPED = 0.002
_NARROW_HZ = 5500


@dataclass(frozen=True, eq=False)
class Recording:
    """A file that has been read through once. Windows are decoded from it as they are wanted."""

    path: Path
    name: str
    profile: window.LevelProfile
    regions: list[window.Span]


@dataclass(frozen=True, eq=False)
class Draft:
    """A reference that is not yet stored. `start_s` is its place in the recording."""

    audio: Audio
    transcript: str
    language: str
    start_s: float = 0.0
    warnings: tuple[Notice, ...] = ()


def read_recording(
    studio: Studio, path: Path, name: str | None = None, context: Context | None = None
) -> Recording:
    """Refuses only a file that cannot be decoded or holds too little speech."""
    name = name or path.name
    regions, profile = find_speech(studio.models, path, name, context or Context())
    _require_speech(window.speech_seconds(regions, 0, math.inf), name)
    return Recording(path, name, profile, regions)


def pick(
    studio: Studio,
    recording: Recording,
    start_s: float | None = None,
    language: str = "",
    context: Context | None = None,
) -> Draft:
    """Keep the window that begins at about `start_s`, or else the cleanest one."""
    from_s = _first_speech(recording, start_s)
    offset_s = max(0.0, from_s - _CONTEXT_S)
    excerpt = _excerpt(recording, offset_s, window.MAX_S + 2.5 * _CONTEXT_S)
    cleaned = quality.preprocess(resample(excerpt, RATE))
    regions = [(a - offset_s, b - offset_s) for a, b in recording.regions]
    regions = [(a, b) for a, b in regions if b > 0 and a < excerpt.seconds]
    # Notices from ASR are dropped, since they may be about speech outside the window.
    asr = Context(context.report if context else None, parent=context)
    around = transcribe(studio, cleaned, language=language, words=True, context=asr)
    words = [(word.start_s, word.end_s) for part in around.segments for word in part.words]
    begin_s, end_s = window.between_words(cleaned, words, regions, from_s - offset_s)
    speech_s = window.speech_seconds(regions, begin_s, end_s)
    where = f"The {window.MAX_S:g} s from {from_s:.1f} s of {recording.name}"
    _require_speech(speech_s, where)
    raw = excerpt.cut(begin_s, end_s)
    kept = quality.preprocess(resample(raw, RATE).cut(0, window.MAX_S))
    heard = around
    if speech_s < window.speech_seconds(regions, 0, math.inf) - 0.05:
        heard = transcribe(studio, kept, language=language or around.language, context=asr)
    warnings = _warnings(raw, kept, speech_s)
    return Draft(kept, heard.text, heard.language or "en", offset_s + begin_s, warnings)


def earlier_start(recording: Recording, from_s: float, to_s: float) -> float:
    """Where to move the window back to: `to_s`, or earlier if that would add only a pause."""
    wanted_s = _LEAST_STEP_BACK_S
    for begin_s, end_s in reversed(
        [(a, min(b, from_s)) for a, b in recording.regions if a < from_s]
    ):
        if end_s - begin_s >= wanted_s:
            return min(to_s, end_s - wanted_s)
        wanted_s -= end_s - begin_s
    return 0.0


def with_text(draft: Draft, text: str) -> Draft:
    """Use the user's transcript. If it covers the whole recording, take the matching part."""
    if len(text) > MAX_TEXT_CHARS:
        raise TooLarge(f"The transcript is over {MAX_TEXT_CHARS:,} characters. Leave it out.")
    text = " ".join(text.encode(errors="replace").decode().split())
    if not text:
        return draft
    if not draft.transcript:
        return replace(draft, transcript=text)
    if part := matching_part(text, draft.transcript):
        return replace(draft, transcript=part)
    warning = (
        "The text you gave does not match the part that was kept, "
        f"so what was heard is used: “{draft.transcript}”"
    )
    return replace(draft, warnings=(*draft.warnings, Notice("transcript_unused", warning)))


def corrected(draft: Draft, text: str) -> Draft:
    """Trust an edit made while listening, unless it is far too long for the kept part."""
    if _is_edit(text, draft.transcript):
        return replace(draft, transcript=" ".join(text.split()))
    return with_text(draft, text)


def still_corrected(draft: Draft, heard: str, text: str) -> Draft:
    """After the window moves, reapply the user's edits, which turned `heard` into `text`."""
    if _is_edit(text, heard):
        return replace(draft, transcript=carry_edits(heard, text, draft.transcript))
    return with_text(draft, text)


def _is_edit(text: str, heard: str) -> bool:
    return 0 < len(units(text)) <= 1.2 * len(units(heard)) + 2


def _first_speech(recording: Recording, start_s: float | None) -> float:
    if start_s is None:
        return window.cleanest_start(recording.profile, recording.regions)
    seconds = recording.profile.seconds
    if not 0 <= start_s < seconds:
        raise BadInput(f"{recording.name} lasts {seconds:.1f} s. Start between 0 and that.")
    later = [(a, b) for a, b in recording.regions if b > start_s]
    where = f"From {start_s:.1f} s on, {recording.name}"
    _require_speech(window.speech_seconds(later, start_s, math.inf), where)
    return max(start_s, later[0][0])


def _excerpt(recording: Recording, start_s: float, seconds: float) -> Audio:
    parts: list[Audio] = []
    for chunk in decode_stream(recording.path, start_s=start_s, name=recording.name):
        parts.append(chunk)
        if sum(part.seconds for part in parts) >= seconds:
            break
    excerpt = Audio.join(parts).cut(0, seconds)
    # Resampling would turn a DC offset into a click at each end.
    return Audio(excerpt.samples - excerpt.samples.mean(), excerpt.rate)


def _require_speech(seconds: float, where: str) -> None:
    if seconds < MIN_SPEECH_S:
        found = f"only {math.floor(10 * seconds) / 10} s of speech" if seconds else "no speech"
        raise BadInput(
            f"{where} holds {found}. A clone needs at least {MIN_SPEECH_S:g} s, and is best "
            f"with {window.MAX_S:g} s: use a sentence or two of one person talking."
        )


def _warnings(raw: Audio, kept: Audio, speech_s: float) -> tuple[Notice, ...]:
    found = {}
    if quality.signal_to_noise_db(kept) < _NOISY_DB:
        found["reference_noisy"] = (
            "There is noise behind the voice. A quieter room gives a closer clone."
        )
    if quality.clipped_share(raw) > _CLIPPED:
        found["reference_clipped"] = (
            "The recording was too loud and is clipped, so the clone may sound harsh. "
            "Record again further from the microphone."
        )
    if (top_hz := quality.bandwidth_hz(kept)) < _NARROW_HZ:
        found["reference_muffled"] = (
            f"The recording is muffled, like a phone call: it has nothing above "
            f"{top_hz / 1000:.0f} kHz. The clone's higher frequencies will be estimated."
        )
    if speech_s < _SHORT_S:
        found["reference_short"] = (
            f"Only {speech_s:.1f} s of speech was kept. More gives a closer clone."
        )
    return tuple(Notice(code, message) for code, message in found.items())
