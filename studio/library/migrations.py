"""The migration steps that SQL cannot express. Each runs after its format's SQL files."""

import json
import re
import sqlite3
from collections.abc import Callable
from itertools import groupby

from studio.text.overrides import outside_overrides
from studio.text.pronounce.dictionary import Entry, respeller

# Up to format 3, these pause lengths were the only record of a script's structure.
_PARAGRAPH_S, _HEADING_S, _CHAPTER_S = 0.4, 0.8, 1.5


def _to_format_4(db: sqlite3.Connection) -> None:
    entries = db.execute("SELECT written, spoken FROM pronunciations ORDER BY key")
    respell = respeller(Entry(*entry) for entry in entries)
    for project in db.execute("SELECT id, chapters, voices FROM projects").fetchall():
        query = "SELECT * FROM project_lines WHERE project = ? ORDER BY position"
        lines = db.execute(query, (project["id"],)).fetchall()
        titles = json.loads(project["chapters"])
        for number, chapter in groupby(lines, lambda line: line["chapter"]):
            if lines[0]["start_s"] is None:
                _mark_structure(db, list(chapter), titles[number], number == lines[-1]["chapter"])
        _record_spoken_from(db, lines, json.loads(project["voices"]), respell)


def _mark_structure(
    db: sqlite3.Connection, lines: list[sqlite3.Row], title: str, last_chapter: bool
) -> None:
    """Mark the paragraphs and headings that format 3 showed. No pause changes its length."""
    n_title, starts_paragraph = _title_length(title, lines), True
    for index, (line, following) in enumerate(zip(lines, [*lines[1:], None], strict=True)):
        pause_s, heading = line["pause_s"], 0
        if index < n_title:
            heading = 1
        elif starts_paragraph and not line["speaker"] and pause_s == _HEADING_S:
            heading = 2
        if following is None and not last_chapter:
            ends, default_s = "chapter", _CHAPTER_S
        elif heading:
            ends, default_s = ("", 0.0) if index + 1 < n_title else ("paragraph", _HEADING_S)
        elif following and (
            pause_s in (_PARAGRAPH_S, _HEADING_S) or following["speaker"] != line["speaker"]
        ):
            ends, default_s = "paragraph", _PARAGRAPH_S
        else:
            ends, default_s = "", 0.0
        db.execute(
            "UPDATE project_lines SET typed_pause_s = ?, ends = ?, heading = ? WHERE id = ?",
            (None if pause_s == default_s else pause_s, ends, heading, line["id"]),
        )
        starts_paragraph = bool(ends)


def _title_length(title: str, lines: list[sqlite3.Row]) -> int:
    """How many of a chapter's first lines read its title aloud."""
    wanted, said = "".join(title.split()), ""
    for count, line in enumerate(lines, 1):
        said += "".join(line["written"].split())
        if line["speaker"] or not wanted.startswith(said):
            break
        if said == wanted:
            return count
    return 0


def _record_spoken_from(
    db: sqlite3.Connection,
    lines: list[sqlite3.Row],
    voices: dict[str, dict[str, object]],
    respell: Callable[[str], str],
) -> None:
    """Keep the spoken text of each line that has a take, whichever release normalised it.

    The exception is a line that lacks a dictionary entry added since its project was last opened.
    """
    for line in lines:
        text = outside_overrides(line["written"], respell)
        if line["take"] and _words(text) - _words(line["written"]) <= _words(line["spoken"]):
            normalised = voices.get(line["speaker"], voices[""]).get("normalise") is not False
            db.execute(
                "UPDATE project_lines SET respelled = ?, normalised = ? WHERE id = ?",
                (text, normalised, line["id"]),
            )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


STEPS: dict[int, Callable[[sqlite3.Connection], None]] = {4: _to_format_4}
