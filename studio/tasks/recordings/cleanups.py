"""The clean-ups of a stored transcript's sound: finding, hearing, applying and removing each."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from studio.audio.clip import Audio
from studio.audio.edit import write
from studio.audio.edit.cuts import EditedClock, splice
from studio.audio.edit.frames import RATE, read_span
from studio.audio.edit.track import BlockReader
from studio.audio.encode import write_audio
from studio.audio.window import Span
from studio.context import Context
from studio.errors import BadInput, NotFound
from studio.jobs import Job
from studio.library.sound_edits import Cut, Edits
from studio.tasks.projects.exporting import CEILING_DB, LOUDNESS
from studio.tasks.recordings import pauses, rendering
from studio.tasks.recordings.fillers import filler_cuts
from studio.tasks.recordings.recording import Recording, with_cuts
from studio.tasks.recordings.stored import open_recording
from studio.tasks.studio import Studio

Kind = Literal["fillers", "pauses", "noise", "level"]

# For the undo history: applying each, and taking it off again.
_LABELS: dict[Kind, tuple[str, str]] = {
    "fillers": ("removing the fillers", "restoring the fillers"),
    "pauses": ("shortening the pauses", "restoring the pauses"),
    "noise": ("the noise reduction", "restoring the noise"),
    "level": ("the levelling", "restoring the levels"),
}
# A preview has this much of the edited sound on each side of its place.
_PREVIEW_S = 3.0
# A preview of noise or levels decodes the original up to its place, so those are early ones.
_MOST_PLACES = 9


@dataclass(frozen=True)
class Proposal:
    """What a clean-up would do. Nothing has changed yet."""

    kind: Kind
    # Of fillers, pauses, noisy channels, or speakers. Without speakers, lines are levelled.
    count: int
    # Places that are worth hearing, on the original's clock.
    places_s: tuple[float, ...]
    # How much shorter the recording would be.
    saved_s: float = 0.0
    # For noise: how far under the speech it is, in the noisiest channel.
    noise_db: float | None = None
    by_speaker: bool = False
    cuts: tuple[Cut, ...] = ()
    max_pause_s: float | None = None

    def added_to(self, edits: Edits) -> Edits:
        edits = _without(edits, self.kind)
        if self.kind == "noise":
            return replace(edits, denoise=True)
        if self.kind == "level":
            return replace(edits, level=True)
        if self.kind == "pauses":
            edits = replace(edits, max_pause_s=self.max_pause_s)
        return with_cuts(edits, edits.cuts + self.cuts)


def start_finding(
    studio: Studio, transcript_id: str, kind: Kind, max_pause_s: float = pauses.USUAL_S
) -> Job[Proposal]:
    """`find` as a job, since a long recording takes a while."""
    _check(kind)
    pauses.check_limit(max_pause_s)
    return studio.jobs.start(
        "Listening to the recording",
        lambda context: find(studio, transcript_id, kind, context, max_pause_s),
        f"{_key(transcript_id)}{kind} {max_pause_s}",
    )


def find(
    studio: Studio,
    transcript_id: str,
    kind: Kind,
    context: Context,
    max_pause_s: float = pauses.USUAL_S,
) -> Proposal:
    _check(kind)
    recording = open_recording(studio, transcript_id)
    edits = _without(studio.library.sound_edits.get(transcript_id), kind)
    if kind in ("noise", "level"):
        return _of_sound(recording, edits, kind, context)
    if kind == "fillers":
        cuts = filler_cuts(studio, recording, context)
    else:
        shortened = pauses.with_short_pauses(recording, edits, max_pause_s, context)
        cuts = [cut for cut in shortened.cuts if cut.kind == "pauses"]
    after = with_cuts(edits, [*edits.cuts, *cuts])
    places_s = tuple(recording.places_s(after, kind))
    saved_s = round(recording.clock(edits).seconds - recording.clock(after).seconds, 3)
    limit_s = max_pause_s if kind == "pauses" else None
    return Proposal(kind, len(places_s), places_s, saved_s, cuts=tuple(cuts), max_pause_s=limit_s)


def finding(studio: Studio, transcript_id: str, job_id: str) -> Job[Proposal] | None:
    """A job that `start_finding` gave for this transcript."""
    job = studio.jobs.get(job_id)
    return job if job and job.key.startswith(_key(transcript_id)) else None


def proposal_of(studio: Studio, transcript_id: str, job_id: str) -> Proposal:
    if (job := finding(studio, transcript_id, job_id)) is None or job.state != "done":
        raise NotFound("That clean-up is no longer available. Open it again.")
    return job.wait()


def apply(studio: Studio, transcript_id: str, proposal: Proposal) -> None:
    """One undo step. It replaces an earlier clean-up of the kind, and keeps every other edit."""
    with studio.library.transcripts.locked(transcript_id):
        edits = proposal.added_to(studio.library.sound_edits.get(transcript_id))
        studio.library.sound_edits.set(transcript_id, edits, _LABELS[proposal.kind][0])


def remove(studio: Studio, transcript_id: str, kind: Kind) -> None:
    """Take a clean-up off, however many edits have followed it."""
    _check(kind)
    with studio.library.transcripts.locked(transcript_id):
        edits = _without(studio.library.sound_edits.get(transcript_id), kind)
        studio.library.sound_edits.set(transcript_id, edits, _LABELS[kind][1])


def preview(
    studio: Studio, transcript_id: str, proposal: Proposal, at_s: float, applied: bool, out: Path
) -> None:
    """Write a WAV of a few seconds around a time of the original, with or without a clean-up."""
    recording = open_recording(studio, transcript_id)
    edits = _without(studio.library.sound_edits.get(transcript_id), proposal.kind)
    cleaned = proposal.added_to(edits)
    # Both previews start and end at the same words.
    shorter = recording.clock(cleaned)
    if not shorter.kept or not 0 <= at_s <= shorter.original_s:
        raise NotFound("There is no sound at that place in the recording.")
    from_s = max(0.0, shorter.edited(at_s) - _PREVIEW_S)
    start_s, end_s = (
        shorter.original(min(s, shorter.seconds)) for s in (from_s, from_s + 2 * _PREVIEW_S)
    )
    edits = cleaned if applied else edits
    outside: list[Span] = [(0.0, start_s), (end_s, shorter.original_s)]
    clock = EditedClock([*recording.clock(edits).skipped, *outside], shorter.original_s)
    if proposal.kind in ("noise", "level"):
        sound = rendering.render(recording, edits, clock, LOUDNESS, CEILING_DB, Context())
        write.write_sound(out, sound, replace(recording.track, depth="16"), "wav")
    else:
        # Only the mono copy can be read from an exact place without decoding all that precedes it.
        first_s = clock.kept[0][0]
        part = read_span(recording.mono, first_s, end_s).samples[None]
        blocks = splice(BlockReader([part], 1, round(first_s * RATE)), clock, RATE)
        write_audio(out, (Audio(block[0], RATE) for block in blocks), "wav", RATE, tags={})


def _of_sound(recording: Recording, edits: Edits, kind: Kind, context: Context) -> Proposal:
    noises = rendering.measure(recording, context).noises
    passages = rendering.passages(recording, edits)
    # Where each voice is first heard, after another.
    firsts_s = {passage.voice: passage.start_s for passage in reversed(passages)}
    starts_s = sorted(firsts_s.values())[:_MOST_PLACES]
    places_s = tuple(starts_s[1:] or starts_s or [0.0])
    if kind == "noise":
        levels_db = [round(noise.under_speech_db, 1) for noise in noises if noise.audible]
        return Proposal(kind, len(levels_db), places_s, noise_db=min(levels_db, default=None))
    speakers = [voice for voice in firsts_s if isinstance(voice, str)]
    return Proposal(kind, len(speakers or firsts_s), places_s, by_speaker=bool(speakers))


def _without(edits: Edits, kind: Kind) -> Edits:
    return Edits(
        tuple(cut for cut in edits.cuts if cut.kind != kind),
        None if kind == "pauses" else edits.max_pause_s,
        edits.denoise and kind != "noise",
        edits.level and kind != "level",
    )


def _key(transcript_id: str) -> str:
    return f"clean up {transcript_id} "


def _check(kind: str) -> None:
    if kind not in get_args(Kind):
        raise BadInput(f"There is no clean-up {kind!r}. Choose from: {', '.join(get_args(Kind))}.")
