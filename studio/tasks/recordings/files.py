"""Editing a file in one go, as the `edit` command does. Nothing is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import shorten

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.edit.frames import RATE
from studio.audio.edit.track import Track, open_track
from studio.audio.encode import write_audio
from studio.context import Context, Notice
from studio.documents.archive import open_archive
from studio.documents.docx import main_member, read_docx
from studio.errors import BadInput, TooLarge
from studio.files import protect_source
from studio.library.sound_edits import Edits
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.projects.exporting import DEFAULT_ENCODING, LOUDNESS, Encoding
from studio.tasks.recordings import exporting, pauses
from studio.tasks.recordings.fillers import filler_cuts
from studio.tasks.recordings.recording import Recording, with_cuts
from studio.tasks.studio import Studio
from studio.text.compare.alignment import units
from studio.text.compare.deletions import find_deletions
from studio.text.encoding import decode
from studio.text.transcript import Transcript

MAX_TEXT_MB = 5

_QUOTED, _QUOTE_CHARS = 5, 60


@dataclass(frozen=True)
class EditOptions:
    # A file with the transcript, from which words were deleted.
    text: Path | None = None
    remove_fillers: bool = False
    max_pause_s: float | None = None
    denoise: bool = False
    level: bool = False
    # In LUFS. Giving it also levels the speakers.
    loudness: float | None = None
    # Files for the transcript or its subtitles, on the new clock.
    transcripts: Sequence[Path] = ()
    encoding: Encoding = DEFAULT_ENCODING
    listening: ListenOptions = field(default_factory=ListenOptions)


@dataclass(frozen=True)
class Edited:
    """What was done to a recording. Its length was `original_s`, and is now `seconds`."""

    original_s: float
    seconds: float
    # Each passage that was cut because the text lacks it, with its start in the original.
    passages: tuple[tuple[float, str], ...]
    n_fillers: int
    n_pauses: int


def edit_file(
    studio: Studio, source: Path, out: Path, options: EditOptions, context: Context
) -> Edited:
    track = open_track(source, source.name, options.listening.track)
    loudness = LOUDNESS if options.loudness is None else options.loudness
    exporting.check_targets(track, out, options.transcripts, loudness, options.encoding)
    if options.max_pause_s is not None:
        pauses.check_limit(options.max_pause_s)
    if options.text:
        protect_source(options.text, options.text.name, out, *options.transcripts)
    text = _read_text(options.text, context) if options.text else ""
    edits = Edits(denoise=options.denoise, level=options.level or options.loudness is not None)

    with studio.scratch.file(".flac") as mono:
        recording = _listen(studio, track, mono, options, edits, context.child(0.0, 0.7))
        if options.text:
            edits = _with_deletions(
                recording, edits, text, options.text.name, context.child(0.7, 0.72)
            )
        passages = tuple(
            (
                cut.start_s,
                "".join(recording.words[at].text for at in recording.words_of(cut)).strip(),
            )
            for cut in edits.cuts
        )
        if options.remove_fillers:
            fillers = filler_cuts(studio, recording, context.child(0.72, 0.85))
            edits = with_cuts(edits, [*edits.cuts, *fillers])
        if options.max_pause_s is not None:
            step = context.child(0.85, 0.87)
            edits = pauses.with_short_pauses(recording, edits, options.max_pause_s, step)
        seconds = exporting.export(
            recording,
            edits,
            out,
            texts=options.transcripts,
            loudness=loudness,
            encoding=options.encoding,
            context=context.child(0.87),
        )
    counts = (len(recording.places_s(edits, kind)) for kind in ("fillers", "pauses"))
    return Edited(recording.transcript.seconds, seconds, passages, *counts)


def _read_text(path: Path, context: Context) -> str:
    """All of a text or Word file. A document's reader would leave parts out, and so cut them."""
    try:
        if path.stat().st_size > MAX_TEXT_MB * 10**6:
            raise TooLarge(f"{path.name} is over the limit of {MAX_TEXT_MB} MB for a transcript.")
        data = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path.name}: {error.strerror or error}.") from None
    if data.startswith(b"PK\x03\x04"):
        with open_archive(path, path.name) as archive:
            if not (member := main_member(archive)):
                raise BadInput(f"{path.name} is not a Word document. Save it as text or DOCX.")
            text = "\n".join(block.text for block in read_docx(archive, member).blocks)
    else:
        decoded = decode(data, path.name)
        context.notify(*decoded.notices(path.name))
        text = decoded.text
    if not units(text):
        raise BadInput(f"{path.name} has no words, so nothing would be left of the recording.")
    return text


def _listen(
    studio: Studio, track: Track, mono: Path, options: EditOptions, edits: Edits, context: Context
) -> Recording:
    """Write the mono copy, and transcribe the recording unless no step needs its words."""
    seconds = 0.0

    def chunks() -> Iterator[Audio]:
        nonlocal seconds
        for chunk in decode_stream(track.path, RATE, track=track.number, tell=context.notify):
            context.report(0.0, f"Reading {track.name}")
            seconds += chunk.seconds
            yield chunk

    write_audio(mono, chunks(), "flac", RATE, tags={})
    cutting = options.text or options.remove_fillers or options.max_pause_s
    if not (cutting or edits.level or options.transcripts):
        return Recording(track, mono, Transcript((), seconds=round(seconds, 3)))
    listening = replace(options.listening, translate=False, track=None)
    work = start_transcription(studio, mono, listening, context, words=True, name=track.name)
    return Recording(track, mono, work.collect(), work.plan.card.id)


def _with_deletions(
    recording: Recording, edits: Edits, text: str, name: str, context: Context
) -> Edits:
    found = find_deletions(recording.words, text, recording.transcript.language, name)
    if found.added:
        quoted = ", ".join(f"“{shorten(one, _QUOTE_CHARS)}”" for one in found.added[:_QUOTED])
        more = f" and {len(found.added) - _QUOTED} more" if len(found.added) > _QUOTED else ""
        message = (
            f"{name} has words that were not heard at that place in the recording: {quoted}{more}. "
            "Words can be cut, but not added, changed or moved."
        )
        context.notify(Notice("words_not_heard", message))
    return recording.with_cut(edits, found.deleted, context)
