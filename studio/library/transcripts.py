"""Stored transcripts of files and live streams, each with an optional recording."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from studio.context import Notice
from studio.errors import BadInput, NotFound
from studio.files import move, private_folder
from studio.library.conflicts import check_seen
from studio.library.deleting import delete_files, is_marked
from studio.library.search import transcript_filter
from studio.library.store import Store, new_id, now
from studio.text.transcript import Segment, Transcript, Word

MAX_TITLE_CHARS = 200
COLUMNS = "text, start_s, end_s, words, language, avg_logprob, no_speech_prob, speaker"
_WITH_TEXT = (
    "SELECT *, (SELECT coalesce(group_concat(text, ''), '') FROM"
    " (SELECT text FROM segments WHERE transcript = transcripts.id ORDER BY position)) AS text"
    " FROM transcripts"
)


class Notes(TypedDict, total=False):
    """A transcript's metadata. It is stored under `notes` in the JSON of its settings."""

    notices: list[Notice]
    # Set if the original file was kept: its audio tracks' names, and whether it has video.
    tracks: list[str]
    picture: bool
    live: bool
    # The id of the live stream that is still writing it. Empty once that has ended.
    writer: str
    # Pairs of a speaker and the remembered speaker or cloned voice that matches them.
    likenesses: list[tuple[str, str]]
    # For a call whose two ends were heard apart: when the words came from the user's microphone.
    own_turns: list[tuple[float, float]]


@dataclass(frozen=True)
class StoredTranscript:
    id: str
    created: str
    title: str
    text: str
    language: str
    seconds: float
    settings: dict[str, Any]
    recording: Path | None
    notes: Notes


class Transcripts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = private_folder(store.root / "recordings")

    def add(
        self,
        title: str,
        transcript: Transcript,
        settings: Mapping[str, Any],
        notes: Notes | None = None,
        transcript_id: str = "",
    ) -> str:
        """Store a transcript, which may still be empty, and return its id."""
        transcript_id, kept = transcript_id or new_id(), {**settings, "notes": notes or {}}
        with self._store.write() as db:
            row = (transcript_id, now(), title, "", 0, json.dumps(kept, default=asdict), "")
            db.execute("INSERT INTO transcripts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self.append(transcript_id, transcript.segments, transcript.language, transcript.seconds)
        return transcript_id

    def append(
        self, transcript_id: str, segments: Iterable[Segment], language: str, seconds: float
    ) -> None:
        """Append segments, and update the language and the duration."""
        with self._store.write() as db:
            self._update(db, transcript_id, "language = ?, seconds = ?", language, seconds)
            (first,) = db.execute(
                "SELECT coalesce(max(position) + 1, 0) FROM segments WHERE transcript = ?",
                (transcript_id,),
            ).fetchone()
            insert_lines(db, transcript_id, first, map(packed, segments))

    def replace_from(
        self,
        transcript_id: str,
        position: int,
        segments: Iterable[Segment],
        language: str,
        seconds: float,
    ) -> None:
        """Remove the segments from `position` onwards, and then `append`."""
        with self._store.write() as db:
            db.execute(
                "DELETE FROM segments WHERE transcript = ? AND position >= ?",
                (transcript_id, position),
            )
            self.append(transcript_id, segments, language, seconds)

    @contextmanager
    def locked(self, transcript_id: str) -> Iterator[StoredTranscript]:
        """Keep other writers out during the block. If it raises, its changes are rolled back."""
        with self._store.write():
            yield self.get(transcript_id)

    def add_notices(self, transcript_id: str, notices: Iterable[Notice]) -> None:
        with self.locked(transcript_id) as stored:
            earlier = stored.notes.get("notices", [])
            new = [notice for notice in notices if notice not in earlier]
            self.annotate(transcript_id, Notes(notices=earlier + new))

    def annotate(self, transcript_id: str, notes: Notes) -> None:
        """Set the given notes, keeping the others."""
        with self._store.write() as db:
            patch = json.dumps({"notes": notes}, default=asdict)
            self._update(db, transcript_id, "settings = json_patch(settings, ?)", patch)

    def rename(self, transcript_id: str, title: str, seen: str | None = None) -> None:
        """With `seen`, it is refused unless that is still the transcript's title."""
        title = " ".join(title.encode(errors="ignore").decode().split())
        if not 0 < len(title) <= MAX_TITLE_CHARS:
            raise BadInput(f"Give the transcript a name of 1 to {MAX_TITLE_CHARS} characters.")
        with self._store.write() as db:
            if seen is not None:
                check_seen("The name", self.get(transcript_id).title, [seen, title])
            self._update(db, transcript_id, "title = ?", title)

    def keep_recording(self, transcript_id: str, audio: Path) -> None:
        """Move an audio file, which the studio itself wrote, into the library."""
        name = self.get(transcript_id).id + audio.suffix
        move(audio, self._folder / name)
        with self._store.write() as db:
            self._update(db, transcript_id, "recording = ?", name)

    def original(self, transcript_id: str) -> Path:
        """The path for the original upload. There is a file only if `original_bytes` says so."""
        return self._folder / f"{self.get(transcript_id).id}.original"

    def original_bytes(self, transcript_id: str) -> int:
        """The size of the original. It is zero if that was never kept, or has been deleted."""
        path = self.original(transcript_id)
        return path.stat().st_size if path.is_file() and not is_marked(path) else 0

    def delete_original(self, transcript_id: str) -> None:
        """Free its disk space. The text, the edits and the copy that the page plays all stay."""
        self.annotate(transcript_id, Notes(picture=False, tracks=[]))
        delete_files(self.original(transcript_id))

    def get(self, transcript_id: str) -> StoredTranscript:
        with self._store.read() as db:
            row = db.execute(f"{_WITH_TEXT} WHERE id = ?", (transcript_id,)).fetchone()
        if row is None:
            raise _gone()
        return self._stored(row)

    def load(self, transcript_id: str) -> Transcript:
        """The whole transcript, with its times."""
        stored = self.get(transcript_id)
        with self._store.read() as db:
            rows = db.execute(
                f"SELECT {COLUMNS} FROM segments WHERE transcript = ? ORDER BY position",
                (transcript_id,),
            )
            segments = tuple(map(_segment, rows))
        return Transcript(segments, stored.language, stored.seconds)

    def lines(self, transcript_id: str) -> list[tuple[str, float, float]]:
        """Each segment's text, start and end. Faster than `load`, which parses word times."""
        with self._store.read() as db:
            rows = db.execute(
                "SELECT text, start_s, end_s FROM segments WHERE transcript = ? ORDER BY position",
                (transcript_id,),
            )
            return [(text.strip(), start_s, end_s) for text, start_s, end_s in rows]

    def attributed_lines(self, transcript_id: str) -> list[tuple[float, str, str]]:
        """Each segment's start, speaker and text."""
        query = "SELECT start_s, speaker, text FROM segments WHERE transcript = ? ORDER BY position"
        with self._store.read() as db:
            return list(map(tuple, db.execute(query, (transcript_id,))))

    def line(self, transcript_id: str, position: int) -> Segment | None:
        with self._store.read() as db:
            row = db.execute(
                f"SELECT {COLUMNS} FROM segments WHERE transcript = ? AND position = ?",
                (transcript_id, position),
            ).fetchone()
        return _segment(row) if row else None

    def speakers(self, transcript_id: str) -> list[str]:
        query = "SELECT DISTINCT speaker FROM segments WHERE transcript = ? AND speaker != ''"
        with self._store.read() as db:
            return [name for (name,) in db.execute(query, (transcript_id,))]

    def note_voice_over(self, transcript_id: str, project_id: str) -> None:
        query = "INSERT INTO voice_overs SELECT ?, id FROM transcripts WHERE id = ?"
        with self._store.write() as db:
            db.execute(query, (project_id, transcript_id))

    def voiced_by(self, project_id: str) -> str | None:
        """The id of the transcript that a voice-over project was made from, if it still exists."""
        query = "SELECT transcript FROM voice_overs WHERE project = ?"
        with self._store.read() as db:
            return next((found for (found,) in db.execute(query, (project_id,))), None)

    def voice_overs(self, transcript_id: str) -> list[str]:
        """The titles of the projects that take their video and original lines from a transcript."""
        query = "SELECT title FROM voice_overs JOIN projects ON id = project WHERE transcript = ?"
        with self._store.read() as db:
            return [title for (title,) in db.execute(query, (transcript_id,))]

    def noted(self, note: str, since: str = "") -> list[str]:
        """The ids of the transcripts that have this note set, newest first."""
        with self._store.read() as db:
            rows = db.execute(
                "SELECT id FROM transcripts WHERE created >= ?"
                " AND json_extract(settings, ?) NOT IN ('', 0) ORDER BY created DESC",
                (since, f"$.notes.{note}"),
            )
            return [row["id"] for row in rows]

    def search(
        self,
        query: str = "",
        limit: int = -1,
        describe: Callable[[StoredTranscript], str] = lambda stored: stored.title,
    ) -> list[StoredTranscript]:
        """Transcripts that have each of the query's words, newest first.

        A word may be on any line, or in what `describe` makes of the transcript without its text.
        """
        with self._store.snapshot() as db:
            matches = transcript_filter(db, query)
            rows = db.execute("SELECT *, '' AS text FROM transcripts ORDER BY created DESC")
            listed = map(self._stored, rows.fetchall())
            found = (one.id for one in listed if matches(one.id, describe(one)))
            return list(map(self.get, islice(found, None if limit < 0 else limit)))

    def titles(self) -> dict[str, str]:
        """Each transcript's title by its id, newest first."""
        with self._store.read() as db:
            return dict(db.execute("SELECT id, title FROM transcripts ORDER BY created DESC"))

    def delete(self, transcript_id: str) -> None:
        stored, original = self.get(transcript_id), self.original(transcript_id)
        with self._store.write() as db:
            db.execute("DELETE FROM transcripts WHERE id = ?", (stored.id,))
        if stored.recording:
            delete_files(stored.recording)
        delete_files(original)

    def _update(
        self, db: sqlite3.Connection, transcript_id: str, sets: str, *values: object
    ) -> None:
        changed = db.execute(
            f"UPDATE transcripts SET {sets} WHERE id = ?", (*values, transcript_id)
        )
        if not changed.rowcount:
            raise _gone()

    def _stored(self, row: sqlite3.Row) -> StoredTranscript:
        settings = json.loads(row["settings"])
        notes = settings.pop("notes", {})
        if "notices" in notes:
            notes["notices"] = list(map(Notice.from_stored, notes["notices"]))
        return StoredTranscript(
            id=row["id"],
            created=row["created"],
            title=row["title"],
            text=row["text"].strip(),
            language=row["language"],
            seconds=row["seconds"],
            settings=settings,
            recording=self._folder / row["recording"] if row["recording"] else None,
            notes=notes,
        )


def packed(line: Segment) -> tuple[object, ...]:
    """A segment as a database row, in the order of `COLUMNS`."""
    words = json.dumps(list(map(_packed_word, line.words)))
    heard = (line.language, line.avg_logprob, line.no_speech_prob)
    return line.text, line.start_s, line.end_s, words, *heard, line.speaker


def _packed_word(word: Word) -> tuple[object, ...]:
    timed = (word.text, word.start_s, word.end_s, word.probability)
    return (*timed, word.filler, word.shown) if word.filler or word.shown is not None else timed


def insert_lines(
    db: sqlite3.Connection, transcript_id: str, first: int, lines: Iterable[Sequence[object]]
) -> None:
    db.executemany(
        f"INSERT INTO segments (transcript, position, {COLUMNS}) VALUES (?{', ?' * 9})",
        ((transcript_id, position, *line) for position, line in enumerate(lines, first)),
    )


def _segment(row: sqlite3.Row) -> Segment:
    words = tuple(Word(*word) for word in json.loads(row["words"]))
    return Segment(**{**dict(row), "words": words})


def _gone() -> NotFound:
    return NotFound("That transcript is no longer in the library.")
