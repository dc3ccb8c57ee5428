"""Choosing a reference from a recording: up to 8 s of its cleanest speech, with a transcript."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from studio.actions import Action
from studio.audio import quality, stretches, window
from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.resample import resample
from studio.context import Context, Notice
from studio.errors import BadInput, TooLarge
from studio.models.facade import Models
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio
from studio.tasks.voices.corrections import carry_edits
from studio.tasks.voices.recording import MIN_SPEECH_S, RATE, Recording, require_speech
from studio.tasks.voices.speakers import Speakers, find_speakers
from studio.text.compare.alignment import units
from studio.text.compare.excerpt import matching_part

MAX_TRANSCRIPT_CHARS = 400
MAX_TEXT_CHARS = 1_000_000

# Extra audio transcribed on each side of the window, to detect words that cross its edges.
_CONTEXT_S = 1.5
_LEAST_STEP_BACK_S = 1.2
# Speakers are found in this much speech. A window elsewhere is checked with this much around it.
_SURVEY_S, _NEARBY_S = 240.0, 30.0
_SHORT_S = 4.0
_NOISY_DB = 22
_CLIPPED = 0.002
_NARROW_HZ = 5500


@dataclass(frozen=True, eq=False)
class Draft:
    """A reference that is not yet stored. `start_s` is its place in the recording."""

    audio: Audio
    transcript: str
    language: str
    start_s: float = 0.0
    warnings: tuple[Notice, ...] = ()
    # Who speaks it, as `survey` numbers them. None if that is not known.
    speaker: int | None = None


@dataclass(frozen=True)
class _Place:
    """Where a window's speech begins, and the bounds that other speakers set."""

    from_s: float
    earliest_s: float = 0.0
    latest_s: float = math.inf
    speaker: int | None = None
    warnings: tuple[Notice, ...] = ()


def survey(models: Models, recording: Recording, context: Context) -> Speakers:
    """Find the speakers in the cleanest few minutes, which is where a reference will come from."""
    return find_speakers(
        models,
        recording,
        stretches.cleanest(recording.profile, _regions(recording), _SURVEY_S),
        context,
    )


def pick(
    studio: Studio,
    recording: Recording,
    start_s: float | None = None,
    language: str = "",
    context: Context | None = None,
    *,
    speakers: Speakers | None = None,
    speaker: int | None = None,
) -> Draft:
    """Keep the window that begins at about `start_s`, or else the cleanest one.

    With `speakers` from `survey`, the window holds only one of them: `speaker`, or else whoever
    speaks at `start_s`, or else whoever speaks the most.
    """
    context = context or Context()
    if speakers is None:
        place = _Place(_first_speech(recording, start_s))
    else:
        place = _one_speaker(studio.models, recording, speakers, start_s, speaker, context)
    from_s = place.from_s
    offset_s = max(place.earliest_s, from_s - _CONTEXT_S)
    seconds = min(window.MAX_S + 2.5 * _CONTEXT_S, place.latest_s - offset_s)
    excerpt = _excerpt(recording, offset_s, seconds)
    cleaned = quality.preprocess(resample(excerpt, RATE))
    regions = [(a - offset_s, b - offset_s) for a, b in recording.regions]
    regions = [(a, b) for a, b in regions if b > 0 and a < excerpt.seconds]
    # Notices from ASR are dropped, since they may be about speech outside the window.
    asr = Context(context.report, parent=context)
    around = transcribe(studio, cleaned, language=language, words=True, verbatim=True, context=asr)
    words = [(word.start_s, word.end_s) for part in around.segments for word in part.words]
    begin_s, end_s = window.between_words(cleaned, words, regions, from_s - offset_s)
    speech_s = window.speech_seconds(regions, begin_s, end_s)
    where = f"The {window.MAX_S:g} s from {from_s:.1f} s of {recording.name}"
    require_speech(speech_s, where)
    raw = excerpt.cut(begin_s, end_s)
    kept = quality.preprocess(resample(raw, RATE).cut(0, window.MAX_S))
    heard = around
    if speech_s < window.speech_seconds(regions, 0, math.inf) - 0.05:
        heard = transcribe(
            studio, kept, language=language or around.language, verbatim=True, context=asr
        )
    warnings = (*place.warnings, *_warnings(raw, kept, speech_s))
    return Draft(
        kept, heard.text, heard.language or "en", offset_s + begin_s, warnings, place.speaker
    )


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
    if not (text := _cleaned(text)):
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


def as_corrected(heard: str, text: str) -> str | None:
    """The transcript to store for a text given while listening. None if it is too unlike `heard`.

    An edit is trusted. Of a far longer text, the matching part is taken.
    """
    text = _cleaned(text)
    if not (text and heard) or _is_edit(text, heard):
        return text or heard
    return matching_part(text, heard)


def with_edits(heard: str, edits: Iterable[tuple[str, str]]) -> str:
    """Apply to a window's transcript the user's edits in all earlier windows, oldest first.

    Each edit is the text that was shown and what the user made of it.
    """
    for shown, typed in edits:
        if _is_edit(typed := _cleaned(typed), shown):
            heard = carry_edits(shown, typed, heard)
        else:
            heard = matching_part(typed, heard) or heard
    return heard


def _cleaned(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise TooLarge(f"The transcript is over {MAX_TEXT_CHARS:,} characters. Leave it out.")
    return " ".join(text.encode(errors="replace").decode().split())


def _is_edit(text: str, heard: str) -> bool:
    return 0 < len(units(text)) <= 1.2 * len(units(heard)) + 2


def _regions(recording: Recording) -> list[window.Span]:
    return list(stretches.split(recording.profile, recording.regions, _NEARBY_S))


def _one_speaker(
    models: Models,
    recording: Recording,
    surveyed: Speakers,
    start_s: float | None,
    speaker: int | None,
    context: Context,
) -> _Place:
    if speaker is not None:
        surveyed.require(speaker, recording.name)
    if start_s is None:
        speaker = speaker or surveyed.main
        from_s = _cleanest_start(recording, surveyed.runs(speaker))
    else:
        from_s = _first_speech(recording, start_s)
    speakers, to_s = surveyed, from_s + window.MAX_S
    checked_s = window.speech_seconds((turn[:2] for turn in surveyed.turns), from_s, to_s)
    if checked_s < window.speech_seconds(recording.regions, from_s, to_s) - 0.1:
        regions = _regions(recording)
        nearby = [(a, b) for a, b in regions if b > from_s - _NEARBY_S and a < to_s + _NEARBY_S]
        speakers = find_speakers(models, recording, nearby, context)
    # The numbers of a separate check are not those of the survey.
    turns = speakers.first_run(from_s, MIN_SPEECH_S, speaker if speakers is surveyed else None)
    if not turns:
        raise BadInput(
            f"From {from_s:.1f} s on, {recording.name} has no {MIN_SPEECH_S:g} s of one speaker "
            "alone. Choose another part, or another recording."
        )
    own, from_s = turns[0].speaker, max(from_s, turns[0].start_s)
    others = [turn for turn in speakers.turns if turn.speaker != own]
    earliest_s = max((turn.end_s for turn in others if turn.start_s < from_s), default=0.0)
    latest_s = min((turn.start_s for turn in others if turn.start_s > from_s), default=math.inf)
    speaker = own if speakers is surveyed else None if start_s is not None else speaker
    warnings = _several_speakers(recording.name, surveyed, speakers, speaker)
    return _Place(from_s, earliest_s, latest_s, speaker, warnings)


def _cleanest_start(recording: Recording, runs: list[list[window.Span]]) -> float:
    """Look only in the speaker's turns that are long enough, or else in the longest."""
    enough_s = min(window.MAX_S, max(map(stretches.duration, runs)))
    regions = [span for run in runs if stretches.duration(run) >= enough_s for span in run]
    return window.cleanest_start(recording.profile, regions)


def _several_speakers(
    name: str, surveyed: Speakers, nearby: Speakers, speaker: int | None
) -> tuple[Notice, ...]:
    if len(surveyed.numbers) > 1:
        found = surveyed
        hint = f"To choose another, add `--speaker N`. {'. '.join(found.describe())}."
    elif len(nearby.numbers) > 1:
        found, speaker, hint = nearby, None, "To keep another part, add `--start SECONDS`."
    else:
        return ()
    who = f"speaker {speaker}" if speaker else "one of them"
    message = (
        f"{found.summary(name)} The kept part is by {who}. Listen to it, to check that it is the "
        "right person and that nobody else speaks."
    )
    return (Notice("several_speakers", message, Action("hint", hint)),)


def _first_speech(recording: Recording, start_s: float | None) -> float:
    if start_s is None:
        return window.cleanest_start(recording.profile, recording.regions)
    seconds = recording.profile.seconds
    if not 0 <= start_s < seconds:
        raise BadInput(f"{recording.name} lasts {seconds:.1f} s. Start between 0 and that.")
    later = [(a, b) for a, b in recording.regions if b > start_s]
    where = f"From {start_s:.1f} s on, {recording.name}"
    require_speech(window.speech_seconds(later, start_s, math.inf), where)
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
