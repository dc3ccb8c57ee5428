"""Editing a stored transcript's text, lines and speakers. Every edit can be undone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from studio.context import Context
from studio.engines.protocols.asr import Source
from studio.errors import BadInput, Busy, NotFound, TooLarge
from studio.library.conflicts import StaleEdit, check_seen
from studio.library.library import Library
from studio.library.scratch import Scratch
from studio.library.transcript_edits import Splice
from studio.library.transcripts import Notes, StoredTranscript, Transcripts
from studio.tasks.listen.recovery import is_writing
from studio.tasks.listen.speakers import prepare_diarisation
from studio.tasks.studio import Studio
from studio.text.transcript import Segment
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import corrected, joined, split_at
from studio.text.transcript.speakers import speakers_of, tidy_name

MAX_LINE_CHARS = 2000
_WHAT = "The transcript"
# The labels of the edits that change words.
_TYPING, _REPLACING = "typing", "replacing"

# A line as a window shows it: its start, speaker and text.
ShownLine = tuple[float, str, str]


@contextmanager
def if_unchanged(studio: Studio, transcript_id: str, shown: Sequence[ShownLine]) -> Iterator[None]:
    """A transaction that is refused unless the stored lines are the ones that the caller shows."""
    with studio.library.transcripts.locked(transcript_id) as transcript:
        stored = studio.library.transcripts.attributed_lines(transcript_id)
        if _is_live(studio.scratch, transcript):
            # Live captions extend the last line and add more, which is no conflict.
            shown = shown[:-1]
            stored = stored[: len(shown)]
        check_seen(_WHAT, _comparable(stored), [_comparable(shown)])
        yield


def correct(
    studio: Studio, transcript_id: str, line: int, text: str, start_s: float, seen: Sequence[str]
) -> Segment:
    """Replace the text of one line, counted from 0. An emptied line keeps its place.

    The stored line must start at `start_s` and have one of the texts in `seen`: the one that the
    caller loaded, or one that it has typed since and that may already be saved.
    """
    library = studio.library
    with library.transcripts.locked(transcript_id) as transcript:
        is_live = _is_live(studio.scratch, transcript)
        old = library.transcripts.line(transcript_id, line)
        if old is None or old.start_s != start_s:
            raise StaleEdit(_WHAT)
        check_seen(_WHAT, _normalised(old.text), list(map(_normalised, (*seen, text))))
        last = library.transcripts.line(transcript_id, line + 1) is None
        if last and is_live:
            raise Busy("That line is still being captioned. Correct it once it has ended.")
        if (new := _reworded(old, text)).text != old.text:
            splice = Splice(line, 1, [new])
            library.transcript_edits.apply(transcript_id, _TYPING, [splice], coalesce=True)
    return new


def reword(studio: Studio, transcript_id: str, texts: Mapping[int, str]) -> None:
    """Replace the texts of several lines as one undo step."""
    with _changing(studio.library, studio.scratch, transcript_id, _REPLACING) as splices:
        for line, text in texts.items():
            old = _line(studio.library.transcripts, transcript_id, line)
            splices.append(Splice(line, 1, [_reworded(old, text)]))


def split(studio: Studio, transcript_id: str, line: int, before: str) -> None:
    """Split a line. `before` is its text up to the cursor."""
    with _changing(studio.library, studio.scratch, transcript_id, "the split") as splices:
        old = _line(studio.library.transcripts, transcript_id, line)
        splices.append(Splice(line, 1, split_at(old, before)))


def join(studio: Studio, transcript_id: str, line: int) -> None:
    """Join a line to the one above, which keeps its speaker."""
    if not line:
        raise BadInput("The first line has none above it to join.")
    with _changing(studio.library, studio.scratch, transcript_id, "the join") as splices:
        below = _line(studio.library.transcripts, transcript_id, line)
        both = joined(_line(studio.library.transcripts, transcript_id, line - 1), below)
        if len(both.text) > MAX_LINE_CHARS:
            raise TooLarge(
                f"The joined line would be over the limit of {MAX_LINE_CHARS} characters."
            )
        splices.append(Splice(line - 1, 2, [both]))


def assign(studio: Studio, transcript_id: str, line: int, speaker: str, last: int = 0) -> None:
    """Set the speaker of a line, or of the lines from it to `last`. An empty name clears it."""
    with _changing(
        studio.library, studio.scratch, transcript_id, "the change of speaker"
    ) as splices:
        name = speaker and _existing_spelling(
            speaker, studio.library.transcripts.speakers(transcript_id)
        )
        for at in range(line, max(line, last) + 1):
            old = _line(studio.library.transcripts, transcript_id, at)
            splices.append(Splice(at, 1, [replace(old, speaker=name)]))


def rename_speaker(studio: Studio, transcript_id: str, speaker: str, name: str) -> None:
    """Rename a speaker. Using another speaker's name merges the two."""
    with _changing(studio.library, studio.scratch, transcript_id, "the renaming") as splices:
        lines = studio.library.transcripts.load(transcript_id).segments
        if speaker not in (names := speakers_of(lines)):
            raise StaleEdit(_WHAT)
        name = _existing_spelling(name, [other for other in names if other != speaker])
        splices += [
            Splice(at, 1, [replace(line, speaker=name)])
            for at, line in enumerate(lines)
            if line.speaker == speaker != name
        ]


def show_fillers(studio: Studio, transcript_id: str, shown: bool) -> None:
    """Put the fillers back into the text, or leave them out."""
    label = "showing the fillers" if shown else "hiding the fillers"
    with _changing(studio.library, studio.scratch, transcript_id, label) as splices:
        transcript = studio.library.transcripts.load(transcript_id)
        translated = studio.library.transcripts.get(transcript_id).settings.get("translate")
        fillers = FillerFilter(verbatim=shown)
        for at, line in enumerate(transcript.segments):
            language = "en" if translated else line.language or transcript.language
            if (new := fillers.line(line, language)) != line:
                splices.append(Splice(at, 1, [new]))


def job_key(transcript_id: str) -> str:
    """The key of a transcript's background jobs, of which one runs at a time."""
    return f"transcript {transcript_id}"


def find_speakers(
    studio: Studio, transcript_id: str, speakers: int | str, context: Context
) -> None:
    """Diarise a stored transcript, keeping its corrections."""
    transcripts = studio.library.transcripts
    before = transcripts.load(transcript_id)
    diarisation = prepare_diarisation(studio, speakers, context)
    source = Source(recording_of(studio, transcript_id), "The recording", before.seconds)
    own_turns = transcripts.get(transcript_id).notes.get("own_turns", [])
    found = diarisation.run(source, before, context, own_turns)
    with _changing(
        studio.library, studio.scratch, transcript_id, "finding the speakers"
    ) as splices:
        if transcripts.load(transcript_id) != before:
            raise BadInput("The transcript was edited meanwhile. Find the speakers again.")
        splices.append(Splice(0, len(before.segments), found.transcript.segments))
        transcripts.add_notices(transcript_id, context.notices)
        transcripts.annotate(transcript_id, Notes(likenesses=list(found.voice_matches.items())))


def is_corrected(library: Library, transcript_id: str) -> bool:
    """Whether the user has changed any of a transcript's words."""
    if library.transcript_edits.applied(transcript_id) & {_TYPING, _REPLACING}:
        return True
    # The undo history is short, but a typed word can be told by its lack of a probability.
    lines = library.transcripts.load(transcript_id).segments
    return len({word.probability is None for line in lines for word in line.words}) > 1


def recording_of(studio: Studio, transcript_id: str) -> Path:
    recording = studio.library.transcripts.get(transcript_id).recording
    if recording is None or not recording.is_file():
        raise NotFound("No recording was kept with that transcript.")
    return recording


@contextmanager
def _changing(
    library: Library, scratch: Scratch, transcript_id: str, label: str
) -> Iterator[list[Splice]]:
    splices: list[Splice] = []
    with library.transcripts.locked(transcript_id) as transcript:
        if _is_live(scratch, transcript):
            raise Busy("That transcript is still being captioned. Edit it once it has ended.")
        yield splices
        if splices:
            library.transcript_edits.apply(transcript_id, label, splices)


def _is_live(scratch: Scratch, transcript: StoredTranscript) -> bool:
    return is_writing(scratch, transcript.notes.get("writer", ""))


def _line(transcripts: Transcripts, transcript_id: str, line: int) -> Segment:
    if (found := transcripts.line(transcript_id, line)) is None:
        raise NotFound("That line is no longer in the library.")
    return found


def _comparable(lines: Sequence[ShownLine]) -> list[ShownLine]:
    return [(start_s, speaker, _normalised(text)) for start_s, speaker, text in lines]


def _normalised(text: str) -> str:
    """Typed text as it is stored: single spaces, and no lone surrogates."""
    return " ".join(text.encode(errors="ignore").decode().split())


def _reworded(line: Segment, text: str) -> Segment:
    if len(text) > MAX_LINE_CHARS:
        raise TooLarge(f"A line may hold {MAX_LINE_CHARS} characters. Shorten it.")
    return corrected(line, _normalised(text))


def _existing_spelling(name: str, others: list[str]) -> str:
    """Reuse another speaker's spelling if the name differs from it only in case."""
    name = tidy_name(name)
    return next((other for other in others if other.casefold() == name.casefold()), name)
