"""Notes on a stored transcript, which are kept with it, or on a file."""

import json
import os
from pathlib import Path

from studio.actions import Action
from studio.context import Context, Notice
from studio.documents import read_document
from studio.documents.speakers import LABEL, find_cast
from studio.errors import BadInput, NotFound, TooLarge
from studio.paths import COMMAND
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.notes.models import choose_writer
from studio.tasks.notes.writing import Writer, check_lines, checked_question
from studio.tasks.studio import Studio
from studio.text.encoding import decode
from studio.text.lines import clean
from studio.text.search import folded
from studio.text.transcript.notes import MeetingNotes, SourceLine

MAX_TEXT_FILE_MB = 100
_DOCUMENTS = ".srt .vtt .ass .ssa .sbv .ttml .docx .odt .rtf .pdf .md .html .htm"
_MAX_LISTED = 10


def notes_on(
    studio: Studio,
    name: str,
    path: Path,
    context: Context,
    *,
    question: str = "",
    model: str = "auto",
    again: bool = False,
    speakers: int | str | None = None,
) -> MeetingNotes:
    """`name` is what the user gave, and `path` is that as a file's absolute path.

    Stored notes are reused unless they are stale, a model is named, or `again` is set.
    """
    question, named = checked_question(question), _named(studio, name)
    # `Path.is_file` raises for a title that is too long to be a file's name.
    if os.path.isfile(path):  # noqa: PTH113
        if named:
            message = f"These notes are on the file {path.name}, not the Library's transcript."
            hint = Action("hint", f"For that one, give its id: {named[0]}.")
            context.notify(Notice("file_not_stored", message, hint))
        return _on_file(studio, path, question, model, speakers, context)
    transcript_id = _only(studio, name, named)
    stored = studio.library.notes.get(transcript_id, question)
    if stored and not (stored.stale or again or model != "auto"):
        return stored
    return write_and_store(studio, transcript_id, question, context, model)


def write_and_store(
    studio: Studio, transcript_id: str, question: str, context: Context, model: str = "auto"
) -> MeetingNotes:
    """If it fails or is stopped, the earlier notes stay."""
    library = studio.library
    title, lines = library.transcripts.get(transcript_id).title, library.notes.lines(transcript_id)
    check_lines(title, lines)
    route = choose_writer(studio, model, context)
    notes = Writer(studio.models, route, lines, context).write(title, question)
    context.check()
    library.notes.put(transcript_id, notes, lines)
    # Read back, since the transcript may have been corrected meanwhile.
    return library.notes.get(transcript_id, question) or notes


def _named(studio: Studio, name: str) -> list[str]:
    """The ids of the transcripts with this id, or else this title, with or without its suffix."""
    titles, wanted = studio.library.transcripts.titles(), folded(name).split()
    if name in titles:
        return [name]
    return (
        [id for id, title in titles.items() if title == name]
        or [id for id, title in titles.items() if folded(title).split() == wanted]
        or [id for id, title in titles.items() if folded(file_stem(title, "?")).split() == wanted]
    )


def _only(studio: Studio, name: str, named: list[str]) -> str:
    if not named:
        hint = Action("hint", f"`{COMMAND} search WORDS` shows titles and ids.")
        raise NotFound(f"There is no file or stored transcript called '{name[:200]}'.", hint)
    if len(named) > 1:
        newest = map(studio.library.transcripts.get, named[:_MAX_LISTED])
        choices = ", ".join(f"{one.id} ({one.created[:10]})" for one in newest)
        raise BadInput(f"{len(named)} transcripts are called '{name}'. Give an id: {choices}.")
    return named[0]


def _on_file(
    studio: Studio,
    path: Path,
    question: str,
    model: str,
    speakers: int | str | None,
    context: Context,
) -> MeetingNotes:
    # Chosen first, so that a long transcription is not wasted.
    route = choose_writer(studio, model, context)
    suffix = path.suffix.lower()
    if suffix == ".txt":
        lines = _text_lines(_text_of(path, context))
    elif suffix == ".json":
        lines = _json_lines(_text_of(path, context), path.name)
    elif suffix in _DOCUMENTS.split():
        chapters = read_document(path, context=context).chapters
        lines = [SourceLine(x.start_s, x.speaker, x.written) for c in chapters for x in c.lines]
    else:
        options = ListenOptions(speakers=speakers)
        heard = start_transcription(studio, path, options, context.child(0, 0.5)).collect()
        lines = [SourceLine(s.start_s, s.speaker, s.text.strip()) for s in heard.segments]
        context = context.child(0.5, 1)
        context.restart_pace()
    check_lines(path.name, lines)
    return Writer(studio.models, route, lines, context).write(path.name, question)


def _text_of(path: Path, context: Context) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_FILE_MB * 2**20:
            raise TooLarge(f"{path.name} is over the limit of {MAX_TEXT_FILE_MB} MB. Split it.")
        decoded = decode(path.read_bytes(), path.name)
    except OSError as error:
        raise BadInput(f"Cannot read {path.name}: {error.strerror or error}.") from None
    context.notify(*decoded.notices(path.name))
    return decoded.text


def _text_lines(text: str) -> list[SourceLine]:
    """Blank lines are kept, so that an item's line number is the file's own."""
    rows = [row.strip() for row in clean(text).split("\n")]
    cast, lines = find_cast(list(filter(None, rows)), ()), []
    for row in rows:
        label = LABEL.match(row)
        speaker = cast.get(label["name"].casefold(), "") if label else ""
        lines.append(SourceLine(None, speaker, row[label.end() :] if label and speaker else row))
    return lines


def _json_lines(text: str, name: str) -> list[SourceLine]:
    """The studio's own JSON, or Whisper's, which has `start` for `start_s`."""
    try:
        lines = []
        for one in json.loads(text)["segments"]:
            start_s = float(one["start_s"] if "start_s" in one else one["start"])
            if not 0 <= start_s < 10**7:
                raise ValueError
            lines.append(
                SourceLine(start_s, (one.get("speaker") or "").strip(), one["text"].strip())
            )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(
            f"{name} is not a transcript. It needs `segments`, each with `text` and `start_s`."
        ) from None
    return lines
