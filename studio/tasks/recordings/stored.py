"""Cutting and restoring the words of a stored transcript, and its original on disk.

Each change is one step in the transcript's undo history. Call it inside
`listen.editing.if_unchanged`, since a `Cursor` means nothing once the lines have changed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

from studio.audio.edit.track import open_track
from studio.audio.window import Span
from studio.context import Context, Notice
from studio.errors import BadInput, Busy
from studio.library.sound_edits import Edits
from studio.tasks.listen.editing import recording_of
from studio.tasks.listen.recovery import is_writing
from studio.tasks.recordings.recording import Recording
from studio.tasks.studio import Studio
from studio.text.transcript.segments import timed_words
from studio.text.transcript.spoken import Cursor, Place, selected_words

_NO_ORIGINAL = Notice(
    "no_original",
    "The library has only a 16 kHz mono copy of this recording, so an export has that quality. "
    "If you have the original file, transcribe it again.",
)
_NO_WORD_TIMES = Notice(
    "no_word_times",
    "Some lines have no word times, so a cut within them may miss. Listen to each such cut, or "
    "transcribe the recording again.",
)


@dataclass(frozen=True)
class State:
    """What a window shows of a transcript's edits."""

    # For each line with a cut word: its start, and its text in runs, with whether each is cut.
    lines: dict[int, tuple[float, list[tuple[str, bool]]]]
    # What playback skips, in order and on the original's clock.
    skipped: list[Span]
    # The length of the export.
    seconds: float
    n_cuts: int
    n_fillers: int
    n_pauses: int
    max_pause_s: float | None
    denoise: bool
    level: bool
    # The disk space that the original takes. Zero if there is none.
    original_bytes: int
    has_picture: bool
    translated: bool
    notices: list[Notice]


def open_recording(studio: Studio, transcript_id: str) -> Recording:
    """Its track is the original if the library has that, and else the copy that the page plays."""
    transcripts = studio.library.transcripts
    stored = transcripts.get(transcript_id)
    if is_writing(studio.scratch, stored.notes.get("writer", "")):
        raise Busy("That transcript is still being captioned. Edit it once it has ended.")
    mono = recording_of(studio, transcript_id)
    if transcripts.original_bytes(transcript_id):
        original = transcripts.original(transcript_id)
        track = open_track(original, stored.title, stored.settings.get("track"))
    else:
        track = open_track(mono, stored.title)
    model = stored.settings.get("model", "auto")
    if model not in (card.id for card in studio.models.ready("transcribe")):
        model = "auto"
    translated = bool(stored.settings.get("translate"))
    return Recording(track, mono, transcripts.load(transcript_id), model, translated)


def notices(recording: Recording) -> list[Notice]:
    found = [_NO_ORIGINAL] if recording.track.path == recording.mono else []
    untimed = any(line.text and not line.words for line in recording.transcript.segments)
    return [*found, _NO_WORD_TIMES] if untimed else found


def state(studio: Studio, transcript_id: str) -> State:
    recording = open_recording(studio, transcript_id)
    edits = studio.library.sound_edits.get(transcript_id)
    clock, gone = recording.clock(edits), {recording.places[n] for n in recording.cut_words(edits)}
    lines = {}
    for number in sorted({place.line for place in gone}):
        line = recording.transcript.segments[number]
        words = [(w.written, Place(number, at) in gone) for at, w in enumerate(timed_words(line))]
        written = [word for word in words if word[0]] or [("", True)]
        runs = groupby(written, lambda word: word[1])
        lines[number] = line.start_s, [("".join(t for t, _ in run), cut) for cut, run in runs]
    return State(
        lines=lines,
        skipped=clock.skipped,
        seconds=round(clock.seconds, 3),
        n_cuts=len(recording.places_s(edits, "words")),
        n_fillers=len(recording.places_s(edits, "fillers")),
        n_pauses=len(recording.places_s(edits, "pauses")),
        max_pause_s=edits.max_pause_s,
        denoise=edits.denoise,
        level=edits.level,
        original_bytes=studio.library.transcripts.original_bytes(transcript_id),
        has_picture=recording.track.has_picture,
        translated=recording.translated,
        notices=notices(recording),
    )


def cut(studio: Studio, transcript_id: str, start: Cursor, end: Cursor) -> None:
    """Cut the words that a selection touches. It may span several lines."""
    with _selected(studio, transcript_id, start, end) as (recording, edits, words):
        edits = recording.with_cut(edits, words, Context())
        studio.library.sound_edits.set(transcript_id, edits, "the cut", start.line)


def restore(studio: Studio, transcript_id: str, start: Cursor, end: Cursor) -> None:
    """Put back whichever of these words are cut. The rest of each cut stays."""
    with _selected(studio, transcript_id, start, end) as (recording, edits, words):
        edits = recording.with_restored(edits, words)
        studio.library.sound_edits.set(transcript_id, edits, "restoring", start.line)


@contextmanager
def _selected(
    studio: Studio, transcript_id: str, start: Cursor, end: Cursor
) -> Iterator[tuple[Recording, Edits, range]]:
    with studio.library.transcripts.locked(transcript_id):
        recording = open_recording(studio, transcript_id)
        if not (places := selected_words(recording.transcript, start, end)):
            raise BadInput("Select some words first.")
        first, last = (recording.places.index(places[at]) for at in (0, -1))
        yield recording, studio.library.sound_edits.get(transcript_id), range(first, last + 1)
